package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/cgroupfs"
	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/facts/counters"
	"github.com/cgdoctor/cgdoctor/internal/facts/pods"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/facts/process"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

const whetherEnforced = "whether the kernel has the limits that were asked for"

// EnforcementReader holds the kernel's limits against those that were asked for. It
// remembers the runtime's answers. It is for one goroutine, and its zero value is ready.
type EnforcementReader struct {
	// Repeats is set by a caller that reads again and again, so that containers can be resized in between.
	Repeats bool

	// These are by container id.
	asked, enforced map[string]node.Resources
	// wasAsked includes those of which the runtime told nothing, as an old one does of all.
	wasAsked map[string]bool
}

// comparison is one reading of an EnforcementReader.
type comparison struct {
	reading
	*EnforcementReader
}

// Read returns the containers whose limits in the kernel are the looser ones.
func (last *EnforcementReader) Read(ctx context.Context, in Input) (e node.Enforcement) {
	r := comparison{in.begin(), last}
	notes := r.notes(whetherEnforced, node.CgroupArea, node.AskedLimits, &e.Gaps)
	e.PodRoot = r.podRootLimit(notes)

	var limited []node.LooseContainer
	known := map[string]node.Resources{}
	for _, pod := range r.node.Tree.Pods {
		for _, c := range apps(pod) {
			if pod.QoS != cgroupfs.BestEffort {
				limited = append(limited, node.LooseContainer{Pod: pod, Container: c})
			}
			if asked, held := r.asked[c.ID]; held {
				known[c.ID] = asked
			}
		}
	}
	r.asked = known
	if r.Repeats {
		r.forgetResized(limited)
	}
	err := r.askAboutNew(ctx, limited)
	// The runtime is asked again about the loose ones: a resize may have come in between.
	if e.Loose = r.loose(limited, notes); err == nil && len(e.Loose) > 0 {
		err = r.askRuntime(ctx, e.Loose)
		e.Loose = r.withoutResizedUp(r.loose(e.Loose, notes))
	}
	if err != nil { // it may have resized them since it last spoke
		notes.Doubt(err.Error())
		for _, c := range e.Loose {
			e.Unchecked = append(e.Unchecked, c.Pod)
		}
		e.Loose = nil
	}
	return e
}

// forgetResized drops the runtime's answer about each container whose limits have
// moved in the kernel. After a resize down, the old answer would excuse the old limit.
func (r comparison) forgetResized(limited []node.LooseContainer) {
	before := r.enforced
	r.enforced = map[string]node.Resources{}
	for _, c := range limited {
		id := c.Container.ID
		if _, told := r.asked[id]; !told && r.wasAsked[id] {
			continue
		}
		if r.enforced[id], _ = r.counters.Enforced(c.Container); r.enforced[id] != before[id] { // loose notes a failure
			delete(r.asked, id)
			delete(r.wasAsked, id)
		}
	}
}

// askAboutNew asks about each container until the runtime has answered without an error.
func (r comparison) askAboutNew(ctx context.Context, limited []node.LooseContainer) error {
	var open []node.LooseContainer
	all := map[string]bool{}
	for _, c := range limited {
		id := c.Container.ID
		all[id] = true
		if _, told := r.asked[id]; !told && !r.wasAsked[id] {
			open = append(open, c)
		}
	}
	err := r.askRuntime(ctx, open)
	if _, serves := r.node.CRISocket(); err == nil && serves {
		r.wasAsked = all
	}
	return err
}

func (r comparison) askRuntime(ctx context.Context, about []node.LooseContainer) error {
	socket, serves := r.node.CRISocket()
	if len(about) == 0 || !serves {
		return nil
	}
	ids := make([]string, len(about))
	for i, c := range about {
		ids[i] = c.Container.ID
	}
	found, err := r.asker.Resources(ctx, socket, ids)
	maps.Copy(r.asked, found)
	return err
}

func (r comparison) loose(candidates []node.LooseContainer, notes notes) (loose []node.LooseContainer) {
	for _, c := range candidates {
		asked, told := r.asked[c.Container.ID]
		if c.Asked = (node.AskedResources{Resources: asked}); !told && c.Container.OwnMemoryLimit.Positive() {
			c.Asked.Memory, c.Asked.Checkpoint = c.Container.OwnMemoryLimit, r.node.Kubelet.Current.LikelyRootDir()+"/allocated_pods_state"
		}
		if why := r.node.Tree.SpecsUnread; why != "" && !told && !c.Container.OwnMemoryLimit.Known() {
			if enforced, _ := r.counters.Enforced(c.Container); enforced.Memory.Is(node.NoLimit) {
				notes.Unknown(why)
			}
		}
		if r.node.Kubelet.MayPin(c.Pod.QoS, asked.MilliCPU) {
			c.Asked.MilliCPU = node.Count{}
		}
		if min(c.Asked.Memory.Or(node.NoLimit), c.Asked.MilliCPU.Or(node.NoLimit)) == node.NoLimit {
			continue
		}
		var err error
		c.Enforced, err = r.counters.Enforced(c.Container)
		notes.failed(err)
		if isLoose(c) {
			c.MemoryFile = r.counters.PathOf(cmp.Or(c.Container.Inner, c.Container.Cgroup), counters.MemoryLimit)
			loose = append(loose, c)
		}
	}
	return loose
}

func isLoose(c node.LooseContainer) bool {
	return c.Enforced.MemoryLooser(c.Asked.Resources) || c.Enforced.CPULooser(c.Asked.Resources)
}

// withoutResizedUp goes by the kubelet where it has granted more than the runtime says. containerd notes a resize
// only after the kernel has it, and not at all if it stops in between. CRI-O forgets every resize when it restarts.
func (r comparison) withoutResizedUp(candidates []node.LooseContainer) (loose []node.LooseContainer) {
	if len(candidates) == 0 {
		return nil
	}
	// A kubelet without that file cannot resize, and the scan of the pods reports one that cannot be read.
	allocations, _ := pods.ReadAllocations(r.files, r.node.Kubelet.Current.LikelyRootDir())
	larger := func(asked, granted node.Count) node.Count {
		if granted.Or(0) > asked.Or(node.NoLimit) {
			return granted
		}
		return asked
	}
	for _, c := range candidates {
		granted := allocations.Limits(c.Pod.UID, c.Container.Name)
		c.Asked.Memory = larger(c.Asked.Memory, granted.Memory)
		c.Asked.MilliCPU = larger(c.Asked.MilliCPU, granted.MilliCPU)
		if isLoose(c) {
			loose = append(loose, c)
		}
	}
	return loose
}

func (r reading) podRootLimit(notes notes) (root node.PodRootLimit) {
	k := r.node.Kubelet
	enforced := k.Current.EnforceNodeAllocatable
	if !k.Up() || r.node.PodRoot == "" || !slices.Contains(enforced.Or(nil), "pods") {
		return root
	}
	if !k.Settled {
		_, err := process.Uptime(r.files)
		if !probe.IsClosed(err) {
			return root
		}
		root.Doubt = err.Error()
	}
	if !node.Loaded(k.Program, enforced).Known() {
		root.Doubt = k.Stale
	}
	for key := range strings.FieldsSeq("kubeReserved.memory systemReserved.memory") {
		setting := k.Current.Settings.Get(key)
		amount, _ := kubelet.Amount(setting.Or(""))
		if root.Reserved += uint64(max(amount, 0)); amount > 0 && !node.Loaded(k.Program, setting).Known() {
			root.Doubt = k.Stale
		}
	}
	if total := r.node.System.Swap.MemoryBytes; root.Reserved > 0 && root.Reserved < total {
		limit, err := r.counters.Read(r.node.PodRoot, counters.MemoryLimit)
		// A kubelet always sets some limit, so none at all may only mean that a copy has not kept it.
		if !notes.failed(err) && (r.asker.Live() || !limit.Is(node.NoLimit)) {
			root.Limit, root.Allocatable = limit, total-root.Reserved
		}
	}
	root.SetUpBy = k.PID
	return root
}
