package plugin

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/cli"
	"github.com/cgdoctor/cgdoctor/internal/cluster/plugin/kubelettest"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

const soundNode, brokenNode = "kubeadm", "missing-version-line"

// addTestNode adds a node whose pod runs the real cgdoctor on a node of testdata.
func (m *mockCluster) addTestNode(t *testing.T, name, testNode string) *mockPod {
	t.Helper()
	n := testnode.Named(t, testNode)
	root := n.Root(t)
	_, pod := m.addNode(name, nil)
	pod.exec = func(command []string) kubelettest.Program {
		return func(stdin io.Reader, stdout, stderr io.Writer) int {
			args := slices.Concat(command[1:], n.Flags(), []string{"--root", root})
			if i := slices.Index(args, "--expect=/dev/stdin"); i >= 0 {
				content, _ := io.ReadAll(stdin)
				file := filepath.Join(t.TempDir(), "stdin")
				if err := os.WriteFile(file, content, 0o600); err != nil {
					t.Error(err)
				}
				args[i] = "--expect=" + file
			}
			return cli.Run(t.Context(), args, stdout, stderr)
		}
	}
	return pod
}

func cgdoctor(t *testing.T, args ...string) result {
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), args, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func TestCheckRunsOnEveryNode(t *testing.T) {
	m := new(mockCluster)
	m.addTestNode(t, "a", soundNode)
	m.run(t, "check").expect(t, 0, "1 node: 1 healthy")
	m.run(t, "check", "--upgrade-to", "kubelet=1.35", "--upgrade-to", "containerd=2.1").expect(t, 0, "kubelet=1.35", "containerd=2.1")
	m.run(t, "check", "--upgrade-to", "kernel").expect(t, 2, "0 healthy", "--upgrade-to:")

	expected := filepath.Join(t.TempDir(), "kubelet.yaml")
	must(t, os.WriteFile(expected, []byte("maxPods: 58\n"), 0o600))
	m.run(t, "check", "--expect", expected).expect(t, 1, "setting-differs", "maxPods", "58")
	m.run(t, "check", "--expect", expected, "--ignore", "setting-differs").expect(t, 0)

	m.addTestNode(t, "b", brokenNode)
	m.addNode("c", healthy)
	m.run(t, "check").expect(t, 1, "3 nodes: 1 healthy, 1 critical, 1 without an answer", "driver-mismatch", "c (forbidden)")
}

func TestEvidenceNamesTheLocalFile(t *testing.T) {
	const text = `{"schemaVersion": 1, "findings": [{"evidence": ["expected: 58: /dev/stdin:1"]}]}`
	got, err := decodeReport(withLocalName([]byte(text), `C:\nodes\kubelet.yaml`))
	if err != nil || got.Findings[0].Evidence[0] != `expected: 58: C:\nodes\kubelet.yaml:1` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestACommandThatIsKilledGivesNoVerdict(t *testing.T) {
	for written, want := range map[string]string{"": "exited with status 137", `{"schemaVersion": 1, "verdict": "healthy"`: "cannot be read"} {
		m := new(mockCluster)
		for _, name := range []string{"a", "b"} {
			_, pod := m.addNode(name, nil)
			pod.exec = func([]string) kubelettest.Program {
				return func(_ io.Reader, stdout, _ io.Writer) int {
					_, _ = io.WriteString(stdout, written)
					return 137
				}
			}
		}
		m.run(t, "check").expect(t, 2, want)
		m.run(t, "diff").expect(t, 2, want)
	}
}

func TestDiffIsThatOfCgdoctor(t *testing.T) {
	m := new(mockCluster)
	m.addTestNode(t, "a", soundNode)
	m.addTestNode(t, "b", soundNode)
	m.run(t, "diff").expect(t, 0, "ALIKE")

	m.addTestNode(t, "odd", brokenNode)
	got := decode[report.ClusterComparison](t, m.run(t, "diff", "-o", "json"))
	bundles := t.TempDir()
	for _, name := range got.Nodes {
		m.run(t, "bundle", name, filepath.Join(bundles, name)).expect(t, 0)
	}
	want := decode[report.Comparison](t, cgdoctor(t, "diff", "-o", "json", bundles+"/a", bundles+"/b", bundles+"/odd"))
	if !reflect.DeepEqual(got.Differences, want.Differences) || !reflect.DeepEqual(got.Groups, [][]int{{2}, {0, 1}}) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	m.addNode("silent", nil)
	m.run(t, "diff").expect(t, 2, "1 node odd", "No answer from silent reason forbidden")
}

func TestBundleIsSavedWholeAndOnce(t *testing.T) {
	m := new(mockCluster)
	m.addTestNode(t, "a", brokenNode)
	file := filepath.Join(t.TempDir(), "a.tar.gz")
	t.Chdir(filepath.Dir(file))
	m.run(t, "bundle", "a").expect(t, 0, "Wrote a.tar.gz", "critical")
	cgdoctor(t, "check", "--root", file).expect(t, 1, "driver-mismatch")

	must(t, os.WriteFile(file, []byte("mine"), 0o600))
	m.run(t, "bundle", "a").expect(t, 2, "exists already")
	if err := writeNew(file, nil); err == nil {
		t.Error("a file that appeared meanwhile is overwritten")
	}
	if content, _ := os.ReadFile(file); string(content) != "mine" {
		t.Errorf("the file now has %d bytes", len(content))
	}
}

func TestABundleThatIsCutShortLeavesNoFile(t *testing.T) {
	m := new(mockCluster)
	pod := m.addTestNode(t, "a", brokenNode)
	whole := pod.exec
	pod.exec = func(command []string) kubelettest.Program {
		return func(stdin io.Reader, stdout, stderr io.Writer) int {
			var bundle bytes.Buffer
			status := whole(command)(stdin, &bundle, stderr)
			_, _ = stdout.Write(bundle.Next(100))
			return status
		}
	}
	dir := t.TempDir()
	m.run(t, "bundle", "a", dir+"/a.tar.gz").expect(t, 2, "cut short after 100 bytes")
	m.run(t, "bundle", "b", dir+"/b.tar.gz").expect(t, 2, "no bundle from b: the cluster has no such node")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
