//go:build lab

package lab

import (
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
)

var updateManifests = flag.Bool("update-manifests", false, "write deploy/kubernetes from the chart, instead of comparing them")

const (
	chartPath       = "deploy/helm/cgdoctor"
	generatedHeader = "# Generated from " + chartPath + ". Change the chart, and run:\n" +
		"#   go test -tags lab ./lab -run TestManifests -update-manifests\n"
)

// helmMarks matches the lines that are true only of a release that Helm manages.
var helmMarks = regexp.MustCompile(`(?m)\A---\n|^# Source: .*\n|^ +(app.kubernetes.io/managed-by|helm.sh/chart): .*\n|^\n`)

// TestManifests holds deploy/kubernetes equal to the chart with its default values.
func TestManifests(t *testing.T) {
	render := func(args ...string) string {
		args = append([]string{"template", "cgdoctor", artifact.InCheckout(t, chartPath), "--namespace=cgdoctor", "--kubeconfig=" + os.DevNull}, args...)
		return helmMarks.ReplaceAllString(artifact.Run(t, nil, artifact.Helm(t), args...), "")
	}
	path := artifact.InCheckout(t, "deploy/kubernetes/cgdoctor.yaml")
	want := generatedHeader + render()
	if *updateManifests {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("%s differs from the chart (%v): run this test with -update-manifests", path, err)
	}
}
