package cli_test

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

func TestBadUsageIsNoVerdict(t *testing.T) {
	run := onNode(t, testnode.Named(t, "kubeadm"))
	for command, cause := range map[string]string{
		"check extra":                      "--root extra",
		"check --loud":                     "--loud",
		"check node.tgz":                   "\n  cgdoctor check --root node.tgz\n",
		"fix node.tgz":                     "cgdoctor fix --root",
		"check --root /host":               "--root is already",
		"check --brief -o json":            "does not go with",
		"check --brief --verbose":          "does not go with",
		"check --fail-on info":             "warning, critical",
		"check --ignore pod-swaping":       "did you mean pod-swapping?",
		"explain failswapOm":               "did you mean failSwapOn?",
		"explain mismatch":                 "did you mean driver-mismatch or driver-mismatch-on-restart?",
		"explain xy":                       "lists them",
		"check -o yaml":                    "text, json",
		"check --kubelet-version latest":   `"latest" is not a version`,
		"check --ignore driver-mismach":    `no finding "driver-mismach"`,
		"check --ignore pod-swapping:[":    "not a valid glob",
		"check --ignore pod-swapping:":     "not a valid glob",
		"check --upgrade-to=":              "needs a value",
		"check --kubelet-version=":         "needs a value",
		"check --upgrade-to 1.35":          "none of kubelet",
		"check --upgrade-to kubelet":       "not a version",
		"check --upgrade-to kubelet=1.35,": "none of kubelet",
		"check --upgrade-to cgroup=v1":     "only upgrade is to v2",
		"check --upgrade-to crio=1.31":     "runtime is containerd",
		"fix --upgrade-to crio=1.31":       "runtime is containerd",
		"explain podLimit":                 "not a setting, a finding or a known error",
		"explain cgroupDriver failSwapOn":  "not one setting",
		"who":                              "such as:\n  cgdoctor who shop/web\n",
		"tree a b":                         "\n  cgdoctor tree shop/web\n",
		"check --quiet":                    "\n  cgdoctor check --help\n",
	} {
		got := run(strings.Fields(command)...)
		if got.status != 2 || got.stdout != "" || !mentions(got.stderr, cause) {
			t.Errorf("%s: got %+v, want status 2 and only an error with %q", command, got, cause)
		}
	}
}

func TestBadRootIsNoVerdict(t *testing.T) {
	for root, cause := range map[string]string{"/no/such/folder": "--root", "/dev/null": "not a directory", "": "needs a directory"} {
		if got := cgdoctor(t, "check", "--root", root); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, cause) {
			t.Errorf("%q: got %+v, want status 2 and only an error with %q", root, got, cause)
		}
	}
}

func TestVersionIsACommandToo(t *testing.T) {
	if got, want := cgdoctor(t, "version"), cgdoctor(t, "--version"); got != want || got.status != 0 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNoCommandIsNoVerdict(t *testing.T) {
	for _, args := range [][]string{nil, {"chek"}} {
		if got := cgdoctor(t, args...); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, "check") {
			t.Errorf("%q: got %+v, want status 2 and a pointer to check", args, got)
		}
	}
}

func TestEmptyRootIsUnknown(t *testing.T) {
	if got := cgdoctor(t, "check", "--root", t.TempDir()); got.status != 2 || !strings.HasPrefix(got.stdout, "UNKNOWN") {
		t.Errorf("got %+v", got)
	}
}
