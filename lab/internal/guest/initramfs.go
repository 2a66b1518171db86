package guest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// writeInitramfs writes an uncompressed "newc" cpio archive that holds the
// init program and the modules, all in its root.
func writeInitramfs(path, initProgram string, modules []string) error {
	var archive bytes.Buffer
	pad := func() { archive.Write(make([]byte, -archive.Len()&3)) }
	add := func(name string, content []byte) {
		archive.WriteString("070701")
		// Inode, mode, owner, group, links, time, size, four device numbers,
		// the name's size and a checksum.
		for _, field := range []int{0, unix.S_IFREG | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
			archive.Write(fmt.Appendf(nil, "%08x", field))
		}
		archive.WriteString(name + "\x00")
		pad()
		archive.Write(content)
		pad()
	}

	sources := map[string]string{"init": initProgram}
	for _, module := range modules {
		sources[filepath.Base(module)] = module
	}
	for name, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		add(name, content)
	}
	add("TRAILER!!!", nil)
	return os.WriteFile(path, archive.Bytes(), 0o644)
}
