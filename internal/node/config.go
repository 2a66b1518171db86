package node

import "cmp"

// Platform is what a program's defaults and checks depend on, besides its files.
type Platform struct {
	CgroupV2 bool // false on v1 and hybrid
	Systemd  bool // systemd is PID 1
	// OnlineCPUs is a list such as "0-3". It and MemoryBytes are zero where they are not known.
	OnlineCPUs  string
	MemoryBytes uint64
	// LockedSysctl is one that the kubelet would change, and that its user namespace keeps it from.
	LockedSysctl string
}

// SwapPolicy is what a kubelet lets containers do with swap, once its version,
// feature gate and swapBehavior are taken together.
type SwapPolicy string

// The swap policies.
const (
	NoSwap        SwapPolicy = "NoSwap"
	LimitedSwap   SwapPolicy = "LimitedSwap"
	UnlimitedSwap SwapPolicy = "UnlimitedSwap"
	// NoSwapIfLimited is a kubelet up to 1.27: only containers with a memory
	// limit are kept out of swap.
	NoSwapIfLimited SwapPolicy = "NoSwapIfLimited"
)

// KubeletConfig is what a kubelet makes of one command line and its files.
type KubeletConfig struct {
	// Settings holds every setting. The typed ones below are those that cgdoctor
	// acts on, as they take effect.
	Settings Settings
	// UnknownKeys are written in its files, and are like no setting.
	UnknownKeys []Ignored
	// Expected holds each key of the configuration that it was held against, if any.
	Expected []Expected
	// Harmless are the words of its files and flags that are keys, or values that may be shown.
	Harmless []string

	// Driver is the kubelet's own setting, before any answer of the runtime.
	Driver Setting[Driver]
	// AsksRuntime is the KubeletCgroupDriverFromCRI gate.
	AsksRuntime Setting[bool]

	// Endpoint is the path of the runtime's socket, without "unix://". With
	// Dockershim it is Docker's own socket.
	Endpoint   Setting[string]
	Dockershim Setting[bool]

	CgroupRoot             Setting[string] // "/" by default
	CgroupsPerQOS          Setting[bool]
	KubeReservedCgroup     Setting[string]
	SystemReservedCgroup   Setting[string]
	EnforceNodeAllocatable Setting[[]string]
	FailCgroupV1           Setting[bool]

	FailSwapOn   Setting[bool]
	SwapBehavior Setting[string] // as written
	SwapPolicy   Setting[SwapPolicy]

	// NameOverride is the node's name as it is written, or "" where the host name serves.
	NameOverride Setting[string]

	PodLogsDir    Setting[string]
	StaticPodPath Setting[string]
	RootDir       Setting[string]

	// SetDriver holds, for each driver not yet in effect, the change that gives it.
	SetDriver map[Driver]Remedy
	// TolerateSwap is the change that turns FailSwapOn off, while it is on.
	TolerateSwap Remedy
	Excesses     []Excess
	Problems     []Problem
}

// DefaultRootDir is where a kubelet keeps its state, unless --root-dir says otherwise.
const DefaultRootDir = "/var/lib/kubelet"

// LikelyRootDir is RootDir, or the default where that is not known.
func (c *KubeletConfig) LikelyRootDir() string { return cmp.Or(c.RootDir.Or(""), DefaultRootDir) }

// RuntimeName is a container runtime, as the report spells it.
type RuntimeName string

// The runtimes that cgdoctor knows.
const (
	Containerd RuntimeName = "containerd"
	CRIO       RuntimeName = "crio"
	Docker     RuntimeName = "docker"
)

// RuntimeConfig is what a runtime makes of one command line and its files.
type RuntimeConfig struct {
	// Driver is the default handler's.
	Driver Setting[Driver]
	// Handlers are containerd's, by name, the default one included.
	Handlers []Handler
	// Answer is the reply to the CRI call RuntimeConfig. It is known and empty
	// for a runtime that lacks the call.
	Answer Setting[Driver]
	// Socket is the path that the runtime listens on.
	Socket Setting[string]
	// CRIDisabled is true when containerd's CRI plugin is switched off. Driver
	// is then what switching it on would give.
	CRIDisabled Setting[bool]
	// PidsLimit is CRI-O's limit on each container's processes, where that is written.
	PidsLimit Setting[string]

	// SetDriver holds, for each driver, the change that gives it to the default
	// handler and switches CRI on. It lacks a driver that needs no change.
	SetDriver map[Driver]Remedy
	Problems  []Problem
}

// Handler is one of containerd's runtime handlers.
type Handler struct {
	Name string
	Type string
	// Binary is its option BinaryName, or "" for the type's own program.
	Binary  string
	Default bool
	// BuiltIn is set when no file defines the handler. containerd 2 always has
	// such a "runc", even where another handler is the default one.
	BuiltIn bool
	// Driver is unknown for a handler that is not of a runc type.
	Driver Setting[Driver]
	// SwitchDriver is the change that gives this handler the other driver.
	SwitchDriver Remedy
}
