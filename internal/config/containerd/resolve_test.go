package containerd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/config/containerd"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

const (
	mainFile = "/etc/containerd/config.toml"
	dropIn   = "/etc/containerd/conf.d/a.toml"

	older = `plugins."io.containerd.grpc.v1.cri"`
	newer = `plugins."io.containerd.cri.v1.runtime"`

	v2, v3  = "version = 2\n", "version = 3\n"
	imports = "imports = ['/etc/containerd/conf.d/*.toml']\n"
	on, off = "SystemdCgroup = true", "SystemdCgroup = false"
	mirror  = "[" + older + ".registry]\nconfig_path = '/certs'\n"
)

type tree = map[string]string

// handler is four lines, and the option is the last.
func handler(plugin, name, option string) string {
	table := plugin + ".containerd.runtimes." + name
	return fmt.Sprintf("[%s]\n  runtime_type = \"io.containerd.runc.v2\"\n[%[1]s.options]\n  %s\n", table, option)
}

func runc(option string) string { return handler(older, "runc", option) }

func defaultName(name string) string {
	return "[" + older + ".containerd]\ndefault_runtime_name = '" + name + "'\n"
}

func resolve(t testing.TB, files *host.Files, version string, args ...string) node.RuntimeConfig {
	t.Helper()
	parsed, err := node.ParseVersion(version)
	if err != nil {
		t.Fatal(err)
	}
	launch := node.Launch{Args: node.Words(append([]string{"containerd"}, args...)...)}
	return containerd.Resolve(files, launch, parsed, node.Platform{CgroupV2: true, Systemd: true})
}

func brief[T any](setting node.Setting[T]) string {
	if !setting.Known() {
		return "unknown"
	}
	return strings.TrimSpace(fmt.Sprint(setting, " ", strings.TrimPrefix(setting.Place.String(), "/etc/containerd/")))
}

func TestDriver(t *testing.T) {
	for _, test := range []struct {
		name, versions, main, dropIn string
		// why is part of the reason of the one loser; empty for no loser.
		want, why string
	}{
		{"plain", "1.4 1.6 1.7 2.0 2.2 2.3 9.0", v2 + runc(on), "", "systemd config.toml:5", ""},
		{"CRLF", "1.7 2.2", strings.ReplaceAll(v2+runc(on), "\n", "\r\n"), "", "systemd config.toml:5", ""},
		{"byte-order mark", "1.7", "\ufeff" + v2 + runc(on), "", "systemd config.toml:5", ""},
		{"not quite TOML", "1.7", v2 + runc(on+" # caf\xe9"), "", "systemd config.toml:5", ""},
		{"no version", "1.7 2.2", runc(on), "", "cgroupfs", `has no "version = 2"`},
		{"no version on 2.3", "2.3", runc(on), "", "systemd config.toml:4", ""},
		{"version inside a table", "1.7", runc(on) + v2, "", "cgroupfs", "version = 2"},
		{"version 1", "1.7", "version = 1\n" + runc(on), "", "cgroupfs", "version = 2"},
		{"short name", "1.7 2.3", handler("plugins.cri", "runc", on), "", "systemd config.toml:4", ""},
		{"short name on 2.2", "2.2", handler("plugins.cri", "runc", on), "", "cgroupfs", newer},
		{"older table", "2.2", v3 + runc(on), "", "cgroupfs", newer},
		{"older table on 2.3", "2.3", v3 + runc(on), "", "systemd config.toml:5", ""},
		{"older table in version 4", "2.3", "version = 4\n" + runc(on), "", "cgroupfs", newer},
		{"newer table", "1.6.20 1.7.16", v3 + handler(newer, "runc", on), "", "cgroupfs", older},
		{"unquoted plugin", "2.2", v3 + handler("plugins.io.containerd.cri.v1.runtime", "runc", on), "", "cgroupfs", newer},
		{"newer handlers hide older", "2.2 2.3", v2 + runc(on) + handler(newer, "gpu", ""), "", "cgroupfs", "hide"},
		{"underscore", "1.7 2.2", v2 + runc("systemd_cgroup = true"), "", "cgroupfs", "SystemdCgroup, not systemd_cgroup"},
		{"another tool's key", "1.7", v2 + runc("cgroup_driver = 'systemd'"), "", "cgroupfs", "SystemdCgroup, not cgroup_driver"},
		{"small s", "1.7 2.2", v2 + runc("systemdCgroup = true"), "", "systemd config.toml:5", ""},
		{"capital G", "1.7 2.2", v2 + runc("SystemdCGroup = true"), "", "cgroupfs", "SystemdCGroup"},
		{"capital G on 1.4", "1.4", v2 + runc("SystemdCGroup = true"), "", "systemd config.toml:5", ""},
		{"capitals on 2.0", "2.0 2.1", v2 + runc("SYSTEMDCGROUP = true"), "", "unknown", ""},
		{"two spellings", "1.7", v2 + runc(off+"\nsystemdcgroup = true"), "", "cgroupfs config.toml:5", "spelling"},
		{"outside options", "1.7 2.2", v2 + strings.Replace(runc(""), "\n", "\n"+on+"\n", 1), "", "cgroupfs", "runc.options]"},
		{"stock legacy key", "1.7", v2 + "[" + older + "]\nsystemd_cgroup = false\n" + runc(on), "", "systemd config.toml:7", ""},
		{"legacy key on 2.2", "2.2", v2 + "[" + older + "]\nsystemd_cgroup = true\n", "", "cgroupfs", "runc.options]"},
		{
			"legacy key with its runtime", "1.6",
			"[plugins.cri]\nsystemd_cgroup = true\n[plugins.cri.containerd.default_runtime]\nruntime_type = 'io.containerd.runtime.v1.linux'\n",
			"", "systemd config.toml:2", "",
		},
		{"import overrides", "2.2 2.3", v2 + imports + runc(on), v2 + runc(off), "cgroupfs conf.d/a.toml:5", "a.toml:5 is loaded later"},
		{"import wipes", "1.6 1.7", v2 + imports + runc(on), v2 + mirror, "cgroupfs", dropIn},
		{"import merges", "2.2 2.3", v2 + imports + runc(on), v2 + mirror, "systemd config.toml:6", ""},
		{"import raises the version", "2.2", v2 + imports + runc(on), v3, "cgroupfs", "a.toml:1 makes all the files config version 3"},
		{"import newer", "2.3.5 2.4", v2 + imports + runc(on), v3, "systemd config.toml:6", ""},
		{"older table replaces newer", "2.0.1", v2 + mirror + handler(newer, "runc", on), "", "cgroupfs", "before containerd 2.0.2"},
		{"older table fills newer", "2.0.2", v2 + mirror + handler(newer, "runc", on), "", "systemd config.toml:7", ""},
		{"import cycle", "1.7 2.2", v2 + imports, "imports = ['../config.toml', 'a.toml']\n" + runc(on), "systemd conf.d/a.toml:5", ""},
		{"relative glob", "1.6.29 1.7.16", v2 + "imports = ['conf.d/*']", runc(on), "systemd conf.d/a.toml:4", ""},
		{"relative glob from the working directory", "1.6.28 1.7.15", v2 + "imports = ['conf.d/*']", runc(on), "cgroupfs", "nothing imports"},
		{"not imported", "1.7 2.2", v2, v2 + runc(on), "cgroupfs", "nothing imports"},
		{"nothing is inherited", "1.7 2.2", v2 + defaultName("gpu") + runc(on) + handler(older, "gpu", ""), "", "cgroupfs", ""},
		{"intended default", "1.7", defaultName("gpu") + handler(older, "gpu", on), "", "cgroupfs", "version = 2"},
		{"foreign default", "1.7", v2 + strings.Replace(runc(on), "runc.v2", "kata.v2", 1), "", "unknown", ""},
	} {
		for version := range strings.FieldsSeq(test.versions) {
			t.Run(test.name+"/"+version, func(t *testing.T) {
				config := resolve(t, hosttest.Files(t, tree{mainFile: test.main, dropIn: test.dropIn}), version)
				if got := brief(config.Driver); got != test.want || len(config.Problems) > 0 {
					t.Errorf("got %s and %v, want %s", got, config.Problems, test.want)
				}
				lost := config.Driver.Ignored
				if test.why == "" && len(lost) > 0 || test.why != "" && (len(lost) != 1 || lost[0].Value != "systemd" || !strings.Contains(lost[0].Why, test.why)) {
					t.Errorf("got the losers %+v, want %q", lost, test.why)
				}
			})
		}
	}
}

func TestProblems(t *testing.T) {
	many := tree{mainFile: v2 + imports}
	var handlers, patterns strings.Builder
	for i := range 300 {
		fmt.Fprintf(&patterns, "'/*/*/%d*', ", i)
		handlers.WriteString(handler(older, fmt.Sprint(i), on))
		many[fmt.Sprintf("/etc/containerd/conf.d/%d.toml", i)] = ""
	}
	only := func(content string) tree { return tree{mainFile: content} }
	for _, test := range []struct {
		name, versions string
		files          tree
		kind           node.ProblemKind
		want           string
	}{
		{"key twice", "1.7 2.2", only(v2 + runc(on+"\n"+on)), node.Refused, "config.toml:6: SystemdCgroup is defined twice"},
		{"half written", "1.7 2.2", only(v2 + "password = \"hunter2"), node.Refused, "config.toml:2: this is not valid TOML"},
		{"byte-order mark", "2.2", only("\ufeff" + v2), node.Refused, "config.toml:1: the file starts with a byte-order mark"},
		{"version too new", "1.6.32 1.7.17", only(v3), node.Refused, "config.toml:1: containerd 1."},
		{"version 4", "2.2", only("version = 4"), node.Refused, "does not know config version 4"},
		{"version quoted", "1.7 2.2", only(`version = "2"`), node.Refused, "config.toml:1: version must be a whole number"},
		{"short table", "1.7", only(v2 + "[plugins.cri]"), node.Refused, "config.toml:2: from config version 2 on"},
		{"short disabled", "1.7 2.2", only(v2 + `disabled_plugins = ["cri"]`), node.Refused, "config.toml:2: from config version 2 on"},
		{"option quoted", "1.7 2.2", only(v2 + runc(`SystemdCgroup = "hunter2"`)), node.Refused, "config.toml:5: SystemdCgroup must be true or false"},
		{"no type", "1.7", only(v2 + "[" + older + ".containerd.runtimes.runc.options]\n" + on), node.Refused, "config.toml:2: the default handler"},
		{"runc replaced", "1.7", only(v2 + handler(older, "gpu", on)), node.Refused, "config.toml:2: these handlers replace"},
		{"default undefined", "1.7 2.2", only(v2 + defaultName("gpu")), node.Refused, "config.toml:3: default_runtime_name"},
		{"import missing", "1.7 2.2", only(v2 + "imports = ['gone.toml']"), node.Refused, "config.toml:2: containerd is to load /etc/containerd/gone.toml"},
		{"import is a folder", "1.7", tree{mainFile: v2 + imports, dropIn + "/": ""}, node.Refused, "is a directory"},
		{"bad pattern", "1.7", only(v2 + "imports = ['*[']"), node.Refused, "config.toml:2: this import is not a valid pattern"},
		{"import newer", "2.3 2.3.4", tree{mainFile: v2 + imports, dropIn: v3}, node.Refused, "a.toml:1: this import has config version 3"},
		{"both older names", "2.3", only(runc(on) + handler("plugins.cri", "runc", off)), node.Unreadable, "at random"},
		{"link loop", "1.7", only("-> config.toml"), node.Unreadable, "config.toml: cannot read"},
		{"too large", "1.7", only(strings.Repeat("\n", host.MaxConfigBytes+1)), node.Unreadable, "config.toml: cannot read"},
		{"too deep", "1.7 2.2", only("a = " + strings.Repeat("[", 100_000)), node.Unreadable, "too deeply"},
		{"too many imports", "1.7", many, node.Unreadable, "config.toml:2: the imports name more than"},
		{"too many handlers", "2.2", only(v2 + handlers.String()), node.Unreadable, "handlers"},
		{"too many patterns", "1.7", only("imports = [" + patterns.String() + "]"), node.Unreadable, "more than 32 patterns"},
		{"secret table twice", "1.7 2.2", only(v2 + strings.Repeat("["+older+".registry.mirrors.'u:hunter2@h']\n", 2)), node.Refused, "defined twice"},
		{"secret plugin name", "1.7", only(v2 + "[plugins.hunter2]"), node.Refused, "full name"},
		{"own cgroup relative", "1.7 2.2", only(v2 + "[cgroup]\npath = 'runtime'"), node.Refused, "config.toml:3: on cgroup v2"},
		{"cgroup switch quoted", "1.7", only(v2 + "[" + older + "]\ndisable_cgroup = 'no'"), node.Refused, "disable_cgroup must be true or false"},
		{"too wide a glob", "1.7", only("imports = ['/*/*/*/*']"), node.Unreadable, "too many directories"},
	} {
		for version := range strings.FieldsSeq(test.versions) {
			t.Run(test.name+"/"+version, func(t *testing.T) {
				config := resolve(t, hosttest.Files(t, test.files), version)
				if len(config.Problems) != 1 || config.Problems[0].Kind != test.kind || !strings.Contains(config.Problems[0].String(), test.want) {
					t.Fatalf("got %v, want %q", config.Problems, test.want)
				}
				if config.Driver.Known() || config.Driver.Note == "" || strings.Contains(fmt.Sprintf("%#v", config), "hunter2") {
					t.Errorf("got %+v, want an unknown driver with a reason, and no secret", config)
				}
				if test.kind == node.Refused && (config.Problems[0].Remedy.Advice == "" || !config.Socket.Known()) {
					t.Errorf("got %+v, want advice and a socket", config)
				}
			})
		}
	}
}

func TestAnswer(t *testing.T) {
	bare := v2 + defaultName("gpu") + "[" + older + ".containerd.runtimes.gpu]\nruntime_type = 'io.containerd.runc.v2'\n"
	for _, test := range []struct{ version, main, want string }{
		{"1.7", v2 + runc(on), ""},
		{"2.0", v2 + runc(on), "systemd config.toml:5"},
		{"2.2", "", "cgroupfs"},
		{"2.2", bare + runc(on), "systemd config.toml:9"},
		{"2.2", v2 + strings.Replace(runc(off), "runc.v2", "kata.v2", 1), "systemd"},
		{"2.2", "[", "unknown"},
	} {
		if got := brief(resolve(t, hosttest.Files(t, tree{mainFile: test.main}), test.version).Answer); got != test.want {
			t.Errorf("%s answers %q, want %q, for\n%s", test.version, got, test.want, test.main)
		}
	}
}

func TestBuiltInHandlerStaysOnlyOn2(t *testing.T) {
	files := hosttest.Files(t, tree{mainFile: v2 + defaultName("crun") + handler(older, "crun", on)})
	for version, want := range map[string]string{"1.7": "crun false systemd;", "2.2": "crun false systemd;runc true cgroupfs;"} {
		var got strings.Builder
		for _, h := range resolve(t, files, version).Handlers {
			fmt.Fprintf(&got, "%s %t %s;", h.Name, h.BuiltIn, h.Driver.Or(""))
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", version, &got, want)
		}
	}
}

func TestCRIDisabled(t *testing.T) {
	const short, full = "disabled_plugins = ['cri']", "disabled_plugins = ['io.containerd.grpc.v1.cri']"
	for _, test := range []struct{ version, main, want string }{
		{"1.7", short, "true config.toml:1"},
		{"2.2", short, "true config.toml:1"},
		{"1.7", full, "false"},
		{"1.7", v2 + full, "true config.toml:2"},
		{"2.2", v3 + "disabled_plugins = ['io.containerd.cri.v1.images']", "true config.toml:2"},
		{"1.7", "#" + short, "false"},
	} {
		if got := brief(resolve(t, hosttest.Files(t, tree{mainFile: test.main}), test.version).CRIDisabled); got != test.want {
			t.Errorf("%s: got %q, want %q, for\n%s", test.version, got, test.want, test.main)
		}
	}
}

func TestFlagsAndSocket(t *testing.T) {
	files := hosttest.Files(t, tree{
		mainFile:     v2 + runc(on),
		"/k3s.toml":  v2 + "[grpc]\naddress = '/run/k3s.sock'\n",
		"/v4.toml":   "version = 4\n[plugins.'io.containerd.server.v1.grpc']\naddress = '/run/v4.sock'\n",
		"/loop.toml": "-> loop.toml",
	})
	for args, want := range map[string]string{
		"":                                   "systemd config.toml:5, /run/containerd/containerd.sock",
		"-l debug -c k3s.toml":               "cgroupfs, /run/k3s.sock /k3s.toml:3",
		"-config=/k3s.toml -a /run/own.sock": "cgroupfs, /run/own.sock",
		"--config /v4.toml":                  "cgroupfs, /run/v4.sock /v4.toml:3",
		"--config /gone.toml":                "unknown, /run/containerd/containerd.sock",
		"--config /loop.toml":                "unknown, unknown",
	} {
		config := resolve(t, files, "2.3", strings.Fields(args)...)
		if got := brief(config.Driver) + ", " + brief(config.Socket); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
	if lost := resolve(t, files, "1.7", "-c", "/k3s.toml").Driver.Ignored; len(lost) != 1 || !strings.Contains(lost[0].Why, "/k3s.toml") {
		t.Errorf("got %+v, want the default file as the loser", lost)
	}
}

func TestProbesWhatMayAppear(t *testing.T) {
	files, trace := hosttest.Files(t, tree{"/etc/containerd/": ""}).Traced()
	if driver := resolve(t, files, "2.2").Driver; driver.From != node.FromDefault || !strings.Contains(driver.Note, "does not exist") {
		t.Errorf("got %+v", driver)
	}
	for _, name := range []string{mainFile, "/etc/containerd/conf.d"} {
		if trace.Paths()[name] == 0 {
			t.Errorf("%s is not among %v", name, trace.Paths())
		}
	}
}
