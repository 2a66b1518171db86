package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// unpack extracts a bundle with tar, and then runs a script in its directory.
func unpack(t *testing.T, bundle, script string) string {
	t.Helper()
	directory := t.TempDir()
	command := exec.CommandContext(t.Context(), "sh", "-ec", `tar -xzf "$0"; `+script, bundle)
	command.Dir = directory
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return directory
}

func TestAnUnpackedBundleGivesTheSameReport(t *testing.T) {
	bundles, _ := filepath.Glob(filepath.Join(testnode.Testdata(t), "*", "*.tar.gz"))
	isSupportArchive := func(file string) bool { return filepath.Base(filepath.Dir(file)) == "archives" }
	bundles = slices.DeleteFunc(bundles, isSupportArchive)
	if len(bundles) == 0 {
		t.Fatal("found no bundles of earlier releases")
	}
	today := kubeadmBundle(t, "unreadable /var/lib/kubelet/config.yaml")
	expectSame := func(bundle, script string) {
		want := cgdoctor(t, "check", "-o", "json", "--root", bundle)
		if got := cgdoctor(t, "check", "-o", "json", "--root", unpack(t, bundle, script)); got != want {
			t.Errorf("%s after %q gives\n%v\nand packed\n%v", bundle, script, got, want)
		}
	}
	for _, bundle := range append(bundles, today) {
		expectSame(bundle, `cp "$0" .; touch etc/.DS_Store; mkfifo pipe`)
	}
	expectSame(today, "find . -type f -exec touch -d 2001-01-01 {} +")
}

func TestAnAlteredBundleIsRefused(t *testing.T) {
	const config = "var/lib/kubelet/config.yaml"
	released := filepath.Join(testnode.Testdata(t), "released", "healthy.tar.gz")
	for _, bundle := range []string{kubeadmBundle(t), released} {
		for script, want := range map[string]string{
			"echo 'maxPods: 5' >>" + config:                                  `config.yaml" was changed`,
			"rm " + config:                                                   `config.yaml" was removed`,
			"ln -sf ../../../../outside " + config:                           `config.yaml" was changed`,
			"rm " + config + "; mkfifo " + config:                            "not a plain file",
			"mv var moved; ln -s moved var":                                  `"var`,
			"echo '{' >cgdoctor-bundle.json":                                 "is damaged",
			"rm cgdoctor-bundle.json; mkfifo cgdoctor-bundle.json":           "not a plain file",
			`echo '{"format":1,"paths":{"/../a":{}}}' >cgdoctor-bundle.json`: "points outside",
		} {
			if got := cgdoctor(t, "check", "--root", unpack(t, bundle, script)); got.status != 2 || !strings.Contains(got.stderr, want) {
				t.Errorf("%s after %q gives %+v, want %q", bundle, script, got, want)
			}
		}
	}
}

func TestABundleHoldsNoArgumentOfADotNetApplication(t *testing.T) {
	const pod = "pod shop/billing memory-limit=256Mi env=DOTNET_VERSION=3.1.32 runs=/usr/share/dotnet/dotnet "
	for _, args := range []string{"runs=--login=" + fixtureSecret + ".dll", "runs=App.exe runs=" + fixtureSecret + ".dll"} {
		if _, err := os.Stat(kubeadmBundle(t, pod+args)); err != nil { // making it looks for the secret
			t.Error(err)
		}
	}
}
