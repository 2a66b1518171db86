package rules

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

const (
	// outageSettleTime lets a stop that a start soon follows, as in a package upgrade, pass without an alert.
	outageSettleTime = 30 * time.Second
	// loopRestarts are more than a program that was killed now and then would have.
	loopRestarts = 3
)

// explainOutages reports a program that is down by its cause, where another finding is that cause.
func (j *Judgement) explainOutages(active map[Key]Finding) {
	explain := func(id ID) {
		key := Key{id, NodeSubject}
		if f, isActive := active[key]; isActive {
			j.Explained = append(j.Explained, f)
			j.undecided[key] = true
			delete(active, key)
		}
	}
	if _, found := worstCause(active, func(f Finding) bool { return f.StopsRuntime }); found {
		explain(report.RuntimeNotRunning)
	}
	key := Key{report.KubeletNotRunning, NodeSubject}
	down, isDown := active[key]
	if !isDown {
		return
	}
	if cause, found := worstCause(active, func(f Finding) bool { return f.StopsKubelet }); found {
		explain(report.KubeletCrashLoop)
		down.Severity = info
		down.Summary = "the kubelet is not running, because of " + string(cause.ID)
	} else if loop, loops := active[Key{report.KubeletCrashLoop, NodeSubject}]; loops && !loop.Ignored {
		down.Severity = info
		down.Evidence = slices.DeleteFunc(down.Evidence, func(e Evidence) bool { return e.Label != "unit" })
	}
	if down.Severity != active[key].Severity {
		j.undecided[key] = true // a warning that the daemon has raised stays until the kubelet runs
	}
	active[key] = down
}

// worstCause returns the first critical finding, in a report's order, that is not ignored and matches.
func worstCause(active map[Key]Finding, matches func(Finding) bool) (cause Finding, found bool) {
	for _, f := range active {
		if f.Severity != critical || f.Ignored || !matches(f) {
			continue
		}
		if !found || Compare(f, cause) < 0 {
			cause = f
			found = true
		}
	}
	return cause, found
}

// mayCrashAgain is the answer for a program whose present run proves nothing yet, after several that ended.
func mayCrashAgain(name string, program node.Program) answer {
	if program.Unit.Restarts < loopRestarts {
		return unknown()
	}
	why := "systemd has restarted it " + count(int(program.Unit.Restarts), "time") + ", and it has only just started"
	return unknown(blocking("whether "+name+" stays up", why))
}

// stillStarting is the answer for a program whose start is under way.
func stillStarting(name string, outage *node.Outage) answer {
	if outage.Is(node.Starting) {
		return unknown()
	}
	return unknown(blocking("whether "+name+" starts", "it is not up yet, and the boot or its start may still be under way"))
}

// outageSummary says in which way a program is down.
func outageSummary(name string, program node.Program) string {
	switch program.Outage.Kind {
	case node.CrashLoop:
		if program.Unit.Result == "oom-kill" {
			return name + " keeps being OOM-killed"
		}
		return name + " keeps exiting"
	case node.Failed:
		return name + " has failed, and systemd will not start it again"
	case node.StuckStarting:
		return name + " is stuck starting"
	case node.Suspended:
		return name + " is suspended by a signal"
	case node.Unresponsive:
		return name + " runs, but does not answer"
	}
	return name + " is not running"
}

// outageEvidence shows that a program is down, and why if it crashed.
func outageEvidence(program node.Program) []Evidence {
	outage := program.Outage
	unit := program.Unit
	switch {
	case outage.Is(node.Suspended):
		return []Evidence{evidence("process", "PID %d is in state T, as after SIGSTOP", program.PID)}
	case outage.Is(node.Unresponsive):
		return []Evidence{evidence("socket", "%s", outage.Detail)}
	case unit.ActiveState == "" && outage != nil && outage.LastError != "":
		return []Evidence{evidence("last error", "%s", outage.LastError), evidence("process", "not found")}
	case unit.ActiveState == "":
		return []Evidence{evidence("process", "not found")}
	}
	state := fmt.Sprintf("%s is %s (%s)", unit.Name, unit.ActiveState, unit.SubState)
	if unit.ExitStatus != 0 || unit.Restarts > 0 {
		state += fmt.Sprintf(", with %s after %s", lastExit(unit), count(int(unit.Restarts), "restart"))
	}
	if unit.Result != "" && unit.Result != "success" {
		state += "; systemd's result is " + unit.Result
	}
	if !outage.Crashed() {
		return []Evidence{{"unit", state}}
	}
	return []Evidence{crashReason(program), {"unit", state}}
}

func lastExit(unit node.Unit) string {
	if unit.Signaled {
		return fmt.Sprintf("signal %d (%s)", unit.ExitStatus, signalName(int(unit.ExitStatus)))
	}
	return fmt.Sprintf("exit status %d", unit.ExitStatus)
}

func crashReason(program node.Program) Evidence {
	outage := program.Outage
	limit := outage.MemoryLimit
	// systemd sees OOM kills only on cgroup v2, from version 243.
	isOOMKill := program.Unit.Result == "oom-kill"
	switch {
	case isOOMKill && limit.Text != "":
		return evidence("cause", "it was OOM-killed, and its unit has %s in %s", limit.Text, limit.Place)
	case isOOMKill:
		return evidence("cause", "it was OOM-killed, and its unit's files set no memory limit")
	case limit.Text != "":
		return evidence("cause", "it was killed by SIGKILL, probably an OOM kill: its unit has %s in %s", limit.Text, limit.Place)
	case outage.LogUnread != "":
		return evidence("error", "not known: %s", outage.LogUnread)
	case outage.LastError == "":
		return evidence("cause", "it was killed by SIGKILL, from the kernel's OOM killer or from another process")
	}
	return evidence("error", "%s", outage.LastError)
}

// outagePlan adds to the plan that restarts a program whatever must be done first.
func outagePlan(name string, program node.Program, restart plan.Plan) plan.Plan {
	p := restart
	outage := program.Outage
	readLog := node.Remedy{Advice: "read the log of " + name}
	if unit := program.Unit.Name; unit != "" {
		readLog.Command = node.Command{"journalctl", "--no-pager", "-n", "30", "-u", unit}
	}
	switch limit := outage.MemoryLimit; {
	case outage.Is(node.Suspended):
		return plan.Plan{Actions: []plan.Step{plan.Run("let "+name+" continue", "kill", "-CONT", strconv.Itoa(program.PID))}}
	case limit.Text != "":
		p.Remedies = []node.Remedy{editAt(limit.Place, "raise or remove %s at %s", limit.Text, limit.Place)}
	case outage.Crashed() && outage.LastError != "":
		p.Remedies = []node.Remedy{readLog, advice("fix the error that stops %s", name)}
	case outage.Crashed():
		p.Remedies = []node.Remedy{
			readLog,
			{Advice: "read the kernel's log", Command: node.Command{"journalctl", "--no-pager", "-n", "30", "-k"}},
			advice("fix what stops %s", name),
		}
	case outage.Is(node.StuckStarting):
		p.Remedies = []node.Remedy{
			readLog,
			{Advice: "list systemd's pending jobs", Command: node.Command{"systemctl", "--no-pager", "list-jobs"}},
			advice("fix what %s waits for", name),
		}
	}
	return p
}
