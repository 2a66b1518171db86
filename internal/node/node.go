package node

import (
	"slices"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Node is everything that the rules judge.
type Node struct {
	// Time is when it was put together.
	Time   time.Time
	System System
	Programs
	Tree Tree
	// PodRoot is the kubelet's tree, or "" when there is none.
	PodRoot string
	Usage   Usage
}

// Programs are the node's kubelet and the runtime behind its socket.
type Programs struct {
	Distribution string
	// ToCgroupV2 is the distribution's own way to move to cgroup v2, or "" where the boot loader's files decide.
	ToCgroupV2 string
	Kubelet    Kubelet
	Runtime    Runtime
	// NextRuntime is set when the kubelet's files point it at another runtime.
	NextRuntime *Runtime
	Nested      []NestedNode
	// ActiveUnits are systemd's slices, scopes and services, sorted. It is nil
	// when systemd could not be asked.
	ActiveUnits []string
	// Assumptions say which versions were assumed.
	Assumptions []string
	Gaps        []Gap

	Identity Identity
	// Boot is read only to plan a move to cgroup v2.
	Boot *Boot
	// NextBoot is nil unless the boot menu has changed the arguments for cgroups or swap.
	NextBoot *NextBoot
	// Workloads are the language runtimes in containers that have a memory limit.
	Workloads Workloads
	Inotify   Inotify
}

// NestedNode is another node, such as kind's, that runs on this machine.
type NestedNode = report.NestedNode

// Program is what kubelet and runtime have in common.
type Program struct {
	Found   bool
	Running bool
	// Restarting is set for a process that systemd has only just started again
	// after an exit: it may be about to exit once more.
	Restarting bool
	// Settled is set for a process that has run for long enough to have finished starting.
	Settled bool
	// Outage is nil for a program that works, and for one whose processes could not be listed.
	Outage  *Outage
	PID     int
	Started time.Duration // since boot

	// Version is that of the process, and NextVersion that of the binary on disk.
	Version, NextVersion Version
	Unit                 Unit
	// Cgroup is the process's.
	Cgroup string
	// Stale says why the files no longer show what the process loaded.
	Stale string
	// StaleFlags is set when that would hold for its flags too, because they came from a file.
	StaleFlags bool
	// Pending is known only to a daemon that remembers what the process loaded.
	Pending []PendingSetting
	// Unloaded is a driver setting that waits for systemd's daemon-reload.
	Unloaded *Ignored

	// Driver is in effect now; for a stopped program, it is what a start would
	// give. NextDriver is what the files on disk give, and Observed what the
	// cgroup tree proves.
	Driver, NextDriver, Observed Setting[Driver]
}

// Up reports whether the program runs and is not in a crash loop.
func (p Program) Up() bool { return p.Running && !p.Restarting }

// RestsOnFiles reports whether a value of that origin is taken from files, and not from the process itself.
func (p Program) RestsOnFiles(from Origin) bool {
	return p.StaleFlags || !slices.Contains([]Origin{FromFlag, FromEnv}, from)
}

// Loaded returns a setting that was resolved for the running process, or an
// unknown one if the files behind it have changed since.
func Loaded[T any](p Program, setting Setting[T]) Setting[T] {
	if p.Stale != "" && p.RestsOnFiles(setting.From) {
		return Unknown[T](p.Stale)
	}
	return setting
}

// Kubelet is the node's kubelet.
type Kubelet struct {
	Program
	// Current is resolved from the command line in effect, and Next from the one on disk.
	Current, Next KubeletConfig
	// NotJoined is set while the kubelet waits for its first config.
	NotJoined bool
	// Foreseen is set when its first start is judged, so that nothing is amiss in its being down.
	Foreseen bool
	// Standalone is set for a kubelet without a kubeconfig: no API server knows its node.
	Standalone bool
	// Preparation is what its unit does before each start.
	Preparation Preparation
	Checkpoints []StaleCheckpoint
}

// Runtime is the container runtime behind the kubelet's socket.
type Runtime struct {
	Program
	Name RuntimeName
	RuntimeTraits
	Tools Tools
	// Current is resolved from the command line in effect, and Next from the one on disk.
	Current, Next RuntimeConfig
	// Reported is the running program's own account, when it could be asked.
	Reported *RuntimeAnswer
	// Handlers are those in effect, as far as they are known.
	Handlers []Handler
	// Answer is what a kubelet that starts now is told about the driver.
	Answer Setting[Driver]
	// Shim is the unit of cri-dockerd, which reads Docker's driver at its own start.
	Shim string
	// ShimProgram is cri-dockerd, where systemd has told its state.
	ShimProgram Program
	Service     RuntimeUnit
}

// RuntimeAnswer is what a running runtime says about itself.
type RuntimeAnswer struct {
	Version Version
	// Driver is the default handler's, or empty if the runtime does not say.
	Driver   Driver
	Handlers []Handler
	// ToKubelet is its reply to the CRI call RuntimeConfig, or empty if it has none.
	ToKubelet Driver
	// NoCRI is set when the socket answers but does not serve CRI.
	NoCRI bool
	// Unresponsive says how a runtime that took the connection failed to answer, and
	// Unreachable why nothing took it. With either, the other fields are empty.
	Unresponsive, Unreachable string
}

// AllGaps returns all that could not be read, from every part.
func (n *Node) AllGaps() []Gap {
	return slices.Concat(n.System.Gaps, n.Gaps, n.Tree.Gaps, n.Usage.gaps())
}

// CRISocket returns the socket at which the runtime is known to answer questions about containers.
func (p *Programs) CRISocket() (string, bool) {
	socket, known := p.Kubelet.Current.Endpoint.Get()
	reported := p.Runtime.Reported
	return socket, known && reported != nil && !reported.NoCRI && !p.Kubelet.Current.Dockershim.Is(true)
}
