package node

import "testing"

func TestIsWithin(t *testing.T) {
	for _, c := range []struct {
		name, ancestor string
		want           bool
	}{
		{"/kubepods", "/kubepods", true},
		{"/kubepods/pod1", "/kubepods", true},
		{"/kubepods/pod1", "/kubepods/", true},
		{"/kubepods", "/", true},
		{"/", "/", true},
		{"/kubepods.slice", "/kubepods", false},
		{"/", "/kubepods", false},
		{"/kubepods", "", false},
		{"", "/", false},
	} {
		if got := IsWithin(c.name, c.ancestor); got != c.want {
			t.Errorf("IsWithin(%q, %q) = %v", c.name, c.ancestor, got)
		}
	}
}
