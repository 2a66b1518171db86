package programs

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/config/rancher"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// embeddedRuntime finds the containerd that a distribution starts for itself.
func (c *collection) embeddedRuntime(l launcher) installation {
	s := installation{program: node.Program{Found: true, Unit: l.program.Unit}, current: *l.runtime, next: *l.runtime}
	own := daemon{names: containerdKind.names}
	if unit := l.distribution.Launcher.RuntimeUnit; unit != "" {
		own.units = []string{unit}
		s.program.Unit = c.locate(nil, own).program.Unit
	}
	if s.process = c.embeddedProcess(l.process, l.runtime.Launch); s.process != nil {
		s.program, s.current = c.locate(s.process, own).program, start{Launch: l.runtime.Launch}
		if len(s.process.launch.Args) > 1 {
			s.current.Launch = s.process.launch
		}
	}
	return s
}

// embeddedProcess returns the containerd that came of a launch, or nil. kubelet may be nil.
func (c *collection) embeddedProcess(kubelet *candidate, launch node.Launch) *candidate {
	socket := c.socketOf(containerdKind, launch).Or("")
	for _, running := range c.running(containerdKind.daemon) {
		if len(running.launch.Args) > 1 {
			if c.listensOn(containerdKind, running.launch, socket) {
				return running
			}
		} else if kubelet != nil && isChildOrSibling(running, kubelet) { // the child of k3s may show no arguments at all
			return running
		}
	}
	return nil
}

func isChildOrSibling(it, of *candidate) bool {
	isSibling := it.Parent == of.Parent && it.Parent != 1
	return isSibling || it.Parent == of.PID
}

// stockRancherConfig is as much of the file that k3s and RKE2 render without a
// template as bears on the driver.
const stockRancherConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = %t}
`

// rancherContainerd returns how k3s or RKE2 will start containerd, and the one
// choice of driver that feeds it and the kubelet. The rendered config shows that
// choice, unless a template or an edit stands in between: then it is the likely one.
func (c *collection) rancherContainerd(l launcher, config rancher.Config, likely node.Driver) (*start, node.Driver) {
	generated, template := config.ContainerdConfig(), c.rancherTemplate(config)
	next := &start{Launch: node.Launch{Args: node.Words("containerd", "-c", generated, "-a", l.distribution.Launcher.Socket)}}
	written, err := c.files.Stat(generated)
	if c.options.Image && host.Missing(err) && template == "" {
		next.lay(generated, fmt.Appendf(nil, stockRancherConfig, likely == node.Systemd))
		next.isStock, next.undone = true, l.distribution.Launcher.Program+" writes containerd's config at its first start"
		return next, likely
	}
	if err != nil {
		next.hidden = "its config is written at each start, and cannot be read now: " + err.Error()
		return next, likely
	}
	running := c.embeddedProcess(l.process, next.Launch)
	edited := running != nil && !c.booted.IsZero() &&
		written.ModTime().After(c.loadedBy(node.Program{PID: running.PID, Started: running.Started}))
	switch {
	case template != "" && c.newer(template, written.ModTime()):
		next.hidden = fmt.Sprintf("the template %s has changed since it was last rendered", template)
	case template != "" && edited:
		next.hidden = fmt.Sprintf("%s was edited, and will be rendered again from %s", generated, template)
	case edited:
		next.lay(generated, fmt.Appendf(nil, stockRancherConfig, likely == node.Systemd))
		next.isStock = true
		next.undone = l.distribution.Launcher.Program + " rewrites containerd's config at each start"
	case template == "":
		// If it cannot be read, resolving containerd's config says so.
		if rendered, err := c.files.ReadFile(generated); err == nil && c.platform.Systemd {
			return next, driverIn(string(rendered))
		}
	}
	return next, likely
}

func (c *collection) newer(name string, than time.Time) bool {
	info, err := c.files.Stat(name)
	c.unread("the age of "+name, err, true)
	return err == nil && info.ModTime().After(than)
}

func driverIn(rendered string) node.Driver {
	if strings.Contains(strings.ReplaceAll(rendered, " ", ""), "SystemdCgroup=true") {
		return node.Systemd
	}
	return node.Cgroupfs
}

func (c *collection) rancherTemplate(config rancher.Config) string {
	for _, name := range []string{"config-v3.toml.tmpl", "config.toml.tmpl"} {
		if template := path.Join(path.Dir(config.ContainerdConfig()), name); c.exists(template) {
			return template
		}
	}
	return ""
}
