package publisher

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadInputIsNamed(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	directory := t.TempDir()
	file := func(name, content string) string {
		path := filepath.Join(directory, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return "--node=a --kubeconfig=" + path
	}
	for args, want := range map[string]string{
		"--node=a":                               "not running in a pod: give --kubeconfig",
		"--node=a/b":                             `"a/b" is not a node name`,
		"--node=a --kubeconfig=/absent":          "--kubeconfig: stat /absent: no such file",
		file("empty", ""):                        "empty has no current context with a cluster",
		file("damaged", "clusters: 7"):           "--kubeconfig: error loading config file",
		"remove-conditions --node=a --all-nodes": "give --node or --all-nodes, not both",
		"publish":                                `unknown command "publish"`,
	} {
		var stderr strings.Builder
		if status := Main(t.Context(), strings.Fields(args), io.Discard, &stderr); status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit status %d and %q, want 2 and %q", args, status, &stderr, want)
		}
	}
}
