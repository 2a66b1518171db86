package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"
)

// timeCommands times the commands j.args[0] as "subject", and j.args[1] as both
// "peer" and "control". Each must succeed.
func timeCommands(j job) (series, error) {
	if len(j.args) != 2 {
		return nil, errors.New("it needs two commands")
	}
	// A first run fills the page cache, and QEMU's cache of translated code.
	for _, command := range j.args {
		if _, err := timeCommand(command); err != nil {
			return nil, err
		}
	}
	return interleave(j.rounds, func(role string) (time.Duration, error) {
		if role == subject {
			return timeCommand(j.args[0])
		}
		return timeCommand(j.args[1])
	})
}

func timeCommand(line string) (time.Duration, error) {
	words := strings.Fields(line)
	command := exec.Command(words[0], words[1:]...)
	command.Stderr = os.Stderr
	started := now()
	if err := command.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w", line, err)
	}
	return now() - started, nil
}

const subject = "subject"

// interleave measures the subject, its peer and the control in each round, in
// a fresh order so that none always inherits another's leftovers.
func interleave(rounds int, measure func(role string) (time.Duration, error)) (series, error) {
	result, roles := series{}, []string{subject, "peer", "control"}
	for range rounds {
		for _, index := range rand.Perm(len(roles)) {
			took, err := measure(roles[index])
			if err != nil {
				return nil, err
			}
			result.addTime(roles[index], took)
		}
	}
	return result, nil
}
