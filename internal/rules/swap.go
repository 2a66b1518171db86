package rules

import (
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

// This file holds what the rules about the machine's swap share.

func deviceEvidence(n *node.Node) []Evidence {
	var facts []Evidence
	for _, device := range n.System.Swap.Devices {
		facts = append(facts, evidence("swap", "%s is on, with %s", device.Path, node.Measured(device.SizeBytes)))
	}
	return facts
}

// turnSwapOff plans for swap to be off, and to stay off.
func turnSwapOff(n *node.Node) plan.Plan {
	if n.System.Nested {
		return plan.Plan{Notes: []string{"swap belongs to the outer host: turn it off there"}}
	}
	swap := n.System.Swap
	fix := plan.Plan{SwapOff: swap.On(), StaleSwapUnits: swap.On() && len(swap.AtBoot) > 0}
	for _, source := range swap.AtBoot {
		fix.Remedies = append(fix.Remedies, source.Remedy)
	}
	if n.System.WSL {
		fix.Remedies = append(fix.Remedies, advice("WSL adds swap at each of its starts: set swap=0 %s", inWSLConfig))
	}
	return fix
}

// orSwapOff is the alternative of turning swap off. It points to the plan for that, which first makes room for the pages.
func orSwapOff(n *node.Node) []plan.Alternative {
	if n.System.Nested {
		return nil
	}
	return []plan.Alternative{{
		Purpose: "to turn swap off",
		Remedy:  node.Remedy{Advice: "print the steps for that", Command: node.Command{"cgdoctor", "fix", "--to", string(ToNoSwap)}},
	}}
}

// staysOn tells whether one of the devices is still on once the kubelet's unit has prepared its start.
func staysOn(k *node.Kubelet, devices []string) node.Setting[bool] {
	result := node.Default(false)
	for _, device := range devices {
		turnedOff := k.Preparation.TurnsOff(device)
		if turnedOff.Is(false) {
			return node.Default(true)
		}
		if !turnedOff.Known() {
			result = turnedOff
		}
	}
	return result
}

const whetherUnitTurnsSwapOff = "whether the kubelet's unit turns swap off"

// swapRefused returns the evidence and the fix of a kubelet that refuses the swap that is on, or will be.
func swapRefused(n *node.Node) Finding {
	k := &n.Kubelet
	f := Finding{Unit: k.Unit.Name, Plan: turnSwapOff(n)}
	f.Evidence = append(deviceEvidence(n), evidence("kubelet", "failSwapOn is true: %s", k.Next.FailSwapOn.Source()))
	for _, source := range n.System.Swap.AtBoot {
		f.Evidence = append(f.Evidence, Evidence{"at boot", strings.TrimSpace(source.Place.String() + " " + source.What)})
	}
	if tolerate := k.Next.TolerateSwap; n.System.Nested {
		f.Plan.Remedies = []node.Remedy{tolerate}
	} else if tolerate.Advice != "" {
		f.Plan.Alternatives = []plan.Alternative{{Purpose: "to keep swap", Remedy: tolerate, Safer: true}}
	}
	return f
}
