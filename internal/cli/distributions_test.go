package cli_test

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// Without kubelet.conf.d, k3s and RKE2 pass flags that replace the kubelet's default thresholds.
func TestThresholdsOfRancherAreItsOwn(t *testing.T) {
	for _, name := range []string{"k3s", "rke2-stopped"} {
		settings := configOf(t, onNode(t, testnode.Named(t, name))("config", "--all", "-o", "json").stdout)
		if settings["evictionHard.nodefs.available"] != "5%" || settings["evictionHard.memory.available"] != "" {
			t.Errorf("%s: got %v", name, settings)
		}
	}
}

func TestAnUnknownSystemdIsCheckedByAStep(t *testing.T) {
	n := testnode.Named(t, "cgroup-v1", "-- /etc/default/grub --\nGRUB_CMDLINE_LINUX=\"systemd.unified_cgroup_hierarchy=0\"\n")
	if got := onNode(t, n)("fix", "--to", "cgroup=v2"); !strings.Contains(got.stderr, "systemctl --version") {
		t.Errorf("got %v", got)
	}
}
