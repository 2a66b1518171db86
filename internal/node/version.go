package node

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a program's release. The zero Version is unknown.
type Version struct {
	Major, Minor, Patch int
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[-+~_.].*)?$`)

// ParseVersion reads forms such as "1.29", "v1.29.4+k3s1" and "1.6.20~ds1".
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a version such as 1.29.4", text)
	}
	var numbers [3]int
	for i := range numbers {
		numbers[i], _ = strconv.Atoi(match[i+1]) // an absent patch level is 0
	}
	if numbers == [3]int{} { // as a build without a version says
		return Version{}, fmt.Errorf("%q names no release", text)
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

// Known reports whether v is a real version.
func (v Version) Known() bool { return v != Version{} }

// AtLeast reports whether v is major.minor or newer.
func (v Version) AtLeast(major, minor int) bool {
	return v.Compare(Version{Major: major, Minor: minor}) >= 0
}

// Compare orders versions as cmp.Compare does.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

func (v Version) String() string {
	if !v.Known() {
		return ""
	}
	if v.Major >= 17 && v.Major <= 19 { // Docker's releases by year and month, such as 19.03
		return fmt.Sprintf("%d.%02d.%d", v.Major, v.Minor, v.Patch)
	}
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}
