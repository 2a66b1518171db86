package kubelet

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Expectation is a KubeletConfiguration, whole or in part, that a kubelet's
// settings are held against.
type Expectation struct {
	document *document // nil if there are only proposals
	// proposed holds the values that a fix would give to entries of maps, by their keys.
	proposed map[string]string
}

// Proposing returns x, which may be nil, with values for keys such as "systemReserved.memory". They are resolved as Proposed.
func (x *Expectation) Proposing(values map[string]string) *Expectation {
	proposing := &Expectation{proposed: values}
	if x != nil {
		proposing.document = x.document
	}
	return proposing
}

// ParseExpectation reads YAML or JSON, in which apiVersion and kind are optional, or the kubelet's
// part of another tool's file. It refuses a key that no kubelet has, which could never be met.
func ParseExpectation(name string, content []byte) (*Expectation, error) {
	d, err := kubeletPart(name, content)
	if err != nil {
		return nil, err
	}
	r := newResolver(Newest)
	r.use(source{document: d})
	if err := r.checkExpectation(r.sources[0]); err != nil {
		return nil, err
	}
	return &Expectation{document: d}, nil
}

func (r *resolver) checkExpectation(s source) error {
	for _, e := range slices.Concat(s.keys.foreign, s.keys.masked) {
		if e.written.Anchor == "" {
			return fmt.Errorf("%s: KubeletConfiguration has no key %s", s.document.place(e.key), show(e.name()))
		}
	}
	if len(s.keys.meant) == 0 {
		return fmt.Errorf("%s holds no setting", s.document.path)
	}
	var empty []entry
	for _, key := range slices.Sorted(maps.Keys(s.keys.meant)) {
		f, _ := r.fieldAt(key, false)
		for _, e := range s.keys.meant[key] {
			if e.path != key {
				return fmt.Errorf("%s: %s", s.document.place(e.key), whyMisspelled(e, f))
			}
			if kindOf(e.value) == nothing && e.value.Value == "" {
				empty = append(empty, e)
			}
			if _, ok := expectedValue(f, e); !ok {
				return fmt.Errorf("%s: %s must be %s", s.document.place(e.key), show(f.Key), phrase(f.Type))
			}
		}
	}
	if len(empty) > 0 { // last, since a key below it that has lost its indent is the likelier fault
		return fmt.Errorf("%s: %s has no value", s.document.place(empty[0].key), show(empty[0].name()))
	}
	return nil
}

// expectedValue also takes a number for a string, as in "cpu: 1".
func expectedValue(f field, e entry) (any, bool) {
	value, ok := decode(f.Type, e.value)
	if !ok && kindOf(e.value) == aNumber && f.entry != "" && !f.isGate() {
		return e.value.Value, true
	}
	return value, ok
}

// compare holds each key of the expectation against its setting.
func (r *resolver) compare(x *Expectation) []node.Expected {
	if x == nil {
		return nil
	}
	var all []node.Expected
	for _, key := range slices.Sorted(maps.Keys(x.proposed)) {
		mapKey, name, _ := strings.Cut(key, ".")
		proposal := r.expect(r.entry(mapKey, name).field, x.proposed[key], node.Place{})
		proposal.Proposed = true
		all = append(all, proposal)
	}
	if x.document == nil {
		return all
	}
	winners := map[string]entry{}
	for _, e := range x.document.entries {
		if e.repeatedAt == 0 {
			winners[e.path] = e
		}
	}
	for _, e := range x.document.entries {
		f, isSetting := r.fieldAt(e.path, false)
		want, _ := expectedValue(f, e)
		if !isSetting || e != winners[e.path] || want == nil || f.HasEntries() {
			continue
		}
		if f.zeroAsDefault(&writing{value: want}).value == nil {
			want = r.setting(f.Key).field.fallback
		}
		if want != nil {
			all = append(all, r.expect(f, want, x.document.place(e.key)))
		}
	}
	return all
}

func (r *resolver) expect(f field, want any, place node.Place) node.Expected {
	var o outcome
	if f.entry == "" {
		o = r.setting(f.Key)
	} else {
		o = r.entry(f.mapKey(), f.entry)
	}
	expected := node.Expected{Key: f.Key, Value: f.show(want), Place: place, Actual: o.shown()}
	if expected.Value == withheld {
		expected.Value = node.Hidden
	}
	actual, exists := fmt.Sprint(o.value()), f.Span.Has(r.minor) || r.hasFlag(f)
	switch {
	case f.Key == "staticPodURLHeader" && expected.Actual.From == node.FromFlag:
		expected.Actual = node.Unknown[string]("cgdoctor does not read the headers in --manifest-url-header")
	case f.isGate():
		expected.Actual = r.gate(f.entry).Shown()
		actual = expected.Actual.String()
	case f.Key == swapBehavior && actual == "" && exists && r.minor >= noSwapArrives:
		actual = string(node.NoSwap)
	case r.mayFillIn(f, actual, fmt.Sprint(want)):
		actual = fmt.Sprint(want)
	case !exists && !o.written():
		expected.Actual.Note = r.name() + " has no such setting"
	}
	expected.Differs = expected.Actual.Known() && !SameValue(f.Key, actual, fmt.Sprint(want))
	switch {
	case !expected.Differs:
	case !exists:
		expected.Remedy.Advice = fmt.Sprintf("upgrade the kubelet to 1.%d or later, or stop expecting %s",
			f.Span.First, f.Key)
	default:
		expected.Remedy = r.change(o, want)
	}
	return expected
}

// mayFillIn reports whether the kubelet turns a value into the wanted one as it starts, and so serves that at /configz.
func (r *resolver) mayFillIn(f field, actual, want string) bool {
	certDir := "/var/lib/kubelet/pki"
	if flag, isGiven := r.line.Last("cert-dir"); isGiven {
		certDir = flag.Single()
	}
	listed, _ := r.setting(reservedCPUs).text()
	cpus, isListed := parseCPUs(listed)
	switch f.Key {
	case "tlsCertFile":
		return actual == "" && want == path.Join(certDir, "kubelet.crt")
	case "tlsPrivateKeyFile":
		return actual == "" && want == path.Join(certDir, "kubelet.key")
	case "systemReserved.cpu":
		return isListed && want == strconv.Itoa(CountCPUs(cpus))
	}
	return false
}

// ReadExpectation reads a file of the machine that cgdoctor runs on. An empty name gives nil.
func ReadExpectation(name string) (*Expectation, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // a nil Expectation expects nothing
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, host.MaxConfigBytes+1))
	if err == nil && len(content) > host.MaxConfigBytes {
		err = fmt.Errorf("%s is too large for a kubelet's configuration", name)
	}
	var x *Expectation
	if err == nil {
		x, err = ParseExpectation(name, content)
	}
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	return x, nil
}
