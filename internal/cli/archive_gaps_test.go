package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/bundle/support/supporttest"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func expectFileOf(t *testing.T, settings string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "expected.yaml")
	if err := os.WriteFile(name, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestSettingsThatAKSLeavesOutAreNoDefaults(t *testing.T) {
	root := supporttest.Zip(t, supporttest.Files(t, "aks", "--max-pods=110", "--v=2"))
	if got := configOf(t, cgdoctor(t, "config", "--all", "-o", "json", "--root", root).stdout)["failSwapOn"]; got != "unknown" {
		t.Errorf("config gives failSwapOn as %q", got)
	}
	if got := cgdoctor(t, "explain", "failSwapOn", "--root", root); !strings.Contains(got.stdout, "kubeletconfig.json") {
		t.Errorf("explain does not name the missing file: %v", got)
	}
	got := cgdoctor(t, "check", "-o", "json", "--expect", expectFileOf(t, "failSwapOn: false\n"), "--root", root)
	expectArchiveReport(t, got, report.Unknown, "")
}

func TestNoFixNamesTheUnitThatAKSLeavesOut(t *testing.T) {
	root := supporttest.Zip(t, supporttest.Files(t, "aks"))
	got := cgdoctor(t, "check", "-o", "json", "--expect", expectFileOf(t, "failSwapOn: false\n"), "--root", root)
	expectArchiveReport(t, got, report.Warning, "warning setting-differs")
	if !strings.Contains(got.stdout, "--fail-swap-on=false") || strings.Contains(got.stdout, "/kubelet.service") {
		t.Errorf("got %v", got)
	}
}

func TestArchiveOfAStoppedKubeletGivesTheCause(t *testing.T) {
	const log = `Nov 04 08:00:01 n kubelet[9]: E1104 08:00:01.0 9 reflector.go:150] "An everyday error"
Nov 04 08:00:02 n kubelet[9]: E1104 08:00:02.0 9 kubelet.go:1566] "Failed to start ContainerManager" err="no root container"
Nov 04 08:00:02 n systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE
`
	const (
		kubelite    = "/snap/microk8s/7394/kubelite"
		microK8sLog = "inspection-report/snap.microk8s.daemon-kubelite/journal.log"
	)
	for name, test := range map[string]struct {
		files   []txtar.File
		logName string
	}{
		"EKS":      {supporttest.Files(t, "eks", "/usr/bin/kubelet --config", "/usr/bin/less --config"), "kubelet/kubelet.log"},
		"MicroK8s": {supporttest.Files(t, "microk8s", kubelite, "/usr/bin/less"), microK8sLog},
		"sos": {
			supporttest.Files(t, "sos-crio", "/usr/bin/kubelet --cgroup", "/usr/bin/less --cgroup"),
			"sosreport/sos_commands/kubernetes/journalctl_--no-pager_--unit_kubelet",
		},
	} {
		root := supporttest.Tar(t, append(test.files, txtar.File{Name: test.logName, Data: []byte(log)}))
		got := cgdoctor(t, "check", "-o", "json", "--root", root)
		expectArchiveReport(t, got, report.Warning, "warning kubelet-not-running")
		if !strings.Contains(got.stdout, "no root container") || strings.Contains(got.stdout, "everyday") {
			t.Errorf("%s: the last error is not given: %v", name, got)
		}
	}
	refused := supporttest.Files(t, "microk8s", kubelite, "/usr/bin/less", "--fail-swap-on=false", "--fail-swap-on=no")
	expectArchiveReport(t, cgdoctor(t, "check", "-o", "json", "--root", supporttest.Tar(t, refused)), report.Critical, "critical config-invalid")
}

func TestSosPluginsDecideWhatIsAbsent(t *testing.T) {
	withDocker := func(pkg string) []string {
		return []string{
			"cri-o-1.30.3", pkg + "-27.3.1", "/usr/bin/crio", "/usr/bin/dockerd\nroot 950 0.5 0.7 1 1 ? Ssl 08:00 0:18 /usr/bin/cri-dockerd",
			"/var/run/crio/crio.sock", "/var/run/cri-dockerd.sock", "etc/crio/crio.conf.d/10-crio.conf", "etc/other",
		}
	}
	for name, test := range map[string]struct {
		changes []string
		verdict report.Verdict
	}{
		"docker-ce has no daemon.json": {withDocker("docker-ce"), report.Healthy},
		"moby-engine may have one":     {withDocker("moby-engine"), report.Unknown},
		"swap is on, and pods are missing": {[]string{
			"Used Priority", "Used Priority\n/swap file 1024 0 -2", "--cgroup-driver=systemd", "--cgroup-driver=systemd --fail-swap-on=false",
			"sys/fs/cgroup/cgroup.controllers", "other",
		}, report.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			root := supporttest.Tar(t, supporttest.Files(t, "sos-crio", test.changes...))
			expectArchiveReport(t, cgdoctor(t, "check", "-o", "json", "--root", root), test.verdict, "")
		})
	}
}

// TestArchivesFromTheLab reads what the real sos, "sos clean" and the EKS collector's commands have written.
func TestArchivesFromTheLab(t *testing.T) {
	const mismatch = "critical driver-mismatch"
	for name, test := range map[string]struct {
		verdict     report.Verdict
		alarm, says string
	}{
		"sos-cleaned-healthy.tar.xz":    {report.Healthy, "", "sos clean"},
		"sos-cleaned-mismatched.tar.xz": {report.Critical, mismatch, "/etc/containerd/config.toml:10"},
		"eks-healthy.tar.gz":            {report.Healthy, "", `"2.2.10"`},
		"eks-mismatched.tar.gz":         {report.Critical, mismatch, `"1.7.24"`},
		"eks-down.tar.gz":               {report.Critical, "critical reserved-exceeds-capacity", "invalid Node Allocatable configuration"},
	} {
		t.Run(name, func(t *testing.T) {
			got := cgdoctor(t, "check", "-o", "json", "--root", filepath.Join(testnode.Testdata(t), "archives", name))
			expectArchiveReport(t, got, test.verdict, test.alarm)
			if !strings.Contains(got.stdout, test.says) {
				t.Errorf("%s is not in %s", test.says, got.stdout)
			}
		})
	}
}

func TestACleanedReportKeepsItsTime(t *testing.T) {
	r := reportOf(t, "--root", filepath.Join(testnode.Testdata(t), "archives", "sos-cleaned-healthy.tar.xz"))
	if made := time.Date(2026, 12, 31, 20, 51, 50, 0, time.UTC); !r.Time.Equal(made) {
		t.Errorf("got %v, want %v", r.Time, made)
	}
}
