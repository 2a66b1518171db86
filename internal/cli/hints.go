package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// suggestSudo follows up on an error, if that is a refusal by the kernel.
func suggestSudo(stderr io.Writer, err error) {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		_, _ = fmt.Fprintln(stderr, "cgdoctor: this user was denied access; run it again with sudo")
	}
}

// suggestSudoForGaps follows up on a report with gaps, if root could read more of the node than this user.
func (t *targetFlags) suggestSudoForGaps(command *cobra.Command, gaps []report.Gap) {
	if len(gaps) == 0 || os.Geteuid() == 0 {
		return
	}
	files, err := host.Open(t.options.Root)
	if err != nil { // a packed bundle or archive is the same for every user
		return
	}
	// On a running node, the runtime's socket and much of /proc are for root alone.
	if files.Live() || hasUnreadableFile(t.options.Root) {
		_, _ = fmt.Fprintln(command.ErrOrStderr(), "cgdoctor: this user cannot read all of the node; run it again with sudo")
	}
}

// hasUnreadableFile reports whether this user is denied a file or directory in a copy of a node.
func hasUnreadableFile(root string) bool {
	err := filepath.WalkDir(root+"/", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return unix.Access(name, unix.R_OK)
	})
	return errors.Is(err, fs.ErrPermission)
}
