//go:build lab

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/doctor"
	"github.com/cgdoctor/cgdoctor/lab/internal/guest"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// As text, the first sorts after the second. The package managers must know better.
const oldVersion, newVersion = "v1.0.0-rc.1", "v1.0.0"

// packageFormat holds a package manager's commands. Each refuses a downgrade.
type packageFormat struct{ suffix, install, remove, purge string }

var (
	debFormat = packageFormat{"deb", "dpkg --refuse-downgrade --install", "dpkg --remove cgdoctor", "dpkg --purge cgdoctor"}
	// On Debian, rpm's database knows of no shell.
	rpmFormat = packageFormat{"rpm", "rpm --nodeps --upgrade", "rpm --erase cgdoctor", "rm -f /etc/default/cgdoctor.rpmsave"}
)

// runMake runs a target for amd64, outside bin/ and dist/, and returns the folder of its results.
func runMake(t *testing.T, target string, variables ...string) string {
	t.Helper()
	dist := t.TempDir()
	args := []string{"-C", artifact.InCheckout(t, "."), target, "ARCHES=amd64", "BIN=" + t.TempDir(), "DIST=" + dist}
	artifact.Run(t, nil, "make", append(args, variables...)...)
	return dist
}

func TestPackages(t *testing.T) {
	built := map[string]string{}
	for i, version := range []string{oldVersion, newVersion} {
		// The newer unit file is dated later, as in a real upgrade.
		built[version] = runMake(t, "packages", "VERSION="+version, fmt.Sprint("SOURCE_DATE_EPOCH=", time.Now().AddDate(0, 0, i-2).Unix()))
	}
	withRPM := artifact.Debian13
	withRPM.Packages = []string{"rpm"}
	for _, c := range []struct {
		distro  artifact.Distro
		formats []packageFormat
	}{
		{artifact.Debian12, []packageFormat{debFormat}},
		{withRPM, []packageFormat{debFormat, rpmFormat}},
	} {
		if !fullMatrix && c.distro.Suite != artifact.Debian12.Suite {
			continue
		}
		t.Run(c.distro.Suite, func(t *testing.T) {
			n := node.Boot(t, node.Spec{Guest: guest.Spec{Distro: c.distro}})
			n.ConfigureContainerd(t, node.Cgroupfs)
			n.ConfigureKubelet(t, node.Kubelet{Driver: node.Systemd})
			// The canary's loaded description changes if, and only if, systemd reloads.
			const canary = "/run/systemd/system/canary.service"
			n.WriteFile(t, canary, "[Unit]\nDescription=untouched\n[Service]\nExecStart=/bin/sleep infinity\n")
			n.Run(t, "systemctl start canary; sed -i s/untouched/reloaded/ "+canary)

			for _, format := range c.formats {
				for version, folder := range built {
					files, _ := filepath.Glob(folder + "/*." + format.suffix)
					if len(files) != 1 {
						t.Fatalf("want one .%s, got %v", format.suffix, files)
					}
					n.CopyIn(t, files[0], "/root/"+version+"."+format.suffix)
				}
				t.Run(format.suffix, func(t *testing.T) { packageTrial{n.Guest, format}.run(t) })
			}
			t.Run("tarball", func(t *testing.T) { packageTrial{Guest: n.Guest}.unpack(t, built[newVersion]) })
			n.Run(t, "systemctl daemon-reload")
			expectEqual(t, "the canary after a real reload", unitProperty(t, n.Guest, "canary", "Description"), "reloaded")
		})
	}
}

func unitProperty(t *testing.T, g *guest.Guest, unit, name string) string {
	t.Helper()
	return g.Run(t, "systemctl show --value -p "+name+" "+unit)
}

type packageTrial struct {
	*guest.Guest
	format packageFormat
}

func (p packageTrial) run(t *testing.T) {
	p.DumpOnFailure(t, "journalctl --no-hostname -n 40")
	since := p.Cursor(t)
	p.install(t, oldVersion)
	p.expectRunning(t, oldVersion)
	expectEqual(t, "the socket's group and mode", p.Run(t, "stat -c '%G %a' "+doctor.Socket), "cgdoctor 660")
	explained := p.WaitFor(t, "journalctl -x --cursor='"+string(since)+"' CGDOCTOR_FINDING=driver-mismatch | grep -A20 Subject:")
	expectMentions(t, "journalctl -x", explained, "Subject: driver-mismatch was raised for node", "Fix: Give both the same driver")

	const flags = `CGDOCTOR_FLAGS="--ignore driver-mismatch --ignore kubelet-not-running --ignore runtime-not-running"` + "\n"
	p.WriteFile(t, "/etc/default/cgdoctor", flags)
	// node-problem-detector's pod mounts the socket's folder, and must not lose it.
	p.Run(t, "mkdir -p /mnt/pod; mount --bind /run/cgdoctor /mnt/pod")
	expectEqual(t, "the publisher", p.state(t, "cgdoctor-publisher"), "disabled inactive")
	oldPublisher := p.enablePublisher(t)
	p.install(t, newVersion)
	expectEqual(t, "an enabled publisher after an upgrade", p.state(t, "cgdoctor-publisher"), "enabled active")
	if unitProperty(t, p.Guest, "cgdoctor-publisher", "MainPID") == oldPublisher {
		t.Error("the upgrade did not restart the publisher")
	}
	p.expectRunning(t, newVersion)
	expectEqual(t, "the operator's flags", p.ReadFile(t, "/etc/default/cgdoctor"), flags)
	expectEqual(t, "the status under those flags",
		p.Run(t, "cgdoctor status --brief --only driver --socket /mnt/pod/cgdoctor.sock; umount /mnt/pod"),
		"the kubelet is not running")

	p.step(t, p.format.remove)
	expectEqual(t, "the daemons left", p.Try(t, "pgrep cgdoctor").Stdout, "")
	if left := p.leftovers(t); !strings.HasPrefix(left, "/etc/default/cgdoctor") || strings.Contains(left, "\n") {
		t.Errorf("removal should leave the operator's flags alone, and left:\n%s", left)
	}

	// A return after removal starts the service. An upgrade leaves a disabled one so.
	p.install(t, oldVersion)
	p.expectRunning(t, oldVersion)
	p.Run(t, "systemctl stop cgdoctor; systemctl --root=/ disable cgdoctor")
	p.install(t, newVersion)
	expectEqual(t, "a disabled service after an upgrade", p.state(t, "cgdoctor"), "disabled inactive")
	expectEqual(t, "a disabled publisher after an upgrade", p.state(t, "cgdoctor-publisher"), "disabled inactive")

	p.step(t, p.format.remove+"; "+p.format.purge)
	expectEqual(t, "what a purge leaves", p.leftovers(t), "")
	expectEqual(t, "the failed units", p.Run(t, "systemctl list-units --failed --no-legend 'cgdoctor*'"), "")
	expectEqual(t, "the catalog's entries", p.Try(t, "journalctl --list-catalog | grep cgdoctor").Stdout, "")
}

// unpack takes the steps that docs/install.md gives for the tarball.
func (p packageTrial) unpack(t *testing.T, folder string) {
	name := "cgdoctor_" + newVersion[1:] + "_linux_amd64.tar.gz"
	p.CopyIn(t, filepath.Join(folder, name), "/root/"+name)
	manual, err := os.ReadFile(artifact.InCheckout(t, "docs/install.md"))
	if err != nil {
		t.Fatal(err)
	}
	steps := regexp.MustCompile("```sh\n(tar [^`]+)").FindSubmatch(manual)
	if steps == nil {
		t.Fatal("docs/install.md has no steps that start with tar")
	}
	p.step(t, "cd /root; "+strings.ReplaceAll(string(steps[1]), "sudo ", ""))
	p.expectRunning(t, newVersion)
}

func (p packageTrial) install(t *testing.T, version string) {
	t.Helper()
	p.step(t, p.format.install+" /root/"+version+"."+p.format.suffix)
}

// step runs the package manager, which must neither reload systemd nor lead anyone to.
func (p packageTrial) step(t *testing.T, script string) {
	t.Helper()
	if output := p.Run(t, "exec 2>&1; "+script); strings.Contains(output, "daemon-reload") {
		t.Errorf("%s advises a reload:\n%s", script, output)
	}
	expectEqual(t, "the canary", unitProperty(t, p.Guest, "canary", "Description"), "untouched")
	expectEqual(t, "another unit's need of a reload", unitProperty(t, p.Guest, "dbus", "NeedDaemonReload"), "no")
}

func (p packageTrial) state(t *testing.T, unit string) string {
	t.Helper()
	return p.Run(t, "echo $(systemctl --root=/ is-enabled "+unit+") $(systemctl is-active "+unit+")")
}

// enablePublisher starts the publisher, which keeps trying an API server that is not there, and returns its PID.
func (p packageTrial) enablePublisher(t *testing.T) string {
	t.Helper()
	p.WriteFile(t, node.NodeKubeconfig, `{"apiVersion": "v1", "kind": "Config", "current-context": "lab",
		"contexts": [{"name": "lab", "context": {"cluster": "lab"}}], "clusters": [{"name": "lab", "cluster": {"server": "https://127.0.0.1:6443"}}]}`)
	p.Run(t, "systemctl --root=/ enable cgdoctor-publisher; systemctl start cgdoctor-publisher")
	return unitProperty(t, p.Guest, "cgdoctor-publisher", "MainPID")
}

func (p packageTrial) expectRunning(t *testing.T, version string) {
	t.Helper()
	expectEqual(t, "the service", p.state(t, "cgdoctor"), "enabled active")
	expectEqual(t, "--version", p.Run(t, "cgdoctor --version"), "cgdoctor version "+version)
	metrics, err := p.Get("unix", doctor.Socket, "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	expectMentions(t, "/metrics", string(metrics), `cgdoctor_build_info{version="`+version+`"}`)
}

func (p packageTrial) leftovers(t *testing.T) string {
	t.Helper()
	return p.Run(t, `find /etc /run /var/lib /usr/bin /usr/lib/sys* /usr/share -xdev -name '*cgdoctor*' ! -path '/var/lib/dpkg/*'`)
}
