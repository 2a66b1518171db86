package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func TestANodeNeverDiffersFromItsOwnConfig(t *testing.T) {
	for name, config := range map[string]string{
		"kubeadm":                          "/var/lib/kubelet/config.yaml",
		"kubelet-with-many-right-settings": "/var/lib/kubelet/config.yaml",
		"saved-on-windows":                 "/var/lib/kubelet/config.yaml",
		"eks-al2023":                       "/etc/kubernetes/kubelet/config.json",
		"openshift":                        "/etc/kubernetes/kubelet.conf",
		"gke":                              "/home/kubernetes/kubelet-config.yaml",
		"runtime-decides":                  "/var/lib/kubelet/config.yaml",
	} {
		n := testnode.Named(t, name)
		root := n.Root(t)
		if _, err := os.Stat(filepath.Join(root, config)); err != nil {
			t.Fatal(err)
		}
		for _, f := range checkedReport(t, root, slices.Concat(n.Flags(), []string{"--expect", filepath.Join(root, config)})).Findings {
			if f.ID == report.SettingDiffers {
				t.Errorf("%s: %s %v", name, f.Summary, f.Evidence)
			}
		}
	}
}
