package programs

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/host"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/process"
	"github.com/cgdoctor/cgdoctor/internal/rancher"
)

// rancherSocket serves k3s and RKE2 alike.
const rancherSocket = "/run/k3s/containerd/containerd.sock"

func (c *collection) rke2Kubelet() *candidate {
	running := c.oldest(roleKubelet)
	if running == nil {
		return nil
	}
	if parent, _ := process.Get(c.files, running.Parent); strings.HasPrefix(running.service(), "rke2-") || strings.HasPrefix(parent.Name, "rke2") {
		return running
	}
	return nil
}

// findK3s finds the kubelet that runs inside the k3s process.
func (c *collection) findK3s(running *candidate, units []string) launcher {
	s := c.locate(running, units, "k3s")
	if !s.program.Found {
		return launcher{}
	}
	c.readVersions(&s, c.options.KubeletVersion, node.Version{})
	underSystemd := running == nil || running.launch.Env["INVOCATION_ID"].Text != "" || running.launch.Env == nil && running.service() != ""
	traced, trace := c.files.Traced()
	l := c.rancherLauncher(traced, "k3s", s, underSystemd)
	// k3s hides its arguments once it runs, so the files must stand in for them.
	l.current = l.next
	l.program.Stale = c.staleness("k3s", s.program, trace)
	l.program.StaleFlags = l.program.Stale != ""
	return l
}

// findRKE2 finds the kubelet that runs as a child of RKE2.
func (c *collection) findRKE2(running *candidate, units []string) launcher {
	if running != nil && running.service() != "" {
		units = []string{running.service()}
	}
	s := c.locate(nil, units, "rke2")
	if running != nil {
		child := c.locate(running, units, "kubelet")
		c.readVersions(&child, c.options.KubeletVersion, node.Version{})
		s.program, s.process, s.current = child.program, child.process, child.current
	} else if s.program.Found {
		c.readVersions(&s, c.options.KubeletVersion, node.Version{})
	}
	l := c.rancherLauncher(c.files, "rke2", s, true)
	if running == nil {
		l.current = l.next
	} else {
		borrowPlaces(&l.current.Launch, l.next.Launch)
	}
	return l
}

// rancherLauncher works out the kubelet and containerd that k3s or RKE2 will start.
func (c *collection) rancherLauncher(files *host.Files, product string, s site, underSystemd bool) launcher {
	l := launcher{site: s, versioned: true}
	l.loaded, l.next.unused = nil, nil
	if !s.program.Found || s.next.hidden != "" {
		return l
	}
	config := rancher.Read(files, product, s.next.Launch)
	if config.NoAgent {
		return launcher{}
	}
	if l.next.problems = slices.Concat(l.next.problems, config.Problems); len(config.Problems) > 0 {
		l.next.hidden = config.Problems[0].String()
		return l
	}
	c.distribution = rancherDistribution(product, config)
	endpoint := config.Endpoint
	if endpoint.Text == "" {
		endpoint.Text = rancherSocket
		l.runtime = c.rancherContainerd(config)
	}

	chosen := c.rancherDriver(config, underSystemd)
	args := node.Words("kubelet", "--fail-swap-on=false", "--cgroup-driver="+string(chosen))
	// Newer releases pass their defaults in a folder of drop-ins, and the user's files with them.
	if dropIns := config.AgentDir + "/etc/kubelet.conf.d"; c.exists(dropIns) {
		args = node.Words("kubelet", "--config-dir="+dropIns)
	}
	args = append(args, node.Word{Text: "--container-runtime-endpoint=" + endpoint.Text, Place: endpoint.Place})
	if version := s.program.NextVersion; version.Known() && !version.AtLeast(1, 24) {
		args = append(args, node.Word{Text: "--container-runtime=remote"})
	}
	l.next.Launch = node.Launch{Args: append(args, config.KubeletArgs...)}
	l.adjust = func(resolved *node.KubeletConfig) {
		if driver := &resolved.Driver; driver.From == node.FromFlag && driver.Place.Path == "" {
			driver.Note = "chosen by " + product
			if l.runtime == nil && product == "k3s" {
				*driver = node.Unknown[node.Driver]("k3s chooses it for an outside runtime when it starts")
			}
		}
		resolved.Driver.Ignored = slices.DeleteFunc(resolved.Driver.Ignored, func(lost node.Ignored) bool { return lost.Place.Path == "" })
		resolved.FailSwapOn.Ignored = slices.DeleteFunc(resolved.FailSwapOn.Ignored, func(lost node.Ignored) bool { return lost.Place.Path == "" })
		for driver := range resolved.SetDriver {
			resolved.SetDriver[driver] = config.SetKubeletArg(c.files, "cgroup-driver", string(driver))
		}
		if resolved.FailSwapOn.Value {
			resolved.TolerateSwap = config.SetKubeletArg(c.files, "fail-swap-on", "false")
		}
	}
	return l
}

func (c *collection) rancherTemplate(config rancher.Config) string {
	for _, name := range []string{"config-v3.toml.tmpl", "config.toml.tmpl"} {
		if template := path.Join(path.Dir(config.ContainerdConfig()), name); c.exists(template) {
			return template
		}
	}
	return ""
}

func (c *collection) rancherContainerd(config rancher.Config) *start {
	generated := config.ContainerdConfig()
	next := &start{Launch: node.Launch{Args: node.Words("containerd", "-c", generated, "-a", rancherSocket)}}
	written, err := c.files.Stat(generated)
	if err != nil {
		next.hidden = "its config is written at each start, and cannot be read now: " + err.Error()
	} else if template := c.rancherTemplate(config); template != "" {
		if edited, err := c.files.Stat(template); err == nil && edited.ModTime().After(written.ModTime()) {
			next.hidden = fmt.Sprintf("the template %s has changed since it was last rendered", template)
		}
	}
	return next
}

// rancherDriver is the one choice that feeds both the kubelet and containerd.
// The rendered config shows it, unless a user's template stands in between.
func (c *collection) rancherDriver(config rancher.Config, underSystemd bool) node.Driver {
	if rendered, err := c.files.ReadFile(config.ContainerdConfig()); err == nil && c.rancherTemplate(config) == "" {
		underSystemd = strings.Contains(strings.ReplaceAll(string(rendered), " ", ""), "SystemdCgroup=true")
	}
	if underSystemd && c.platform.Systemd {
		return node.Systemd
	}
	return node.Cgroupfs
}

// embeddedRuntime finds the containerd that a distribution starts for itself.
func (c *collection) embeddedRuntime(l launcher, endpoint string) site {
	s := site{program: node.Program{Found: true, Unit: l.program.Unit}, current: *l.runtime, next: *l.runtime}
	for _, running := range c.running(roleContainerd) {
		// The child of k3s may show no arguments at all.
		isChild := l.process != nil && (running.Parent == l.process.PID || running.Parent == l.process.Parent && running.Parent != 1)
		hasArgs := len(running.launch.Args) > 1
		if hasArgs && c.listensOn(containerdKind, running.launch, endpoint) || !hasArgs && isChild {
			s.process, s.current.hidden = running, ""
			s.program = c.locate(running, nil, "containerd").program
			if hasArgs {
				s.current = start{Launch: running.launch}
			}
			break
		}
	}
	return s
}
