package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

const (
	patience = 30 * time.Second
	// rest lets the work that one event caused end before the next.
	rest = 4 * time.Millisecond
	// firstLook keeps the wait for an entry from taking a CPU from its writers.
	firstLook = 12 * time.Millisecond
)

// timeStrays makes and removes a stray container's cgroup in each round, for
// one of j.args[0] stand-ins, and gives the moments as "made". In between, a
// bare reader gets two other cgroups' events: "bare" and "control". Separate
// events keep the daemon from slowing down the reader that it is compared to.
func timeStrays(j job) (series, error) {
	if len(j.args) != 1 {
		return nil, errors.New("it needs the number of stand-in pods")
	}
	pods, err := strconv.Atoi(j.args[0])
	if err != nil {
		return nil, err
	}
	mkdirs, err := newTracer("cgroup_mkdir")
	if err != nil {
		return nil, err
	}
	defer mkdirs.close()
	reader, err := ringbuf.NewReader(mkdirs.ring)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	arrivals := make(chan time.Duration, 1)
	go func() {
		for record := new(ringbuf.Record); reader.ReadInto(record) == nil; {
			arrivals <- now()
		}
	}()

	result := series{}
	for round := range j.rounds {
		made, err := raiseAndClear(mkdirs, standIn(round%pods), round)
		if err != nil {
			return nil, fmt.Errorf("stray %d: %w", round, err)
		}
		result.addTime("made", made)
		// The two take turns at following the stray.
		names := []string{"bare", "control"}
		for turn := range names {
			delay, err := deliverBare(mkdirs, arrivals)
			if err != nil {
				return nil, err
			}
			result.addTime(names[(round+turn)%len(names)], delay)
		}
	}
	return result, nil
}

func raiseAndClear(mkdirs *tracer, pod standIn, round int) (time.Duration, error) {
	cgroup := fmt.Sprintf("%s/%s:cri-containerd:%s", systemSlice, pod.slice(), pod.containerID(strconv.Itoa(round)))
	made, err := mkdirs.observe(false, func() error { return unix.Mkdir(cgroup, 0o755) })
	if err != nil {
		return 0, err
	}
	raiseErr := waitForEntry(made)
	removed := now()
	if err := errors.Join(raiseErr, unix.Rmdir(cgroup)); err != nil {
		return 0, err
	}
	return made, waitForEntry(removed)
}

func deliverBare(mkdirs *tracer, arrivals <-chan time.Duration) (time.Duration, error) {
	const cgroup = systemSlice + "/stopwatch-bare.scope"
	made, err := mkdirs.observe(true, func() error { return unix.Mkdir(cgroup, 0o755) })
	if err != nil {
		return 0, err
	}
	defer time.Sleep(rest)
	select {
	case arrived := <-arrivals:
		return arrived - made, unix.Rmdir(cgroup)
	case <-time.After(patience):
		return 0, errors.New("the bare reader got no event")
	}
}

// waitForEntry waits until the journal has an entry from after a moment. It
// only paces the rounds: the host reads the entries themselves afterwards.
func waitForEntry(after time.Duration) error {
	file, err := journalFile()
	if err != nil {
		return err
	}
	for time.Sleep(firstLook); now()-after < patience; time.Sleep(rest) {
		// The file is missing for a moment when journald rotates it.
		if last, err := lastEntry(file); err == nil && last >= after {
			time.Sleep(rest)
			return nil
		}
	}
	return fmt.Errorf("the journal got no entry within %s", patience)
}

// lastEntry reads tail_entry_monotonic from a journal file's header. Asking
// journalctl would take a hundred times as long as the alert.
func lastEntry(path string) (time.Duration, error) {
	const offset = 200
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	var field [8]byte
	_, err = unix.Pread(fd, field[:], offset)
	return time.Duration(binary.LittleEndian.Uint64(field[:])) * time.Microsecond, errors.Join(err, unix.Close(fd))
}

var journalFile = sync.OnceValues(func() (string, error) {
	machine, err := os.ReadFile("/etc/machine-id")
	return filepath.Join("/run/log/journal", strings.TrimSpace(string(machine)), "system.journal"), err
})
