package programs

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/config/argv"
	"github.com/cgdoctor/cgdoctor/internal/config/script"
	"github.com/cgdoctor/cgdoctor/internal/config/unitfile"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// crashLoopWindow is how long a process must last, after systemd restarted it,
// to count as up. A kubelet that refuses its node exits well within it.
const crashLoopWindow = 30 * time.Second

// installation is one program as installed: its process, its unit, or both.
type installation struct {
	program node.Program
	process *candidate
	// service is nil unless a unit starts the program, or a wrapper of it.
	service *unitfile.Service
	// wrapped is set when the unit runs a script or shell, which runs binary in its turn.
	wrapped bool
	binary  string
	// current is the process's command line or, without one, what a start would
	// run. next is the one on disk. loaded is the one in systemd's memory, when
	// an edit waits for daemon-reload.
	current, next start
	loaded        *start
}

// start is a command line, as far as it could be found out.
type start struct {
	node.Launch
	// hidden says why the command line is not known.
	hidden   string
	problems []node.Problem
	unused   []argv.Unused
	// overlay holds files as the program will find them, where its launcher changes them first.
	overlay map[string][]byte
	// originals are the files that some of those are copies of.
	originals map[string]string
	// undone says why the launcher will discard an edit, which overlay then leaves out.
	undone string
	// isStock is set when overlay only imitates a generated file, so that its lines are not worth naming.
	isStock bool
}

// locate puts together what is known of a daemon. running may be nil.
func (c *collection) locate(running *candidate, d daemon) installation {
	s := installation{process: running, binary: d.names[0]}
	c.watchUnits(d.units...)
	if running != nil {
		s.program = node.Program{Found: true, Running: true, PID: running.PID, Started: running.Started, Cgroup: running.cgroup}
		s.program.Settled = c.uptime > 0 && c.untilSettled(s.program) == 0
		s.current.Launch, _ = script.Unwrap(running.launch, s.binary)
		s.current.hidden = running.hidden
	}
	if s.program.Unit.Name = c.unitOf(running, d); s.program.Unit.Name != "" && c.platform.Systemd {
		c.loadUnit(&s)
		if !c.restartedByJoin(s.binary) {
			c.askUnit(&s)
		}
	}
	switch {
	case running == nil && s.loaded != nil:
		s.current = *s.loaded
	case running == nil:
		s.current = s.next
	case s.service != nil && slices.ContainsFunc(s.service.EnvironmentFiles, c.lacksEnvironment):
		c.assume(s.binary + " is assumed to start again as it runs now, since the archive lacks a file of its unit")
		s.next = s.current
	case len(s.next.problems) == 0 && !s.next.isVisible():
		// A script or supervisor starts it, and will most likely do so in the same way.
		s.next = s.current
	default:
		borrowPlaces(&s.current.Launch, s.next.Launch)
		s.current.Dir = cmp.Or(s.current.Dir, s.next.Dir) // a process's own takes a privilege to read
	}
	return s
}

func (c *collection) lacksEnvironment(file unitfile.EnvironmentFile) bool {
	return c.isLeftOut(file.Path)
}

func (s start) isVisible() bool { return s.hidden == "" && len(s.Args) > 0 }

func (c *collection) loadUnit(s *installation) {
	service, err := unitfile.Load(c.files, s.program.Unit.Name)
	if errors.Is(err, unitfile.ErrNotFound) || errors.Is(err, unitfile.ErrMasked) {
		return
	}
	s.program.Found = true
	if err != nil {
		s.next = start{hidden: err.Error(), problems: []node.Problem{{Kind: node.Unreadable, Message: err.Error()}}}
		return
	}
	s.service, s.next = service, c.startOf(service, s.binary)
	s.next.unused = service.Unused(c.files)
	for _, command := range service.ExecStart {
		s.wrapped = len(command.Words) > 0 && path.Base(command.Words[0].Text) != s.binary
	}
}

func (c *collection) startOf(service *unitfile.Service, binary string) start {
	launch, problems := service.Launch(c.files)
	launch, visible := script.Unwrap(launch, binary)
	found := start{Launch: launch, problems: problems}
	unread := slices.IndexFunc(problems, func(p node.Problem) bool { return p.Kind != node.Refused })
	switch {
	case unread >= 0:
		found.hidden = problems[unread].String()
	case len(launch.Args) == 0 && len(problems) > 0:
		// The refusal says why the unit has no command.
		found.hidden = problems[0].String()
	case !visible:
		found.hidden = service.Name + " starts " + binary + " through a program whose arguments cannot be followed"
	}
	return found
}

func (c *collection) askUnit(s *installation) {
	name := s.program.Unit.Name
	c.watchUnits(name)
	service, err := c.asker.Service(c.ctx, name)
	if err != nil {
		c.unasked("the state of systemd's units", err)
		return
	}
	s.program.Unit = service.Unit
	if left := c.untilSettled(s.program); service.Restarts > 0 && left > 0 {
		s.program.Restarting, c.Settles = true, max(c.Settles, left)
	}
	if len(service.Command) > 0 && s.service != nil {
		loaded := c.startOf(unitfile.Loaded(name, service.Command, service.Environment, service.EnvironmentFiles), s.binary)
		borrowPlaces(&loaded.Launch, s.next.Launch)
		s.loaded = &loaded
	}
}

// untilSettled returns how much of crashLoopWindow a process has yet to last, or 0.
func (c *collection) untilSettled(program node.Program) time.Duration {
	if !program.Running || c.uptime == 0 {
		return 0
	}
	return max(0, crashLoopWindow-(c.uptime-program.Started))
}

func (c *collection) watchUnits(names ...string) {
	for _, name := range names {
		if !slices.Contains(c.Units, name) {
			c.Units = append(c.Units, name)
		}
	}
}

// borrowPlaces gives a process's words the lines that still supply the same text.
func borrowPlaces(launch *node.Launch, from node.Launch) {
	launch.Args = slices.Clone(launch.Args)
	for i, word := range launch.Args {
		for _, other := range from.Args {
			if other.Text == word.Text && word.Place.Path == "" {
				launch.Args[i].Place = other.Place
			}
		}
	}
	for name, word := range launch.Env {
		if other := from.Env[name]; other.Text == word.Text && word.Place.Path == "" {
			launch.Env[name] = other
		}
	}
}

// unloaded describes a driver that the files give and a restart would not.
func unloaded(unit string, loaded, next node.Setting[node.Driver]) *node.Ignored {
	driver, known := next.Get()
	if !known || !loaded.IsNot(driver) {
		return nil
	}
	return &node.Ignored{
		From: next.From, Place: next.Place, Text: "the " + string(driver) + " driver", Value: string(driver),
		Why: `systemd still runs the old ` + unit + ` until "systemctl daemon-reload"`,
	}
}
