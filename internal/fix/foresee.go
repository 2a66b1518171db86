package fix

import (
	"context"
	"math"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/facts"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// state is a node with its findings.
type state struct {
	rules.Judgement
	node *node.Node
	// alarms are what is left of the migration, then the findings that count towards the verdict.
	alarms []rules.Finding
	byKey  map[rules.Key]rules.Finding
	// obstacle says why this node cannot make the migration.
	obstacle error
}

// find looks among the alarms.
func (s state) find(key rules.Key) (rules.Finding, bool) {
	f, found := s.byKey[key]
	return f, found
}

// effects are all that foresee takes from a plan.
type effects struct {
	restartsRuntime, restartsKubelet, recreatesPods, turnsSwapOff, reboots, removesOrphans bool
	removedState                                                                           []string
	// commands are those of the remedies that are nothing else.
	commands []node.Command
}

func (p *planner) effectsOf(steps plan.Plan) effects {
	e := effects{restartsRuntime: steps.RestartRuntime, recreatesPods: steps.Recreates(p.now.node), turnsSwapOff: steps.SwapOff}
	e.restartsKubelet = steps.RestartKubelet || e.recreatesPods
	e.removedState, e.removesOrphans = steps.RemoveState, steps.RemoveOrphans || len(steps.OldPodRoots) > 0
	if steps.Reboot {
		e.reboots, e.restartsRuntime, e.restartsKubelet, e.recreatesPods = true, true, true, true
	}
	for _, remedy := range steps.Remedies {
		if remedy.Command != nil {
			e.commands = append(e.commands, remedy.Command)
		}
	}
	return e
}

func load(ctx context.Context, files *host.Files, config facts.Configuration) *node.Node {
	c := facts.New(files)
	c.Load(config)
	c.ReadRest(ctx)
	return c.Node()
}

func (p *planner) judge(n *node.Node) state {
	s := state{Judgement: rules.Judge(n, p.ignores...), node: n, byKey: map[rules.Key]rules.Finding{}}
	if p.to != "" {
		var left []rules.Finding
		left, s.obstacle = p.to.Remaining(n)
		for _, f := range left {
			s.alarms, s.byKey[f.Key()] = append(s.alarms, f), f
		}
	}
	for _, f := range s.Findings {
		if f.Alarming() {
			s.alarms, s.byKey[f.Key()] = append(s.alarms, f), f
		}
	}
	return s
}

// foresee judges the node as it would be with these files, once a plan has had
// these effects.
func (p *planner) foresee(files *host.Files, e effects) state {
	for _, name := range e.removedState {
		files = files.Without(name)
	}
	config := facts.ReadConfiguration(p.ctx, files, p.asker, p.options)
	k, r := &config.Kubelet, &config.Runtime
	// An edit changes nothing in a process that goes on running.
	if was := p.config.Kubelet; was.Running {
		k.Current, k.Stale, k.StaleFlags = was.Current, was.Stale, was.StaleFlags
	}
	if was := p.config.Runtime; was.Running {
		r.Current, r.Stale, r.StaleFlags = was.Current, was.Stale, was.StaleFlags
	}
	// The error of a crash that a finding explains is that finding's, and goes with it.
	p.now.forgetExplainedCrash(&k.Program, report.KubeletCrashLoop)
	p.now.forgetExplainedCrash(&r.Program, report.RuntimeNotRunning)

	if e.restartsRuntime {
		restart(&r.Program)
		r.Current, r.Reported = r.Next, nil
		r.ShimProgram = node.Program{}
	}
	if e.restartsKubelet {
		restart(&k.Program)
		if k.Current = k.Next; config.NextRuntime != nil {
			*r, config.NextRuntime = *config.NextRuntime, nil
		}
	}

	n := load(p.ctx, files, config)
	if e.reboots && n.Boot != nil && n.Boot.Mode != "" {
		n.System.Mode = n.Boot.Mode
	}
	if e.recreatesPods {
		n.Tree.Census, n.Usage, n.Runtime.Service.Captive = node.Census{}, node.Usage{}, nil
	}
	if e.removesOrphans || e.reboots {
		n.Tree.Orphans = nil
	}
	if e.restartsKubelet && n.Usage.Memory.EvictsInTime() {
		n.Usage.Memory = n.Usage.Memory.AfterEvictions()
		n.Usage.Hits.Bystanders = nil
	}
	if e.restartsKubelet {
		n.System.MissingCgroups = slices.DeleteFunc(slices.Clone(n.System.MissingCgroups), func(m node.MissingCgroup) bool {
			return !slices.ContainsFunc(m.Mounts, func(mount string) bool { return !k.Preparation.Makes(mount, m.Path).Is(true) })
		})
	}
	swap := &n.System.Swap
	if e.turnsSwapOff {
		swap.Devices = nil
	}
	swap.AtBoot = slices.DeleteFunc(slices.Clone(swap.AtBoot), func(source node.SwapSource) bool {
		return slices.ContainsFunc(e.commands, func(command node.Command) bool {
			return slices.Equal(command, source.Remedy.Command)
		})
	})
	return p.judge(n)
}

func (s state) forgetExplainedCrash(program *node.Program, id rules.ID) {
	if slices.ContainsFunc(s.Explained, func(f rules.Finding) bool { return f.ID == id }) {
		program.Outage = &node.Outage{Kind: node.Stopped}
	}
}

// restart makes a program one that started after every container, so that none
// testifies for it.
func restart(program *node.Program) {
	*program = node.Program{
		Found: program.Found, Running: program.Found, Started: math.MaxInt64 / 2,
		Version: program.NextVersion, NextVersion: program.NextVersion, Unit: node.Unit{Name: program.Unit.Name},
	}
}
