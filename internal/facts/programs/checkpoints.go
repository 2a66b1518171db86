package programs

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/config/redact"
	"github.com/cgdoctor/cgdoctor/internal/config/script"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/facts/probe"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

// managerState is as much of either manager's checkpoint as a start is refused for.
type managerState struct {
	PolicyName    string
	DefaultCPUSet string
	// Entries are by pod and container. The CPU manager's are lists of CPUs.
	Entries map[string]map[string]any
	// PodEntries are the CPUs that a pod holds as a whole.
	PodEntries   map[string]struct{ CPUSet string }
	MachineState map[string]struct{ MemoryMap map[string]memoryTable }
}

// memoryTable is one kind of memory on one NUMA node.
type memoryTable struct {
	Total uint64
	// SystemReserved is nil in a bundle that has masked it.
	SystemReserved *uint64
}

// checkpoints looks at the state files with which the kubelet will next start.
type checkpoints struct {
	probe.Reader
	settings node.Settings
	online   string
}

func (c *collection) staleCheckpoints(before script.Trace) (stale []node.StaleCheckpoint) {
	const maxBytes = 4 << 20
	next := c.Kubelet.Next
	about := node.Gap{What: "whether the kubelet accepts its checkpoints", Area: node.CgroupArea, Topic: node.Checkpoints}
	r := checkpoints{probe.New(c.files, about, &c.Gaps), next.Settings, c.nextPlatform.OnlineCPUs}
	for _, manager := range []struct {
		file, key string
		misfit    func(managerState) string
	}{
		{"cpu_manager_state", "cpuManagerPolicy", r.cpuMisfit}, {"memory_manager_state", "memoryManagerPolicy", r.memoryMisfit},
	} {
		policy := next.Settings.Get(manager.key)
		if policy.Or("") == "" || !next.RootDir.Known() {
			continue
		}
		found := node.StaleCheckpoint{Path: path.Join(next.RootDir.Or(""), manager.file)}
		content, err := c.files.ReadUpTo(found.Path, maxBytes)
		if r.Failed(err) {
			continue
		}
		var state managerState
		switch {
		case json.Unmarshal(content, &state) != nil:
			found.Why = "is damaged"
		case !policy.Is(state.PolicyName):
			found.Why, found.Key, found.Setting = "was written under the policy "+redact.Quote(state.PolicyName), manager.key, policy
		case strings.EqualFold(state.PolicyName, "static"):
			found.Why = manager.misfit(state)
		}
		switch changes := before.ChangesTo(found.Path); {
		case found.Why == "":
		case slices.ContainsFunc(changes, func(c script.Change) bool { return c.Certain && c.Kind == script.Removes }):
		case len(changes) > 0:
			r.Unknown(changes[0].Command.Place.String() + " may remove " + found.Path + ", which " + found.Why)
		default:
			stale = append(stale, found)
		}
	}
	return stale
}

func (r checkpoints) cpuMisfit(state managerState) string {
	shared, sharedOK := kubelet.CPUs(state.DefaultCPUSet)
	online, onlineOK := kubelet.CPUs(r.online)
	if !sharedOK || !onlineOK || shared.Sign() == 0 {
		return ""
	}
	held := new(big.Int).Set(shared)
	for _, containers := range state.Entries {
		for _, list := range containers {
			if pinned, ok := kubelet.CPUs(fmt.Sprint(list)); ok {
				held.Or(held, pinned)
			}
		}
	}
	for _, pod := range state.PodEntries {
		if pinned, ok := kubelet.CPUs(pod.CPUSet); ok {
			held.Or(held, pinned)
		}
	}
	listed := r.settings.Get("reservedSystemCPUs").Or("")
	reserved, _ := kubelet.CPUs(listed)
	// That option keeps the reserved CPUs out of the checkpoint.
	strict, _ := strconv.ParseBool(r.settings.Get("cpuManagerPolicyOptions.strict-cpu-reservation").Or("true"))
	switch {
	case !strict && reserved != nil && reserved.Sign() > 0 && new(big.Int).AndNot(online, reserved).Cmp(held) == 0:
		return "lacks the reserved CPUs, " + listed + ", as if written under strict-cpu-reservation, which is off now"
	case online.Sign() > 0 && (!kubelet.IsSubset(held, online) || !strict && held.Cmp(online) != 0):
		return "was written for other CPUs than those online now, " + r.online
	case reserved == nil || !r.settings.Get("cpuManagerPolicyOptions.strict-cpu-reservation").Known():
	case strict && new(big.Int).And(reserved, shared).Sign() != 0:
		return "shares out CPUs that strict-cpu-reservation keeps back, " + listed
	case strict && online.Sign() > 0 && r.leavesCPUsOut(held, reserved, online):
		return "was written for other CPUs than those that are online and not reserved now"
	case !strict && !kubelet.IsSubset(reserved, shared):
		return "has given a container a CPU that is now in reservedSystemCPUs, " + listed
	}
	return ""
}

// leavesCPUsOut reports whether the CPUs that a checkpoint lacks are others than the reserved ones.
func (r checkpoints) leavesCPUsOut(held, listed, online *big.Int) bool {
	lacking := new(big.Int).AndNot(online, held)
	if listed.Sign() > 0 {
		return lacking.Cmp(listed) != 0
	}
	var amount float64
	for _, key := range []string{"kubeReserved.cpu", "systemReserved.cpu"} {
		part, isAmount := kubelet.Amount(r.settings.Get(key).Or("unknown"))
		if !isAmount {
			return false
		}
		amount += math.Round(part * 1000)
	}
	return float64(kubelet.CountCPUs(lacking)) != math.Ceil(amount/1000)
}

func (r checkpoints) memoryMisfit(state managerState) string {
	for _, id := range slices.Sorted(maps.Keys(state.MachineState)) {
		number, err := strconv.ParseUint(id, 10, 16)
		if err != nil {
			return "is damaged"
		}
		meminfo, _ := r.Text(fmt.Sprintf("/sys/devices/system/node/node%d/meminfo", number))
		now, known := kernel.Meminfo(strings.ReplaceAll(meminfo, "Node "+id+" ", ""), "MemTotal").Get()
		kinds := state.MachineState[id].MemoryMap
		var withHugePages uint64
		for _, kind := range kinds {
			withHugePages += kind.Total
		}
		if then := kinds["memory"].Total; known && now != then && now != withHugePages {
			return fmt.Sprintf("gives NUMA node %d a total of %d KiB, and it now has %d KiB", number, then>>10, now>>10)
		}
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			if why := r.tableMisfit(kubelet.NUMAResource{Node: int(number), Name: name}, kinds[name]); why != "" {
				return why
			}
		}
	}
	return ""
}

func (r checkpoints) tableMisfit(resource kubelet.NUMAResource, table memoryTable) string {
	pageSize, isHuge := strings.CutPrefix(resource.Name, "hugepages-")
	pageBytes, isSize := kubelet.Amount(pageSize)
	if resource.Name != "memory" && (!isHuge || !isSize) {
		return ""
	}
	reserved, isRead := kubelet.ReservedMemory(r.settings.Get("reservedMemory").Or("unknown"))
	if then := table.SystemReserved; isRead && then != nil && *then != reserved[resource] {
		return fmt.Sprintf("reserves %d KiB of %s on NUMA node %d, and reservedMemory now has %d KiB",
			*then>>10, resource.Name, resource.Node, reserved[resource]>>10)
	}
	if !isHuge {
		return ""
	}
	text, _ := r.Text(fmt.Sprintf("/sys/devices/system/node/node%d/hugepages/hugepages-%dkB/nr_hugepages", resource.Node, uint64(pageBytes)>>10))
	if pages, err := strconv.ParseUint(text, 10, 64); err == nil && pages*uint64(pageBytes) != table.Total {
		return fmt.Sprintf("gives NUMA node %d %d KiB of %s, and it now has %d KiB", resource.Node, table.Total>>10, resource.Name, pages*uint64(pageBytes)>>10)
	}
	return ""
}
