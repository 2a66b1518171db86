package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/facts/distro"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

var kubeletReleases = releases{
	name: "the kubelet", flag: "--kubelet-version", newest: kubelet.Newest,
	usual: minors(1, kubelet.Newest.Minor, 34, 31, 30, 29), old: minors(1, 28, 26, 23, 18),
}

// pastKnownKubelets is the first release whose rules are not known.
var pastKnownKubelets = node.Version{Major: 1, Minor: kubelet.Newest.Minor + 1}

// joinLeaves are files that only a node of a cluster has. Most are credentials, and none is opened.
var joinLeaves = []string{
	"/var/lib/kubelet/config.yaml", "/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/pki/kubelet-client-current.pem",
}

func (c *collection) collectKubelet() launcher {
	l := c.findKubelet()
	if l.distribution.Name == "" {
		var err error
		l.distribution, err = distro.Identify(c.files, l.current.Args)
		c.unread("the node's distribution", err, false)
	}
	c.distribution, c.editor = l.distribution, distro.NewEditor(c.files, l.distribution)
	if !l.program.Found {
		return l
	}
	if !l.versioned {
		c.readVersions(&l.installation, c.options.KubeletVersion, node.Version{})
	}
	c.noteVersionErrors("the kubelet", l.program)
	k := &c.Kubelet
	k.Program = l.program
	k.NextVersion = cmp.Or(c.options.Upgrade.Kubelet, k.NextVersion)

	unreadMachine := c.readMachine(k.Program)

	resolveNext := func(files *host.Files, s start) node.KubeletConfig {
		return c.resolveKubelet(files, l, s, k.NextVersion, c.nextPlatform)
	}
	before := c.runsBefore(l.installation, "the kubelet")
	rewritten := c.applyScripts(&l.installation, before, emptyKubeletConfig, func(files *host.Files) { resolveNext(files, l.next) })
	traced, trace := c.files.Traced()
	k.Current = c.resolveKubelet(traced, l, l.current, k.Version, c.platform)
	k.Stale = cmp.Or(k.Stale, c.staleness("the kubelet", k.Program, trace))
	if k.Next = resolveNext(c.files, l.next); rewritten.unsure != "" {
		k.Next = resolveNext(c.files, start{hidden: rewritten.unsure})
		if !k.Running {
			k.Current = k.Next
		}
	}
	if l.loaded != nil {
		k.Unloaded = unloaded(k.Unit.Name, resolveNext(c.files, *l.loaded).Driver, k.Next.Driver)
	}
	k.Next.Problems = append(k.Next.Problems, c.unknownFlags(l)...)
	if target := c.options.Upgrade.Kubelet; target.Compare(pastKnownKubelets) >= 0 {
		c.gap("whether kubelet "+series(target)+" accepts this node", "this cgdoctor knows kubelets up to "+series(kubelet.Newest), true)
	}
	c.noteUnreadable("the kubelet", k.Next.Problems)
	route := c.newRouter(l.installation, before)
	route.drivers(k.Next.SetDriver, node.Place{})
	route.problems(k.Next.Problems)
	k.Next.Problems = slices.Concat(k.Next.Problems, c.protectedSysctls(before), c.absentNUMANodes())
	for i, expected := range k.Next.Expected {
		k.Next.Expected[i].Remedy = route.remedy(expected.Remedy, expected.Actual.Place, distro.Other)
	}
	for i, excess := range k.Next.Excesses {
		k.Next.Excesses[i].Remedy = route.remedy(excess.Remedy, node.Place{}, distro.Other)
	}
	k.Next.TolerateSwap = route.remedy(k.Next.TolerateSwap, node.Place{}, distro.FailSwapOn)

	// The distributions whose versions are read apart pass a kubeconfig out of sight.
	k.Standalone = !l.versioned && lacksKubeconfig(l.current) && lacksKubeconfig(l.next)
	if l.service != nil {
		k.Preparation = preparationOf(c.files, before, l.service.Slice)
	}
	if why := c.notJoined(l); why != "" {
		k.NotJoined = true
		c.gap("the kubelet's configuration", "this node has not joined a cluster yet: "+why, true)
		return l
	}
	if reservesAnything(k.Next.Settings) || k.Next.Settings.Get("cpuManagerPolicy").Is("static") {
		c.Gaps = append(c.Gaps, unreadMachine...)
	}
	k.Checkpoints = c.staleCheckpoints(before)
	k.Outage = c.outageOf(l.installation)
	return l
}

// emptyKubeletConfig stands in for a drop-in that a script deletes.
const emptyKubeletConfig = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

func (c *collection) resolveKubelet(
	files *host.Files, l launcher, s start, version node.Version, platform node.Platform,
) node.KubeletConfig {
	if s.hidden != "" {
		return node.KubeletConfig{Driver: node.Unknown[node.Driver](s.hidden), Endpoint: l.endpoint, Problems: slices.Clone(s.problems)}
	}
	if s.overlay != nil {
		files = files.WithOverlay(s.overlay)
	}
	if c.options.Archive.HidesKubelet && len(s.Args) > 0 { // its unit is a stand-in, which no fix may name
		s.Args = slices.Concat(node.Words(s.Args[0].Text), s.Args[1:])
	}
	config := resolveFor(c, resolution[node.KubeletConfig]{
		releases: c.likelyKubelets(files, s, version), reconcile: (*node.KubeletConfig).KeepAgreed,
		resolve: func(v node.Version) node.KubeletConfig {
			return c.options.Expect.Resolve(files, s.Launch, v, platform, s.unused...)
		},
		problems: func(config node.KubeletConfig) []node.Problem { return config.Problems },
	}, version, l.program.Running)
	config.MovePlaces(s.original)
	if l.adjust != nil {
		l.adjust(&config)
	}
	config.Problems = slices.Concat(s.problems, config.Problems)
	return config
}

func lacksKubeconfig(s start) bool {
	isKubeconfig := func(arg node.Word) bool { return strings.HasPrefix(arg.Text, "--kubeconfig") }
	return s.hidden == "" && !slices.ContainsFunc(s.Args, isKubeconfig)
}

// likelyKubelets adds a release with dockershim where the kubelet names no
// runtime and Docker runs, since the version then decides which runtime it has.
func (c *collection) likelyKubelets(files *host.Files, s start, version node.Version) releases {
	likely := kubeletReleases
	if version.Known() || c.oldest(dockerKind.daemon) == nil {
		return likely
	}
	if kubelet.Resolve(files, s.Launch, kubelet.Newest, c.platform).Endpoint.From == node.FromDefault {
		likely.usual = slices.Concat(likely.usual, minors(1, 23))
	}
	return likely
}

// notJoined says what shows that the kubelet still waits for its cluster, or "".
func (c *collection) notJoined(l launcher) string {
	k := c.Kubelet
	if c.join != nil || k.Up() && c.untilSettled(k.Program) == 0 {
		return ""
	}
	why := ""
	absent := slices.IndexFunc(k.Next.Problems, isAbsent)
	neverEnabled := !k.Running && l.service != nil && !l.service.Enabled
	if written := c.distribution.JoinWrites; absent >= 0 {
		why = k.Next.Problems[absent].String()
	} else if neverEnabled && len(written) > 0 && c.allMissing(written) {
		why = l.service.Name + " is not enabled, and " + written[0] + " has not been written"
	}
	if c.options.FirstBoot != "" && absent >= 0 && strings.HasPrefix(k.Next.Problems[absent].Place.Path, "/run/") {
		return why // no disk holds such a file
	}
	if why == "" || slices.ContainsFunc(joinLeaves, c.exists) {
		return ""
	}
	return why
}

func (c *collection) allMissing(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, err := c.files.Stat(name)
		return !host.Missing(err)
	})
}
