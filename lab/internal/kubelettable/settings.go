package kubelettable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// Release is what is known of one minor version.
type Release struct {
	Minor int
	Keys  map[string]Key
	// The rest is empty without a real kubelet: its --help, and the output of
	// command configz for a start with an all but empty file, and with none.
	Help, WithFile, WithoutFile string
}

const settingsHeader = `# The kubelet's settings. docs/dev/kubelet-table.md says how to derive this table again.
#
# FLAG and SHOWN are decided by a person, and kept when the table is derived again. SHOWN is "yes", "no" for a value
# that could be a secret, or "node" for one that is shown and differs from node to node.
# A TYPE with "*" keeps a zero that a file gives it. DEFAULT is JSON, or "?" where it is not known, and the last column
# is the default without --config, where that is another.
#
`

// unknown marks a default that nothing shows.
const unknown = "?"

// notServed are the defaults that /configz cannot show, because they would keep
// it from being served, or because the kubelet fills the key in as it starts.
var notServed = map[string]string{
	"authentication.anonymous.enabled": "false",
	"authentication.webhook.enabled":   "true",
	"authorization.mode":               `"Webhook"`,
}

var filledIn = []string{"tlsCertFile", "tlsPrivateKeyFile"}

// Settings returns the table of settings. It takes each key's flag, and whether
// it may be shown, from the previous table. A new key is not shown.
func Settings(t testing.TB, releases []Release, previous string) string {
	t.Helper()
	decided := map[string]string{}
	for line := range strings.Lines(previous) {
		if columns := strings.Fields(line); len(columns) >= 3 && columns[0] != "#" {
			decided[columns[0]] = columns[1] + "\t" + columns[2]
		}
	}
	rows := runs{}
	for i, release := range releases {
		for key, published := range release.Keys {
			withFile := defaultOf(t, releases, i, key, func(r Release) string { return r.WithFile })
			withoutFile := defaultOf(t, releases, i, key, func(r Release) string { return r.WithoutFile })
			facts := published.Type + "\t" + cmp.Or(notServed[key], withFile)
			if withoutFile != cmp.Or(notServed[key], withFile) {
				facts += "\t" + withoutFile
			}
			rows.add(key+"\t"+cmp.Or(decided[key], "-\tno"), release.Minor, facts)
		}
		for _, match := range configFlag.FindAllStringSubmatch(release.Help, -1) {
			// An experimental flag may live on as a second name.
			if !slices.Contains(strings.Fields(previous), strings.TrimPrefix(match[1], "experimental-")) &&
				!slices.Contains(strings.Fields(previous), match[1]) {
				t.Errorf("1.%d has the flag --%s: write it in the row of its key", release.Minor, match[1])
			}
		}
	}
	return settingsHeader + rows.table("# KEY\tFLAG\tSHOWN\tMINORS\tTYPE\tDEFAULT", releases)
}

var configFlag = regexp.MustCompile(`(?m)^ +--([a-z-]+) .*should be set via the config file`)

// defaultOf asks the release's own kubelet. Without one it takes the word of the
// nearest on each side whose types document the same default, and else the types'.
func defaultOf(t testing.TB, releases []Release, at int, key string, served func(Release) string) string {
	published := releases[at].Keys[key]
	var found []string
	for _, step := range []int{-1, 1} {
		i := at
		for i >= 0 && i < len(releases) && releases[i].Help == "" {
			i += step
		}
		if i < 0 || i == len(releases) {
			continue
		}
		if theirs, has := releases[i].Keys[key]; has && theirs.Documented == published.Documented {
			found = append(found, servedValue(t, served(releases[i]), key, theirs.Type))
		}
	}
	switch len(slices.Compact(found)) {
	case 0:
		return documentedValue(published)
	case 1:
		return found[0]
	}
	return unknown
}

func servedValue(t testing.TB, served, key, spelled string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(served))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %q", err, served)
	}
	for name := range strings.SplitSeq("kubeletconfig."+key, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	if nanoseconds, isNumber := value.(json.Number); isNumber && strings.HasSuffix(spelled, "nanoseconds") {
		count, _ := nanoseconds.Int64()
		value = time.Duration(count).String()
	}
	if value == nil || slices.Contains(filledIn, key) {
		return zeroOf(spelled)
	}
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}

func documentedValue(key Key) string {
	text := key.Documented
	switch base := strings.TrimPrefix(key.Type, "*"); {
	case text == "" || text == "nil":
		return zeroOf(key.Type)
	case base == "string":
		return fmt.Sprintf("%q", text)
	case base == "duration":
		if duration, err := time.ParseDuration(text); err == nil {
			return fmt.Sprintf("%q", duration)
		}
	case json.Valid([]byte(text)):
		return text
	}
	return unknown
}

func zeroOf(spelled string) string {
	switch {
	case spelled == "bool":
		return "false"
	case spelled == "string":
		return `""`
	case strings.Contains(spelled, "int") && !strings.ContainsAny(spelled, "*["):
		return "0"
	}
	return "null"
}

// runs joins the versions in which a subject's facts stay the same.
type runs map[string][]run

type run struct {
	first, last int
	facts       string
}

// add takes the versions in order.
func (r runs) add(subject string, minor int, facts string) {
	if all := r[subject]; len(all) > 0 && all[len(all)-1].last == minor-1 && all[len(all)-1].facts == facts {
		all[len(all)-1].last = minor
		return
	}
	r[subject] = append(r[subject], run{minor, minor, facts})
}

// table leaves open the span that reaches the newest release.
func (r runs) table(heading string, releases []Release) string {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	_, _ = fmt.Fprintln(columns, heading)
	for _, subject := range slices.Sorted(maps.Keys(r)) {
		for _, one := range r[subject] {
			span := fmt.Sprintf("%d-%d", one.first, one.last)
			if one.last == releases[len(releases)-1].Minor {
				span = fmt.Sprintf("%d-", one.first)
			}
			_, _ = fmt.Fprintf(columns, "%s\t%s\t%s\n", subject, span, one.facts)
		}
	}
	_ = columns.Flush() // into memory
	return text.String()
}
