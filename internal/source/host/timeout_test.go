package host_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
)

func TestAHungFolderIsWaitedForOnce(t *testing.T) {
	disk := hosttest.Files(t, map[string]string{"/mnt/a/file": "a", "/mnt/b": "b", "/etc/file": "sound"})
	synctest.Test(t, func(t *testing.T) {
		const timeout = 8 * time.Second
		recovered := make(chan struct{})
		files := disk.WithFault(func(name string, _ host.Access) error {
			if strings.HasPrefix(name, "/mnt/") {
				<-recovered
			}
			return nil
		}).WithTimeout(timeout)
		for _, step := range []struct {
			name string
			wait time.Duration
		}{{"/mnt/a/file", timeout}, {"/mnt/a", 0}, {"/mnt/a/file", 0}, {"/mnt/b", time.Second}} {
			began := time.Now()
			_, err := files.ReadFile(step.name)
			if !errors.Is(err, host.ErrTimeout) || host.Missing(err) || time.Since(began) != step.wait {
				t.Errorf("%s: got %v after %s, want a timeout after %s", step.name, err, time.Since(began), step.wait)
			}
		}
		if content, err := files.ReadFile("/etc/file"); string(content) != "sound" {
			t.Errorf("a file elsewhere gives %q and %v", content, err)
		}

		close(recovered)
		synctest.Wait()
		if content, err := files.ReadFile("/mnt/a/file"); string(content) != "a" {
			t.Errorf("once the file system is back, got %q and %v", content, err)
		}
	})
}

func TestEachPartOfAPathGetsTheWholeTimeout(t *testing.T) {
	disk := hosttest.Files(t, map[string]string{"/a/b/c/d/file": "slow"})
	synctest.Test(t, func(t *testing.T) {
		files := disk.WithFault(func(string, host.Access) error {
			time.Sleep(7 * time.Second)
			return nil
		}).WithTimeout(8 * time.Second)
		if content, err := files.ReadFile("/a/b/c/d/file"); string(content) != "slow" {
			t.Errorf("got %q and %v", content, err)
		}
	})
}
