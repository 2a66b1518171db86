package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	daemonUnit   = "cgdoctor"
	daemonSocket = "/run/cgdoctor/cgdoctor.sock"
	exporterUnit = "prometheus-node-exporter"
	exporterURL  = "http://127.0.0.1:9100/metrics"
)

// sampleCPU gives the CPU time of each service in j.args, with its children, in
// each of j.rounds spans of j.pause.
func sampleCPU(j job) (series, error) {
	result, before := series{}, map[string]time.Duration{}
	for round := range j.rounds + 1 {
		if round > 0 {
			time.Sleep(j.pause)
		}
		for _, unit := range j.args {
			used, err := cpuOf(unit)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				result.addTime(unit, used-before[unit])
			}
			before[unit] = used
		}
	}
	return result, nil
}

func cpuOf(unit string) (time.Duration, error) {
	micros, err := readNumber(serviceCgroup(unit)+"/cpu.stat", "usage_usec")
	return time.Duration(micros) * time.Microsecond, err
}

// sampleMemory scrapes the daemon and the exporter every j.pause, and gives
// their resident bytes just before each next scrape: "UNIT" and "UNIT anonymous".
func sampleMemory(j job) (series, error) {
	daemon := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", daemonSocket)
	}}}
	result := series{}
	for range j.rounds {
		started := now()
		if _, err := fetch(daemon, "http://localhost/metrics"); err != nil {
			return nil, err
		}
		if _, err := fetch(http.DefaultClient, exporterURL); err != nil {
			return nil, err
		}
		time.Sleep(started + j.pause - now())
		for _, unit := range []string{daemonUnit, exporterUnit} {
			process, err := processOf(unit)
			if err != nil {
				return nil, err
			}
			// Before Linux 6.2, the counters in "status" lag by up to 64 page faults of each thread, which can be megabytes.
			for name, key := range map[string]string{unit: "Rss:", unit + " anonymous": "Anonymous:"} {
				kibibytes, err := readNumber(process+"/smaps_rollup", key)
				if err != nil {
					return nil, err
				}
				result.add(name, float64(kibibytes<<10))
			}
		}
	}
	return result, nil
}

func serviceCgroup(unit string) string { return systemSlice + "/" + unit + ".service" }

// processOf returns the /proc directory of a service's first process.
func processOf(unit string) (string, error) {
	pids, err := os.ReadFile(serviceCgroup(unit) + "/cgroup.procs")
	if err != nil {
		return "", err
	}
	first, _, found := strings.Cut(string(pids), "\n")
	if !found {
		return "", fmt.Errorf("%s is not running", unit)
	}
	return "/proc/" + first, nil
}

// readFields reads a kernel file whose lines start with a key and a value.
func readFields(path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	values := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			values[fields[0]] = fields[1]
		}
	}
	return values, err
}

func readNumber(path, key string) (int64, error) {
	values, err := readFields(path)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(values[key], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s in %s: %w", key, path, err)
	}
	return number, nil
}
