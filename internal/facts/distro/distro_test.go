package distro

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

func TestEveryFileLeadsSomewhere(t *testing.T) {
	for _, d := range All {
		for _, file := range d.Files {
			if mayLack := file.Source == "" || len(file.Lacks) > 0; mayLack && d.WithoutSetting == "" {
				t.Errorf("%s says nothing of a change to %s for which it has no setting", d.Name, file.Pattern)
			}
		}
	}
}

func TestRoute(t *testing.T) {
	files := hosttest.Files(t, map[string]string{"/proc/1/mountinfo": "1 0 8:1 / / rw - ext4 a rw\n" +
		"2 1 8:2 / /usr ro,relatime - ext4 b ro\n3 2 8:3 / /usr/local rw - ext4 c rw\n" +
		"4 1 8:4 / /opt ro - ext4 d ro\n5 4 8:5 / /opt rw - overlay e rw\n"})
	for _, test := range []struct {
		Distribution
		file    string
		subject Subject
		patched bool
		says    string
	}{
		{Distribution{}, "/usr/local/etc/c.toml", Driver, true, ""},
		{Distribution{}, "/opt/c.toml", Driver, true, ""},
		{Distribution{}, "/usr/share/x/c.toml", Driver, false, "copy it to /etc/x/c.toml"},
		{Distribution{}, "/usr/lib/systemd/system/k.service.d/a.conf", Other, false, "/etc/systemd/system/k.service.d/a.conf:3"},
		{aks, "/etc/default/kubelet", FailSwapOn, true, "custom node configuration"},
		{aks, "/etc/default/kubelet", Driver, true, "has no setting"},
		{openShift, "/etc/kubernetes/kubelet.conf", Driver, false, "has no setting"},
		{eksAL2, "/etc/fstab", Machine, true, ""},
		{nixOS, "/nix/store/a-fstab", Machine, false, "applies it), edit what becomes /nix/store/a-fstab:3"},
	} {
		remedy := node.Remedy{Advice: "edit " + test.file + ":3", Edits: []node.Edit{{Path: test.file, Line: 3}}}
		got := NewEditor(files, test.Distribution).Route(remedy, test.subject)
		unchanged := got.Advice == remedy.Advice && got.Lasting == ""
		if patched := len(got.Edits) > 0; patched != test.patched || unchanged != (test.says == "") ||
			!strings.Contains(got.Advice+got.Lasting, test.says) {
			t.Errorf("%s on %q: got %+v", test.file, test.Name, got)
		}
	}
}

func TestTools(t *testing.T) {
	files := hosttest.Files(t, map[string]string{"/usr/bin/docker": "x", "/usr/local/bin/k3s": "x", "/opt/c/ctr": "x"})
	tools := k3s.Tools(files, "/opt/c", true)
	got := tools.Crictl.String() + "; " + tools.Ctr.String() + "; " + tools.Docker.String()
	if want := "/usr/local/bin/k3s crictl; /opt/c/ctr; docker"; got != want || !tools.Complete {
		t.Errorf("got %+v, want %s", tools, want)
	}
	if tools := kubeadm.Tools(files, "", false); tools.Crictl != nil || tools.Complete {
		t.Errorf("a dump without crictl gives %+v", tools)
	}
}
