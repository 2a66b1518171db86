package ratio

import (
	"math"
	"slices"
	"testing"
)

func TestStatistics(t *testing.T) {
	var thousand []float64
	for i := 1000; i > 0; i-- {
		thousand = append(thousand, float64(i))
	}
	for name, test := range map[string]struct{ got, want float64 }{
		"mean":                    {Mean([]float64{1, 2, 6}), 3},
		"odd median":              {Median([]float64{9, 1, 2}), 2},
		"even median":             {Median([]float64{9, 1, 2, 4}), 3},
		"median with a lost one":  {Median([]float64{1, math.Inf(1), 2}), 2},
		"p99 of a thousand":       {P99(thousand), 990},
		"p99 of a few is the top": {P99([]float64{3, 7, 5}), 7},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
}

func TestVerdictsAllowForTheControl(t *testing.T) {
	all := func(value float64) []float64 { return slices.Repeat([]float64{value}, 20) }
	for _, test := range []struct {
		subject, control float64
		want             Verdict
	}{
		{subject: 19, control: 10, want: Met},
		{subject: 21, control: 10, want: Missed},
		{subject: 19, control: 11, want: Unresolved},
		{subject: 21, control: 9, want: Unresolved},
		{subject: 15, control: 11, want: Met},
		{subject: 25, control: 11, want: Missed},
	} {
		c := Comparison{Subject: all(test.subject), Peer: all(10), Control: all(test.control), By: Median}
		if got := c.Against(2); got != test.want {
			t.Errorf("%+v: got %s, with the ratio %v and the spread %v", test, got, c.Ratio(), c.Spread())
		}
	}
}

func TestANoisyPeerIsItsOwnControl(t *testing.T) {
	steady := Comparison{Subject: []float64{11}, Peer: []float64{10, 10, 10}, By: Mean}
	noisy := Comparison{Subject: []float64{11}, Peer: []float64{5, 10, 15}, By: Mean}
	if !steady.Differs(1) || noisy.Differs(1) {
		t.Errorf("a tenth should show beside the spread %v, and not beside %v", steady.Spread(), noisy.Spread())
	}
}
