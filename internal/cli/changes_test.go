package cli_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/output/api"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// recordOf serves changes as a daemon would, and returns its socket.
func recordOf(t *testing.T, changes ...report.Change) string {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := api.Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/v1/changes", func(w http.ResponseWriter, _ *http.Request) {
		for _, change := range changes {
			_ = json.NewEncoder(w).Encode(change)
		}
	})
	routes.HandleFunc("/v1/report", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(report.Report{WatchedSince: rewritten.Time.Add(-time.Hour)})
	})
	go func() { _ = api.Serve(t.Context(), listener, routes) }()
	return socket
}

var rewritten = report.Change{
	Time: time.Date(2026, 3, 2, 8, 14, 2, 0, time.Local), Kind: report.FileChange, Action: report.Written,
	Path: "/etc/containerd/config.toml", Raised: []report.FindingID{"driver-mismatch"},
	Settings: []report.SettingChange{{Key: "plugins.cri.runc.options.SystemdCgroup", Old: "true"}, {Key: "oom_score", New: "1"}},
	Actors:   []report.Actor{{PID: 2211, Comm: "s\x1b[2Jed", Script: "/opt/gpu-prep.sh", Unit: "gpu-prep.service"}},
}

func TestChangesSaysWhatWhoAndWhatCameOfIt(t *testing.T) {
	const want = `2026-03-02 08:14:02  /etc/containerd/config.toml written
                     plugins.cri.runc.options.SystemdCgroup: true -> not set
                     oom_score: not set -> 1
                     by s\x1b[2Jed (pid 2211), from /opt/gpu-prep.sh, in
                     gpu-prep.service
                     raised driver-mismatch
`
	got := cgdoctor(t, "changes", "--socket", recordOf(t, rewritten))
	if got.stdout != want || got.status != 0 || !strings.Contains(got.stderr, "begins at 2026-03-02 07:14:02") {
		t.Errorf("got %+v", got)
	}
}

func TestExplainAndFixUseTheDaemonsRecord(t *testing.T) {
	run := onNode(t, testnode.Named(t, "kubeadm", "remove /etc/containerd/config.toml\nstop containerd"))
	flag := report.Change{Kind: report.FileChange, Path: "/etc/default/kubelet", Settings: []report.SettingChange{{Key: "--max-pods", New: "7"}}}
	key := report.Change{Kind: report.FileChange, Path: "/k.yaml", Settings: []report.SettingChange{{Key: "maxPods", New: "8"}}}
	socket := recordOf(t, rewritten, flag, key)
	if got := run("explain", "maxPods", "--socket", socket).stdout; !strings.Contains(got, "not set -> 7") || !strings.Contains(got, "not set -> 8") {
		t.Errorf("explain maxPods gives:\n%s", got)
	}
	if got := run("explain", "cgroupDriver", "--socket", socket).stdout; !strings.Contains(got, "gpu-prep.service") || strings.Contains(got, "oom_score") {
		t.Errorf("explain cgroupDriver gives:\n%s", got)
	}
	if got := run("explain", "failSwapOn", "--socket", socket).stdout; strings.Contains(got, "gpu-prep") {
		t.Errorf("explain failSwapOn gives:\n%s", got)
	}
	const step = "gpu-prep.service (/opt/gpu-prep.sh) rewrites /etc/containerd/config.toml: change it there"
	if got := run("fix", "--socket", socket).stderr; !mentions(got, step) {
		t.Errorf("fix gives:\n%s", got)
	}
}
