package rules

import (
	"cmp"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.ConfigInvalid, Area: node.DriverArea, MessageID: "79baffd5d1ff4ab89143b8a2bf6b0cd6",
		Severity: "critical; warning while the program still runs",
		Meaning:  "The kubelet or the runtime would refuse to start, or to run pods, with its current files and flags.",
		Fix:      "Correct the line that the finding names before the program next starts.",
	},
	order: 50,
	explains: map[ID]condition{
		report.DriverMismatch: refusedAttempt, report.DriverMismatchOnRestart: refusedAttempt, report.DriverNeedsSystemd: refusedAttempt,
	},
	check: checkConfigInvalid,
})

// refusedAttempt holds where the refused line was itself meant to set the
// driver, so that correcting it is the whole fix of the mismatch.
func refusedAttempt(cause, consequence Finding) bool {
	return brokenAlready(cause, consequence) && slices.ContainsFunc(cause.Plan.Remedies, consequence.Plan.Makes)
}

func checkConfigInvalid(n *node.Node) answer {
	k, runtime := &n.Kubelet, n.Runtime.Program
	reply := clearIf(runtime.Found && !mayRunWithoutCRI(&n.Runtime))
	if !k.NotJoined {
		reply = reply.and(refusals("the kubelet", k.Program, k.Next.Problems, plan.Plan{RestartKubelet: !k.Up()}))
	}
	reply = reply.and(swapPolicyLostAtBoot(n))
	if runsWithoutCRI(&n.Runtime) {
		runtime.Running = false // as far as pods can tell
	}
	reply = reply.and(refusals(runtimeName(n), runtime, n.Runtime.Next.Problems, plan.Plan{RestartRuntime: !runtime.Up()}))
	if next := n.NextRuntime; next != nil {
		reply = reply.and(refusals(string(next.Name), k.Program, next.Next.Problems, plan.Plan{}))
	}
	return reply
}

// runsWithoutCRI reports whether containerd is up and cannot serve pods. Faults in
// its CRI settings do not stop the daemon, and are the ones that leave its handlers known.
func runsWithoutCRI(r *node.Runtime) bool {
	if r.Reported != nil {
		return r.Reported.NoCRI
	}
	servedPods := r.Observed.Known()
	loadedTheseFiles := r.Running && r.Stale == "" && r.Version.Known()
	return loadedTheseFiles && !servedPods && len(r.Current.Handlers) > 0 && slices.ContainsFunc(r.Current.Problems, isRefusal)
}

// mayRunWithoutCRI reports whether nothing shows what the runtime made of the files that it loaded.
func mayRunWithoutCRI(r *node.Runtime) bool {
	return r.CRIIsPlugin && r.Stale != "" && r.Reported == nil && !r.Observed.Known()
}

func isRefusal(problem node.Problem) bool { return problem.Kind == node.Refused }

// refusals raises a program's problems, each with its own remedy and then the restart.
func refusals(name string, program node.Program, problems []node.Problem, restart plan.Plan) answer {
	summary := name + " cannot work with its configuration"
	if program.Up() {
		summary = name + " will refuse its configuration at its next start"
	}
	var reply answer
	for _, problem := range problems {
		if problem.Kind == node.Unreadable {
			reply = reply.and(unknown())
			continue
		}
		restart.Remedies = []node.Remedy{remedyFor(name, problem)}
		reply.undecided = append(reply.undecided, NodeSubject) // a refused file hides what its settings would run into
		reply = reply.and(raised(Finding{
			Subject: problem.Place.Path, Severity: atStartSeverity(program), Summary: summary, Unit: program.Unit.Name,
			Evidence: []Evidence{evidence("refused", "%s", problem)}, Plan: restart,
			// The kubelet exits at its start if the runtime does not serve it.
			StopsKubelet: true, StopsRuntime: restart.RestartRuntime,
		}))
	}
	return reply
}

func remedyFor(name string, problem node.Problem) node.Remedy {
	switch place := problem.Place; {
	case problem.Remedy.Advice != "":
		return problem.Remedy
	case problem.Kind == node.Absent && place.Path != "":
		return editAt(place, "restore %s, or correct the path where the unit of %s names it", place, name)
	default:
		return editAt(place, "correct %s", cmp.Or(place.String(), "the command line of "+name))
	}
}
