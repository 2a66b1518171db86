// Package ratio compares two series of samples, and says whether the noise
// leaves a verdict.
package ratio

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Statistic sums up a series that is not empty.
type Statistic func([]float64) float64

// Mean is the arithmetic mean.
func Mean(samples []float64) float64 {
	var sum float64
	for _, sample := range samples {
		sum += sample
	}
	return sum / float64(len(samples))
}

// Median is the middle sample, or the mean of the middle two.
func Median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// P99 is the 99th percentile, by nearest rank.
func P99(samples []float64) float64 { return percentile(samples, 99) }

func percentile(samples []float64, percent int) float64 {
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}

// Comparison is a subject's samples beside its peer's.
type Comparison struct {
	Subject, Peer []float64
	// Control is the peer measured again in the same rounds. Without one, the
	// peer's own samples stand in.
	Control []float64
	By      Statistic
}

// Ratio is the subject's statistic over the peer's.
func (c Comparison) Ratio() float64 { return c.By(c.Subject) / c.By(c.Peer) }

// Spread is the factor, 1 or more, by which the peer differs from itself: 95%
// of the resamplings of control against peer stay within it.
func (c Comparison) Spread() float64 {
	const resamplings = 1000
	random := rand.New(rand.NewPCG(1, 1)) // the same samples give the same verdict
	rounds := len(c.Peer)
	peer, control, factors := make([]float64, rounds), make([]float64, rounds), make([]float64, resamplings)
	for i := range factors {
		for k := range rounds {
			round := random.IntN(rounds)
			if peer[k] = c.Peer[round]; c.Control != nil {
				control[k] = c.Control[round]
			} else {
				control[k] = c.Peer[random.IntN(rounds)]
			}
		}
		factors[i] = apart(c.By(control), c.By(peer))
	}
	return percentile(factors, 95)
}

func apart(a, b float64) float64 { return math.Max(a/b, b/a) }

// Differs reports whether the ratio is further from value than the spread.
func (c Comparison) Differs(value float64) bool { return apart(c.Ratio(), value) > c.Spread() }

// Verdict is how a ratio stands to its target.
type Verdict string

// The verdicts.
const (
	Met        Verdict = "met"
	Missed     Verdict = "missed"
	Unresolved Verdict = "unresolved"
)

// Against judges the ratio by the most that it may be.
func (c Comparison) Against(limit float64) Verdict {
	switch {
	case !c.Differs(limit):
		return Unresolved
	case c.Ratio() < limit:
		return Met
	}
	return Missed
}
