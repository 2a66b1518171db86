package cli_test

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func kubeadmBundle(t *testing.T, amendments ...string) string {
	n := testnode.Named(t, "kubeadm", amendments...)
	return bundleOf(t, n.Root(t), n.Flags()...)
}

func kubeletSets(line string) string {
	return "-- /var/lib/kubelet/config.yaml append --\n" + line + "\n"
}

// rowsOf returns each difference as "KEY VALUES" or "KEY next VALUES".
func rowsOf(t *testing.T, status int, args ...string) []string {
	t.Helper()
	got := cgdoctor(t, append([]string{"diff", "-o", "json"}, args...)...)
	var c report.Comparison
	if err := json.Unmarshal([]byte(got.stdout), &c); err != nil || got.status != status || got.stderr != "" {
		t.Fatalf("got %+v, want status %d", got, status)
	}
	var rows []string
	for _, d := range c.Differences {
		values, _ := json.Marshal(d.Values)
		rows = append(rows, strings.TrimSpace(d.Key+" "+d.When)+" "+string(values))
	}
	return rows
}

func TestDiffOfTwoNodes(t *testing.T) {
	good := kubeadmBundle(t)
	for amendment, want := range map[string][]string{
		"pod shop/another\n-- /proc/sys/kernel/hostname --\nnode2\n": nil,
		kubeletSets("failSwapOn: false"):                             {`kubelet.failSwapOn ["true","false"]`},
		"versions 1.29.4 1.7.25":                                     {`runtime.version ["1.7.24","1.7.25"]`},
		"-- /etc/fstab --\n/swap none swap sw 0 0\n":                 {`finding.swap-returns-at-boot ["none","warning"]`},
	} {
		if got := rowsOf(t, len(want), good, kubeadmBundle(t, amendment)); !slices.Equal(got, want) {
			t.Errorf("with %q, got %q, want %q", amendment, got, want)
		}
	}
	for amendment, want := range map[string]string{
		"host cgroup=v1": `cgroup.mode ["v2","v1"]`,
		"unreadable /var/lib/kubelet/config.yaml":                               `kubelet.failSwapOn ["true",null]`,
		"-- /var/lib/kubelet/config.yaml append edited --\nfailSwapOn: false\n": `kubelet.failSwapOn next ["true","false"]`,
		"pod shop/another": `node.pods ["3","4"]`,
	} {
		if got := rowsOf(t, 1, "--all", good, kubeadmBundle(t, amendment)); !slices.Contains(got, want) {
			t.Errorf("with %q, got %q, want %s among them", amendment, got, want)
		}
	}
}

func TestUnreadNodesAreNotAlike(t *testing.T) {
	for _, config := range []string{"/var/lib/kubelet/config.yaml", "/etc/containerd/config.toml"} {
		unread := kubeadmBundle(t, "unreadable "+config)
		got := cgdoctor(t, "diff", unread, unread)
		if got.status != 2 || !strings.HasPrefix(got.stdout, "UNKNOWN") || !strings.Contains(got.stdout, config) {
			t.Errorf("without %s, got %+v", config, got)
		}
	}
}

func TestDiffLeadsWithOutliersAndSurvivesABadNode(t *testing.T) {
	good, odd := kubeadmBundle(t), kubeadmBundle(t, kubeletSets("failSwapOn: false"))
	mismatched, empty := testnode.Named(t, "missing-version-line"), t.TempDir()
	broken := bundleOf(t, mismatched.Root(t), mismatched.Flags()...)
	got := cgdoctor(t, slices.Concat([]string{"diff", odd, "/no/such.tgz"}, slices.Repeat([]string{good}, 8),
		[]string{broken, odd, empty})...)
	if got.status != 2 || got.stderr != "" {
		t.Errorf("got %+v", got)
	}
	names := strings.NewReplacer(good, "good.tgz", odd, "odd.tgz", broken, "broken.tgz", empty, "empty")
	rest := strings.Join(strings.Fields(names.Replace(got.stdout)), " ")
	for _, want := range []string{
		"DIFFERENT 11 nodes fall into 3 groups", "UNREADABLE", "(on /no/such.tgz)", "UNREADABLE no kubelet", "(on empty)",
		"1 node broken.tgz", "finding.driver-mismatch critical none", "runtime.cgroupDriver cgroupfs systemd",
		"2 nodes odd.tgz, odd.tgz", "kubelet.failSwapOn false true", "8 nodes good.tgz", "and 2 more",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", want, got.stdout)
		}
	}
}

// BenchmarkDiff shows, within one run, that the cost grows in step with the number of nodes.
func BenchmarkDiff(b *testing.B) {
	bundle := filepath.Join(testnode.Testdata(b), "released/healthy.tar.gz")
	for _, nodes := range []int{30, 300} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			args := append([]string{"diff"}, slices.Repeat([]string{bundle}, nodes)...)
			for b.Loop() {
				if status := cli.Run(b.Context(), args, io.Discard, io.Discard); status != 0 {
					b.Fatalf("diff exits with %d", status)
				}
			}
		})
	}
}
