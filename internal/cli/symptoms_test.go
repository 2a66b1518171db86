package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/explain"
)

func TestExplainLeadsFromASymptomToItsFindings(t *testing.T) {
	for query, likeliest := range map[string]report.FindingID{
		"oom": report.LimitHit, "OOMKilled": report.LimitHit, "137": report.LimitHit, "exit code 137": report.LimitHit,
		"Evicted": report.MemoryExhausted, "swap on is not supported": report.SwapBlocksKubelet,
		`"command failed" err="failed to run Kubelet: Running with swap on is not` + "\n  supported, please disable swap!": report.SwapBlocksKubelet,
		`runc create failed: expected cgroupsPath to be of format \"slice:prefix:name\" for systemd cgroups`:               report.DriverMismatch,
		`validate service connection: rpc error: code = Unimplemented desc = unknown service runtime.v1.RuntimeService`:    report.CRIDisabled,
		`failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1`:      report.CgroupV1Refused,
		`Memory cgroup out of memory: Killed process 4711 (java)`:                                                          report.LimitHit,
		`Out of memory: Killed process 4711 (java)`:                                                                        report.MemoryExhausted,
	} {
		for _, words := range [][]string{{query}, strings.Fields(query)} { // with and without quotes
			got := cgdoctor(t, append([]string{"explain", "-o", "json", "--root", t.TempDir()}, words...)...)
			var diagnosis report.Diagnosis
			if err := json.Unmarshal([]byte(got.stdout), &diagnosis); err != nil || got.status != 0 || diagnosis.Findings[0].ID != likeliest {
				t.Errorf("%q: want %s first, got %+v", words, likeliest, got)
			}
		}
	}
}

func TestEverySymptomLeadsToFindingsThatExist(t *testing.T) {
	for _, symptom := range explain.Symptoms {
		for _, query := range append(symptom.Texts, symptom.Words...) {
			got := cgdoctor(t, "explain", "--root", t.TempDir(), query)
			for _, id := range symptom.Findings {
				if !strings.Contains(got.stdout, "\n"+string(id)+"\n") || strings.Contains(got.stdout, "cgdoctor why") != symptom.IsKill {
					t.Errorf("%q should lead to %s, and to why only for a kill: %+v", query, id, got)
				}
			}
		}
	}
}
