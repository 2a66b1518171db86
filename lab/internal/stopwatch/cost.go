package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// probe is one of the daemon's programs, and where the daemon attached it.
type probe struct {
	program    *ebpf.Program
	tracepoint string
}

// daemonProbes opens the running daemon's programs. They stay loaded, with
// their maps, until this process ends.
func daemonProbes() ([]probe, error) {
	process, err := processOf(daemonUnit)
	if err != nil {
		return nil, err
	}
	descriptors, err := filepath.Glob(process + "/fdinfo/*")
	if err != nil {
		return nil, err
	}
	var probes []probe
	for _, descriptor := range descriptors {
		info, _ := readFields(descriptor) // it may have been closed since
		if info["link_type:"] == "" {
			continue
		}
		id, err := strconv.ParseUint(info["prog_id:"], 10, 32)
		if err != nil || info["tp_name:"] == "" {
			return nil, fmt.Errorf("%s is no link to a raw tracepoint: %v", descriptor, info)
		}
		program, err := ebpf.NewProgramFromID(ebpf.ProgramID(id))
		if err != nil {
			return nil, err
		}
		probes = append(probes, probe{program: program, tracepoint: info["tp_name:"]})
	}
	if len(probes) == 0 {
		return nil, errors.New("the daemon has no BPF program attached")
	}
	return probes, nil
}

// measureShare runs a workload beside the daemon. For each run it gives the
// time of the "loop", the "calls" and time of the "programs" by the kernel's
// statistics, and the CPU time of the "daemon" itself.
func measureShare(j job) (_ series, err error) {
	probes, err := daemonProbes()
	if err != nil {
		return nil, err
	}
	statistics, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	if err != nil {
		return nil, err
	}
	defer func() { _ = statistics.Close() }()
	work, err := newWorkload(j.args)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, work.close()) }()
	if err := work.run(work.steps); err != nil {
		return nil, err
	}

	result := series{}
	for range j.rounds {
		before, beforeErr := readSpent(probes)
		started := now()
		runErr := work.run(work.steps)
		took := now() - started
		after, afterErr := readSpent(probes)
		if err := errors.Join(beforeErr, runErr, afterErr); err != nil {
			return nil, err
		}
		result.addTime("loop", took)
		result.addTime("programs", after.programs-before.programs)
		result.addTime("daemon", after.daemon-before.daemon)
		result.add("calls", float64(after.calls-before.calls))
	}
	return result, nil
}

type spent struct {
	programs, daemon time.Duration
	calls            uint64
}

func readSpent(probes []probe) (total spent, err error) {
	for _, p := range probes {
		stats, err := p.program.Stats()
		if err != nil {
			return spent{}, err
		}
		total.programs += stats.Runtime
		total.calls += stats.RunCount
	}
	total.daemon, err = cpuOf(daemonUnit)
	return total, err
}

// measureSlowdown times a workload with the daemon's programs attached, as
// "subject", and twice without. It stops the daemon and attaches the programs
// itself, since a start before each run would disturb far more than they do.
func measureSlowdown(j job) (_ series, err error) {
	probes, err := daemonProbes()
	if err != nil {
		return nil, err
	}
	if err := systemctl("stop", daemonUnit); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, systemctl("start", daemonUnit)) }()
	work, err := newWorkload(j.args)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, work.close()) }()

	return interleave(j.rounds, func(role string) (time.Duration, error) {
		if role == subject {
			for _, p := range probes {
				attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: p.tracepoint, Program: p.program})
				if err != nil {
					return 0, err
				}
				defer func() { _ = attached.Close() }()
			}
		}
		// Attaching and detaching patch the kernel, which QEMU then translates anew.
		if err := work.run(work.steps / 4); err != nil {
			return 0, err
		}
		started := now()
		err := work.run(work.steps)
		return now() - started, err
	})
}

func systemctl(verb, unit string) error {
	if output, err := exec.Command("systemctl", verb, unit).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s %s: %w: %s", verb, unit, err, output)
	}
	return nil
}
