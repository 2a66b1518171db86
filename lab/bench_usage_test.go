//go:build lab && bench

package lab

import (
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/lab/internal/ratio"
)

const scrapePause = 3 * time.Second

func (b *benchNode) benchIdleCPU(t *testing.T) {
	const spans = 5
	b.waitForCadvisor(t)
	span := b.size.idle / spans
	used := b.measure(t, spans, span, "cpu", "cgdoctor", "kubelet")
	b.expectWholeNode(t)
	b.record(t, benchRow{
		measure: "idle CPU per " + span.String(), peer: "kubelet", unit: inMilliseconds, limit: 1.0 / 50,
		Comparison: ratio.Comparison{Subject: used["cgdoctor"], Peer: used["kubelet"], By: ratio.Mean},
	})
	t.Logf("CPU seconds in each span: cgdoctor %.3f, kubelet %.3f", used["cgdoctor"], used["kubelet"])
}

func (b *benchNode) benchMemory(t *testing.T, limit float64) {
	resident := b.measure(t, b.size.scrapes, scrapePause, "memory")
	// Both heaps grow during the first scrapes.
	steady := func(name string) []float64 { return resident[name][b.size.scrapes/2:] }
	row := func(measure, suffix string, limit float64) {
		b.record(t, benchRow{
			measure: measure, peer: "node exporter", unit: inMebibytes, limit: limit,
			Comparison: ratio.Comparison{Subject: steady("cgdoctor" + suffix), Peer: steady(exporterUnit + suffix), By: ratio.Median},
		})
	}
	row("resident memory", "", limit)
	row("its anonymous part", " anonymous", 0)
}

func (b *benchNode) benchCost(t *testing.T) {
	for _, loop := range []struct {
		name  string
		limit float64
	}{{"cgroups", 0.02}, {"swap", 0.05}} {
		t.Run(loop.name, func(t *testing.T) {
			// A fresh daemon has no poll due, which would be charged to the loop.
			b.startDaemons(t)
			defer b.emptySwap(t)
			spent := b.measure(t, b.size.pairs, 0, "share", loop.name)
			calls := ratio.Mean(spent["calls"])
			if calls == 0 {
				t.Fatal("the loop never ran the daemon's programs")
			}
			t.Logf("%.0f calls a run, of %.2f µs each", calls, 1e6*ratio.Mean(spent["programs"])/calls)
			share := func(measure, name string, limit float64) {
				b.record(t, benchRow{
					measure: loop.name + " loop, " + measure, peer: "the loop", unit: inMilliseconds, limit: limit,
					Comparison: ratio.Comparison{Subject: spent[name], Peer: spent["loop"], By: ratio.Mean},
				})
			}
			share("BPF time", "programs", loop.limit)
			share("daemon's CPU", "daemon", 0)
			b.record(t, benchRow{
				measure: loop.name + " loop, wall time", peer: "detached", unit: inMilliseconds, limit: 1.15,
				Comparison: interleaved(b.measure(t, b.size.pairs, 0, "slowdown", loop.name)),
			})
		})
	}
}
