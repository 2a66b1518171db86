package pods

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math/big"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	// checkpointFile is what the kubelet keeps for resizing pods in place, from 1.33.
	checkpointFile = "allocated_pods_state"
	// maxCheckpointBytes holds some 20,000 containers.
	maxCheckpointBytes = 4 << 20
)

var errCheckpointLayout = errors.New("it is not a checkpoint in a known format")

type resourceKey struct{ podUID, container string }

// resources are what a container's spec asks for. A limit of 0 is none.
type resources struct {
	request, limit node.Bytes
	milliCPULimit  node.Count
}

// Allocations are the limits that the kubelet has granted. It writes them before it asks the runtime for a resize.
type Allocations struct{ specs map[resourceKey]resources }

// ReadAllocations reads the checkpoint in the kubelet's root directory as it is now.
func ReadAllocations(files *host.Files, rootDir string) (Allocations, error) {
	specs, err := readCheckpoint(files, rootDir+"/"+checkpointFile)
	return Allocations{specs}, err
}

// Limits returns those of one container. Each is 0 if it has none, and unknown if the checkpoint lacks the container.
func (a Allocations) Limits(podUID, container string) node.Resources {
	spec := a.specs[resourceKey{podUID, container}]
	return node.Resources{Memory: spec.limit, MilliCPU: spec.milliCPULimit}
}

func readCheckpoint(files *host.Files, name string) (map[resourceKey]resources, error) {
	content, err := files.ReadUpTo(name, maxCheckpointBytes)
	if err != nil {
		return nil, err
	}
	specs, ok := parseCheckpoint(content)
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errCheckpointLayout}
	}
	return specs, nil
}

func parseCheckpoint(content []byte) (map[resourceKey]resources, bool) {
	var checkpoint struct{ Data string }
	var state struct {
		Entries map[string]struct {
			ContainerResources map[string]struct{ Requests, Limits map[string]string }
		}
	}
	if json.Unmarshal(content, &checkpoint) != nil || json.Unmarshal([]byte(checkpoint.Data), &state) != nil {
		return nil, false
	}
	specs := map[resourceKey]resources{}
	for uid, pod := range state.Entries {
		for name, spec := range pod.ContainerResources {
			specs[resourceKey{uid, name}] = resources{
				request:       parseQuantity(cmp.Or(spec.Requests["memory"], "0")),
				limit:         parseQuantity(cmp.Or(spec.Limits["memory"], "0")),
				milliCPULimit: parseScaled(cmp.Or(spec.Limits["cpu"], "0"), 1000),
			}
		}
	}
	return specs, true
}

var quantityUnits = map[string]string{
	"": "1", "m": "1/1000", "k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15",
	"Ki": "0x1p10", "Mi": "0x1p20", "Gi": "0x1p30", "Ti": "0x1p40", "Pi": "0x1p50",
	"e3": "1e3", "e6": "1e6", "e9": "1e9", "e12": "1e12",
}

// parseQuantity reads the canonical form of a Kubernetes quantity, such as
// "64Mi", and rounds up to whole bytes as the kubelet does.
func parseQuantity(text string) node.Bytes { return parseScaled(text, 1) }

// parseScaled multiplies a quantity before it rounds it up.
func parseScaled(text string, factor int64) node.Count {
	suffix := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(suffix)]
	count, countOK := new(big.Int).SetString(digits, 10)
	unit, unitOK := new(big.Rat).SetString(quantityUnits[suffix])
	if !countOK || !unitOK {
		return node.Bytes{}
	}
	count.Mul(count, big.NewInt(factor))
	bytes, remainder := new(big.Int).QuoRem(count.Mul(count, unit.Num()), unit.Denom(), new(big.Int))
	bytes.Add(bytes, big.NewInt(int64(remainder.Sign())))
	if !bytes.IsUint64() {
		return node.Bytes{}
	}
	return node.Measured(bytes.Uint64())
}
