// Command sensors runs in a lab guest, as a user of package bpf. It prints one
// line of JSON about the sensors, then one for each event. SIGUSR1 flushes.
//
//	sensors FILE FOLDER
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cilium/ebpf"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/cgroupfs"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: sensors FILE FOLDER")
	}
	log.Fatal(run(os.Args[1], os.Args[2]))
}

func run(file, folder string) error {
	hierarchy, err := cgroupfs.Discover(os.DirFS("/"))
	if err != nil {
		return err
	}
	started := time.Now()
	tracer, err := bpf.Attach(hierarchy, bpf.Options{LimitFiles: []string{"memory.max", "memory.limit_in_bytes", "pids.max"}})
	if err != nil {
		return err
	}
	log.Printf("attached in %s", time.Since(started))
	watch := func() {
		if err := tracer.WatchFiles("/", []string{file}, []string{folder}); err != nil {
			log.Print(err)
		}
	}
	watch()
	flushOn(syscall.SIGUSR1, tracer)

	out := json.NewEncoder(os.Stdout)
	err = out.Encode(failures(tracer))
	for err == nil {
		var line struct {
			bpf.Event
			bpf.Stats
		}
		if line.Event, err = tracer.Read(); err != nil {
			return err
		}
		if line.Kind == bpf.Flushed {
			watch()
			if line.Stats, err = tracer.Stats(); err != nil {
				return err
			}
		}
		err = out.Encode(line)
	}
	return err
}

func flushOn(trigger os.Signal, tracer *bpf.Tracer) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, trigger)
	go func() {
		for range signals {
			if err := tracer.Flush(); err != nil {
				log.Fatal(err)
			}
		}
	}()
}

// failures gives the reason of each sensor that is not attached.
func failures(tracer *bpf.Tracer) map[bpf.Sensor]string {
	reasons := map[bpf.Sensor]string{}
	for _, sensor := range bpf.Sensors() {
		err := tracer.Err(sensor)
		if err != nil {
			reasons[sensor] = err.Error()
		}
		if refusal := new(ebpf.VerifierError); errors.As(err, &refusal) {
			log.Printf("%s: %-25v", sensor, refusal)
		}
	}
	return reasons
}
