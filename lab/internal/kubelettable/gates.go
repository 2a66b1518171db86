package kubelettable

import (
	"regexp"
	"strings"
)

const gatesHeader = `# The feature gates, as real kubelets list them in --help and, from 1.29, in /metrics.
# docs/dev/kubelet-table.md says how to derive this table again. A version without a row is not known.
#
`

var (
	// --help leaves out the stable and deprecated gates.
	gateInHelp    = regexp.MustCompile(`(\w+)=true\|false \((ALPHA|BETA) - default=(true|false)\)`)
	gateInMetrics = regexp.MustCompile(`kubernetes_feature_enabled\{name="(\w+)",stage="(\w*)"\} (\d)`)
)

const removed = "removed\t-"

// Gates returns the table of feature gates.
func Gates(releases []Release) string {
	listed := make([]map[string]string, len(releases))
	seen := map[string]bool{}
	for i, release := range releases {
		if release.Help == "" {
			continue
		}
		listed[i] = gatesOf(release)
		for name := range listed[i] {
			seen[name] = true
		}
		for name := range seen {
			if listed[i][name] == "" && gateInMetrics.MatchString(release.WithFile) {
				listed[i][name] = removed
			}
		}
	}
	rows := runs{}
	for name := range seen {
		for i, release := range releases {
			if facts := gateIn(listed, i, name); facts != "" {
				rows.add(name, release.Minor, facts)
			}
		}
	}
	return gatesHeader + rows.table("# GATE\tMINORS\tSTAGE\tDEFAULT", releases)
}

func gatesOf(release Release) map[string]string {
	gates := map[string]string{}
	for _, match := range gateInHelp.FindAllStringSubmatch(release.Help, -1) {
		gates[match[1]] = strings.ToLower(match[2]) + "\t" + match[3]
	}
	for _, match := range gateInMetrics.FindAllStringSubmatch(release.WithFile, -1) {
		stage := map[string]string{"": "stable", "ALPHA": "alpha", "BETA": "beta", "DEPRECATED": "deprecated"}[match[2]]
		gates[match[1]] = stage + "\t" + map[string]string{"0": "false", "1": "true"}[match[3]]
	}
	return gates
}

// gateIn bridges the releases without a real kubelet where those on both sides
// agree. Past the newest one, only a removal is certain to last.
func gateIn(listed []map[string]string, at int, name string) string {
	before, after := at, at
	for before > 0 && listed[before] == nil {
		before--
	}
	for after < len(listed)-1 && listed[after] == nil {
		after++
	}
	facts := listed[before][name]
	if listed[after] == nil && facts == removed {
		return removed
	}
	if facts != listed[after][name] {
		return ""
	}
	return facts
}
