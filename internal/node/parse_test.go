package node

import (
	"encoding/json"
	"testing"
)

func FuzzParseVersion(f *testing.F) {
	for _, seed := range []string{"1.29", "v1.29.4+k3s1", "1.6.20~ds1", "19.03.6", "1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version, err := ParseVersion(text)
		if err != nil {
			return
		}
		if again, err := ParseVersion(version.String()); again != version {
			t.Errorf("%q prints as %q, which reads as %v with error %v", text, version, again, err)
		}
	})
}

func TestBytesKeepUnknownAndUnlimitedApartFromZero(t *testing.T) {
	for amount, want := range map[Bytes][2]string{
		{}:                {"null", "unknown"},
		Measured(0):       {"0", "0"},
		Measured(NoLimit): {`"max"`, "max"},
		Measured(3 << 19): {"1572864", "1.5 MiB"},
	} {
		text, _ := json.Marshal(amount)
		again := Measured(7)
		if err := json.Unmarshal(text, &again); err != nil || again != amount || [2]string{string(text), amount.String()} != want {
			t.Errorf("%#v is %s and %s, and reads back as %#v with error %v", amount, text, amount, again, err)
		}
	}
}
