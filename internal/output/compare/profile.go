package compare

import (
	"encoding/json"
	"fmt"
	"strings"
	"unique"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

// Profile is all that is compared of one node. It holds on to nothing of the
// node itself, and shares its strings with other profiles, so a fleet's stay small.
// As JSON, it goes from a node to the kubectl plugin.
type Profile struct {
	now, next facts
	unread    []unreadPart
}

type unreadPart struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// value is a known value. Values that mean the same, as "1024Mi" and "1Gi" do, have the same Meaning.
type value struct {
	Text    string `json:"text"`
	Meaning string `json:"meaning"`
}

// facts holds values by dotted key. The zero handle is an unknown value. A key
// that is not held is empty, unless a key above it is unknown.
type facts map[unique.Handle[string]]unique.Handle[value]

// put takes nil for an unknown value.
func (f facts) put(key string, v *value) {
	var held unique.Handle[value]
	if v != nil {
		held = unique.Make(*v)
	}
	f[unique.Make(key)] = held
}

// get returns nil for an unknown value.
func (f facts) get(key string) *value {
	for above := key; ; {
		held, isHeld := f[unique.Make(above)]
		switch dot := strings.LastIndexByte(above, '.'); {
		case isHeld && held == (unique.Handle[value]{}):
			return nil
		case isHeld && above == key:
			return new(held.Value())
		case isHeld, dot < 0:
			return &value{}
		default:
			above = above[:dot]
		}
	}
}

type profileJSON struct {
	SchemaVersion int               `json:"schemaVersion"`
	Now           map[string]*value `json:"now"`
	Next          map[string]*value `json:"next"`
	Unread        []unreadPart      `json:"unread"`
}

// MarshalJSON writes unknown values as null.
func (p *Profile) MarshalJSON() ([]byte, error) {
	valuesOf := func(f facts) map[string]*value {
		values := map[string]*value{}
		for key := range f {
			values[key.Value()] = f.get(key.Value())
		}
		return values
	}
	return json.Marshal(profileJSON{report.SchemaVersion, valuesOf(p.now), valuesOf(p.next), p.unread})
}

// UnmarshalJSON refuses JSON that is not a profile, as that would be like any other such.
func (p *Profile) UnmarshalJSON(text []byte) error {
	var decoded profileJSON
	if err := json.Unmarshal(text, &decoded); err != nil {
		return err
	}
	if decoded.SchemaVersion != report.SchemaVersion || len(decoded.Now) == 0 {
		return fmt.Errorf("it is not a profile of schemaVersion %d", report.SchemaVersion)
	}
	factsOf := func(values map[string]*value) facts {
		f := make(facts, len(values))
		for key, v := range values {
			f.put(key, v)
		}
		return f
	}
	*p = Profile{now: factsOf(decoded.Now), next: factsOf(decoded.Next), unread: decoded.Unread}
	return nil
}
