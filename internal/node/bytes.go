package node

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
)

// Bytes is an amount that may be unknown. In JSON it is a number, "max" for
// NoLimit, or null.
type Bytes struct {
	Value uint64
	Known bool
}

// NoLimit is the Value of a limit that is not set.
const NoLimit = math.MaxUint64

// Measured returns a known amount.
func Measured(value uint64) Bytes { return Bytes{Value: value, Known: true} }

func (b Bytes) String() string {
	switch {
	case !b.Known:
		return "unknown"
	case b.Value == NoLimit:
		return "max"
	case b.Value == 0:
		return "0"
	}
	amount, unit := float64(b.Value), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + unit
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	switch {
	case !b.Known:
		return []byte("null"), nil
	case b.Value == NoLimit:
		return []byte(`"max"`), nil
	}
	return json.Marshal(b.Value)
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(text []byte) error {
	switch *b = Measured(NoLimit); string(text) {
	case "null":
		*b = Bytes{}
	case `"max"`:
	default:
		return json.Unmarshal(text, &b.Value)
	}
	return nil
}
