package pods

import (
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

// realCheckpoint is what kubelet 1.34.3 wrote in the lab.
const realCheckpoint = `{"data":"{\"entries\":{` +
	`\"747f2d7e-ec39-40c7-bdbd-603b34d2c10e\":{\"ContainerResources\":{\"app\":{\"requests\":{\"memory\":\"123M\"}}}},` +
	`\"978edae9-0e1c-4fd2-999d-6f9cb2b324a8\":{\"ContainerResources\":{\"app\":{\"limits\":{\"memory\":\"64Mi\"},\"requests\":{\"memory\":\"64Mi\"}}}},` +
	`\"e42a1915-c5e0-4ac7-b347-1ce27f96ffee\":{\"ContainerResources\":{\"app\":{\"limits\":{\"memory\":\"400Mi\"},\"requests\":{\"memory\":\"200Mi\"}}}},` +
	`\"f53b4e45-b544-461a-b714-2c9f75c54b06\":{\"ContainerResources\":{\"app\":{\"requests\":{\"cpu\":\"10m\"}}}}` +
	`}}","checksum":576425072}`

func TestRequestsOfARealCheckpoint(t *testing.T) {
	files := hosttest.Files(t, map[string]string{
		"/data/kubelet/allocated_pods_state": realCheckpoint,
		"/huge/allocated_pods_state":         realCheckpoint + strings.Repeat(" ", maxCheckpointBytes),
	})
	spec := func(request, limit uint64) resources {
		return resources{node.Measured(request), node.Measured(limit), node.Measured(0)}
	}
	want := map[resourceKey]resources{
		{"747f2d7e-ec39-40c7-bdbd-603b34d2c10e", "app"}: spec(123_000_000, 0),
		{"978edae9-0e1c-4fd2-999d-6f9cb2b324a8", "app"}: spec(64<<20, 64<<20),
		{"e42a1915-c5e0-4ac7-b347-1ce27f96ffee", "app"}: spec(200<<20, 400<<20),
		{"f53b4e45-b544-461a-b714-2c9f75c54b06", "app"}: spec(0, 0),
	}
	if got, err := readCheckpoint(files, "/data/kubelet/allocated_pods_state"); !maps.Equal(got, want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
	if got, err := readCheckpoint(files, "/huge/allocated_pods_state"); !errors.Is(err, host.ErrTooLarge) {
		t.Errorf("a huge checkpoint gives %v and error %v", got, err)
	}
}

// A request of 0 forbids swap, so taking an unknown one for 0 would raise a false alarm.
func TestOtherCheckpointsLeaveRequestsUnknown(t *testing.T) {
	for name, content := range map[string]string{
		"empty":           "",
		"cut short":       realCheckpoint[:len(realCheckpoint)/2],
		"data is no text": `{"data": {"entries": {}}}`,
		"data is no JSON": `{"data": "entries"}`,
		"another layout":  `{"data": "{\"allocationEntries\": {\"uid\": {\"app\": {\"requests\": {\"memory\": \"1Mi\"}}}}}"}`,
		"another type":    strings.Replace(realCheckpoint, `\"123M\"`, "123", 1),
	} {
		if got, _ := parseCheckpoint([]byte(content)); len(got) > 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestParseQuantity(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 0, "4097": 4097, "5k": 5000, "2G": 2e9, "12e6": 12e6, "3Ki": 3072, "1536Mi": 1536 << 20, "2Ti": 2 << 40,
		"1288490188800m": 1288490189, // 1.2Gi, as the API server stores it
	} {
		if got := parseQuantity(text); got != node.Measured(want) {
			t.Errorf("%q is %+v, want %d", text, got, want)
		}
	}
	for _, text := range []string{"", "Mi", "-1Mi", "1.5Gi", "1MB", "1 Mi", "16384Pi", "18446744073709551616"} {
		if got := parseQuantity(text); got.Known() {
			t.Errorf("%q is %+v, want it unknown", text, got)
		}
	}
}

func FuzzParseCheckpoint(f *testing.F) {
	f.Add(realCheckpoint, uint32(64))
	f.Add(`{"entries": {"uid": {"ContainerResources": {"app": {"requests": {"memory": "1e999"}}}}}}`, uint32(0))
	f.Fuzz(func(t *testing.T, text string, count uint32) {
		wrapped, err := json.Marshal(map[string]string{"data": text})
		if err != nil {
			t.Fatal(err)
		}
		for _, content := range [][]byte{[]byte(text), wrapped} {
			if specs, ok := parseCheckpoint(content); !ok && len(specs) > 0 {
				t.Errorf("a checkpoint that is refused gives %v", specs)
			}
		}

		if plain, err := strconv.ParseUint(text, 10, 64); err == nil && parseQuantity(text) != node.Measured(plain) {
			t.Errorf("%q is %+v", text, parseQuantity(text))
		}
		n := uint64(count)
		for suffix, want := range map[string]uint64{"m": (n + 999) / 1000, "G": n * 1e9, "Gi": n << 30} {
			if quantity := strconv.FormatUint(n, 10) + suffix; parseQuantity(quantity) != node.Measured(want) {
				t.Errorf("%q is %+v, want %d", quantity, parseQuantity(quantity), want)
			}
		}
	})
}
