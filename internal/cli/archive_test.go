package cli_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/bundle/support/supporttest"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func TestSupportArchives(t *testing.T) {
	const mismatch = "critical driver-mismatch"
	for name, test := range map[string]struct {
		kind    string
		changes []string
		verdict report.Verdict
		alarm   string
	}{
		"EKS":                  {kind: "eks", verdict: report.Healthy},
		"EKS with a mismatch":  {"eks", []string{"SystemdCgroup = true", "SystemdCgroup = false"}, report.Critical, mismatch},
		"EKS with swap":        {"eks", []string{"Swap:      0.0 total", "Swap:   2048.0 total"}, report.Warning, "warning swap-blocks-kubelet"},
		"EKS without its dump": {"eks", []string{"containerd-config.txt", "other.txt"}, report.Unknown, ""},
		"EKS whose kubelet refuses its config": {
			"eks", []string{"/usr/bin/kubelet --config", "/usr/bin/less --config", "574Mi", "20Gi"}, report.Critical, "critical reserved-exceeds-capacity",
		},
		"EKS with a protected sysctl changed":               {"eks", []string{"kernel.panic = 10", "kernel.panic = 5"}, report.Warning, "warning config-invalid"},
		"EKS with the defaults that containerd 2.0.4 dumps": {"eks", []string{"1.7.22", "2.0.4", "SystemdCgroup = true", ""}, report.Unknown, ""},
		"AKS with swap, and its settings in a file": {
			"aks", []string{"SwapTotal:             0", "SwapTotal: 1536000", "--max-pods=110", "--v=2"}, report.Unknown, "",
		},
		"MicroK8s under strict confinement": {"microk8s", []string{"sys/snap-list", "sys/other"}, report.Healthy, ""},
		"AKS":                               {kind: "aks", verdict: report.Healthy},
		"AKS with a mismatch": {
			"aks", []string{"SystemdCgroup = true", "SystemdCgroup = false", `"SystemdCgroup": true`, ""}, report.Critical, mismatch,
		},
		"AKS whose log has rotated": {"aks", []string{"Node Config", "other"}, report.Unknown, ""},
		"MicroK8s":                  {kind: "microk8s", verdict: report.Healthy},
		"MicroK8s with a mismatch":  {"microk8s", []string{"--fail-swap-on=false", "--cgroup-driver=systemd"}, report.Critical, mismatch},
		"MicroK8s with swap":        {"microk8s", []string{"Swap:              0", "Swap:           2048"}, report.Unknown, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := supporttest.Files(t, test.kind, test.changes...)
			packed := supporttest.Tar(t, files)
			got := cgdoctor(t, "check", "-o", "json", "--root", packed)
			expectArchiveReport(t, got, test.verdict, test.alarm)
			for _, other := range []string{supporttest.Zip(t, files), supporttest.Folder(t, files)} {
				if again := cgdoctor(t, "check", "-o", "json", "--root", other); again != got {
					t.Errorf("%s gives %v, and not %v", other, again, got)
				}
			}
			for _, command := range []string{"check --verbose", "config -o json", "explain cgroupDriver", "fix", "swap", "tree"} {
				if got := cgdoctor(t, append(strings.Fields(command), "--root", packed)...); strings.Contains(got.stdout+got.stderr, fixtureSecret) {
					t.Errorf("%s shows a secret: %v", command, got)
				}
			}
		})
	}
}

// expectArchiveReport takes the one warning or critical finding that there must be, or "".
func expectArchiveReport(t *testing.T, got outcome, verdict report.Verdict, alarm string) {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil {
		t.Fatal(err, got)
	}
	var alarms []string
	for _, f := range r.Findings {
		if f.Alarming() {
			alarms = append(alarms, string(f.Severity)+" "+string(f.ID))
		}
	}
	namesKind := func(gap report.Gap) bool { return r.Archive != "" && strings.Contains(gap.What, r.Archive) }
	if r.Verdict != verdict || strings.Join(alarms, ",") != alarm || !slices.ContainsFunc(r.Unknown, namesKind) {
		t.Errorf("want %s with %q and the archive's kind, got %s %+v %+v", verdict, alarm, r.Verdict, r.Findings, r.Unknown)
	}
}

func TestDiffOfSupportArchives(t *testing.T) {
	good := supporttest.Tar(t, supporttest.Files(t, "eks"))
	bad := supporttest.Folder(t, supporttest.Files(t, "eks", `"maxPods": 29`, `"maxPods": 110`))
	if got := cgdoctor(t, "diff", good, bad); got.status != 1 || !strings.Contains(got.stdout, "maxPods") {
		t.Errorf("got %v", got)
	}
}

func TestRealSosReport(t *testing.T) {
	archive := filepath.Join(testnode.Testdata(t), "archives", "sos-swapping.tar.xz")
	expectArchiveReport(t, cgdoctor(t, "check", "-o", "json", "--root", archive), report.Warning, "warning pod-swapping")
	if got := cgdoctor(t, "bundle", filepath.Join(t.TempDir(), "node.tar.gz"), "--root", archive); got.status != 2 {
		t.Errorf("a bundle of it gives %v", got)
	}

	content, err := os.ReadFile(archive)
	cut := filepath.Join(t.TempDir(), "cut.tar.xz")
	if err = errors.Join(err, os.WriteFile(cut, content[:len(content)/2], 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := cgdoctor(t, "check", "--root", cut); got.status != 2 || !strings.Contains(got.stderr, "truncated") {
		t.Errorf("half of it gives %v", got)
	}
}

func TestRepackedArchivesGiveTheSameReport(t *testing.T) {
	files := supporttest.Files(t, "aks")
	renamed := func(rename func(string) string, more ...txtar.File) []txtar.File {
		for _, file := range files {
			more = append(more, txtar.File{Name: rename(file.Name), Data: file.Data})
		}
		return more
	}
	wrapped := renamed(func(name string) string { return "ticket/node7/" + name }, txtar.File{Name: "__MACOSX/ticket/node7/collect/crictl_info.json"})
	want := cgdoctor(t, "check", "--root", supporttest.Zip(t, files))
	if !strings.HasPrefix(want.stdout, "HEALTHY   as far as an archive") || strings.Contains(want.stdout, "0 pods") {
		t.Errorf("the text claims more than the archive holds: %v", want)
	}
	for name, root := range map[string]string{
		"read from pipes":        supporttest.ZipAs(t, files, fs.ModeNamedPipe),
		"with backslashes":       supporttest.Zip(t, renamed(func(name string) string { return strings.ReplaceAll(name, "/", `\`) })),
		"in two folders, by Mac": supporttest.Zip(t, wrapped),
		"the same, unpacked":     supporttest.Folder(t, wrapped),
	} {
		if got := cgdoctor(t, "check", "--root", root); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSosReportsWithoutSomeFiles(t *testing.T) {
	for name, test := range map[string]struct {
		changes []string
		verdict report.Verdict
		alarm   string
	}{
		"CRI-O with drop-ins alone": {verdict: report.Healthy},
		"with an empty listing":     {[]string{"root 1 ", "x ", "root 900 ", "x ", "root 1000 ", "x "}, report.Unknown, ""},
		"with a mismatch":           {[]string{"--cgroup-driver=systemd", "--cgroup-driver=cgroupfs"}, report.Critical, "critical driver-mismatch"},
	} {
		t.Run(name, func(t *testing.T) {
			packed := supporttest.Tar(t, supporttest.Files(t, "sos-crio", test.changes...))
			expectArchiveReport(t, cgdoctor(t, "check", "-o", "json", "--root", packed), test.verdict, test.alarm)
		})
	}
}
