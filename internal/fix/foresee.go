package fix

import (
	"math"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/collector"
	"github.com/cgdoctor/cgdoctor/internal/finding"
	"github.com/cgdoctor/cgdoctor/internal/host"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// state is a node with its findings.
type state struct {
	rules.Judgement
	node *node.Node
}

func (s state) alarms() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool { return !f.Alarming() })
}

// find looks among the alarms.
func (s state) find(key finding.Key) (finding.Finding, bool) {
	for _, f := range s.Findings {
		if f.Key() == key && f.Alarming() {
			return f, true
		}
	}
	return finding.Finding{}, false
}

func load(files *host.Files, config collector.Configuration) *node.Node {
	c := collector.New(files)
	c.Load(config)
	return c.Node()
}

func (p *planner) judge(n *node.Node) state {
	s := state{rules.Judge(n), n}
	p.ignores.Mark(s.Findings)
	return s
}

// foresee judges the node as it would be with these files, once the plan's
// commands have run.
func (p *planner) foresee(files *host.Files, plan finding.Plan) state {
	config := collector.ReadConfiguration(p.ctx, files, p.asker, p.options)
	k, r := &config.Kubelet, &config.Runtime
	// An edit changes nothing in a process that goes on running.
	if was := p.config.Kubelet; was.Running {
		k.Current, k.Stale, k.StaleFlags = was.Current, was.Stale, was.StaleFlags
	}
	if was := p.config.Runtime; was.Running {
		r.Current, r.Stale, r.StaleFlags = was.Current, was.Stale, was.StaleFlags
	}

	recreates := plan.Recreates(p.now.node)
	if plan.RestartRuntime {
		restart(&r.Program)
		r.Current, r.Said = r.Next, nil
	}
	restartsKubelet := plan.RestartKubelet || recreates
	if restartsKubelet {
		restart(&k.Program)
		if k.Current = k.Next; config.NextRuntime != nil {
			*r, config.NextRuntime = *config.NextRuntime, nil
		}
	}

	n := load(files, config)
	if recreates {
		n.Tree.Pods = nil
	}
	if restartsKubelet && k.MakesCgroups {
		n.System.MissingCgroups = nil
	}
	swap := &n.System.Swap
	if slices.ContainsFunc(plan.Actions, func(step finding.Step) bool { return step.Command == "swapoff -a" }) {
		swap.Devices, swap.Unaccounted = nil, false
	}
	swap.AtBoot = slices.DeleteFunc(slices.Clone(swap.AtBoot), func(source node.SwapSource) bool {
		return finding.CommandOf(source.Remedy) != "" && slices.ContainsFunc(plan.Remedies, func(r node.Remedy) bool { return r.Advice == source.Remedy.Advice })
	})
	return p.judge(n)
}

// restart makes a program one that started after every container, so that none
// testifies for it.
func restart(program *node.Program) {
	*program = node.Program{
		Found: program.Found, Running: program.Found, Started: math.MaxInt64 / 2,
		Version: program.NextVersion, NextVersion: program.NextVersion, Unit: node.Unit{Name: program.Unit.Name},
	}
}
