package packages

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

func TestABerkeleyDatabaseIsNotAnEmptyOne(t *testing.T) {
	files := hosttest.Files(t, map[string]string{berkeleyDatabase: "\x00", "/usr/bin/kubelet": "stand-in\n"})
	if _, err := VersionOf(files, "/usr/bin/kubelet"); !strings.Contains(fmt.Sprint(err), "Berkeley DB") {
		t.Errorf("got %v", err)
	}
}
