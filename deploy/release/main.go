// Command release makes the files that ship beside the binary. The Makefile
// runs it, and nothing in the product imports it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const usage = `usage: release files DIRECTORY
       release image ARCHIVE NAME:TAG VERSION LICENSE DIRECTORIES
       release plugin DIRECTORY URL VERSION LICENSE BINARIES`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	date, err := sourceDate()
	switch {
	case err != nil:
		return err
	case len(args) == 2 && args[0] == "files":
		return writeFiles(args[1], date)
	case len(args) > 5 && args[0] == "image":
		archive, err := image{name: args[2], version: args[3], license: args[4], builds: args[5:], date: date}.archive()
		if err != nil {
			return err
		}
		return writeFile(args[1], archive)
	case len(args) > 5 && args[0] == "plugin":
		files, err := pluginRelease{url: args[2], version: args[3], license: args[4], binaries: args[5:], date: date}.files()
		if err != nil {
			return err
		}
		return writeAll(args[1], files)
	}
	return errors.New(usage)
}

// sourceDate stands in for the clock, so that two builds of a commit are equal.
func sourceDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		return time.Now().UTC().Truncate(time.Second), nil
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, not a number of seconds", text)
	}
	return time.Unix(seconds, 0).UTC(), nil
}

// writeFiles lays out the generated files as they lie under /usr.
func writeFiles(prefix string, date time.Time) error {
	files, err := manuals(date)
	if err != nil {
		return err
	}
	files["lib/systemd/catalog/cgdoctor.catalog"] = catalog()
	return writeAll(prefix, files)
}

func writeAll(dir string, files map[string][]byte) error {
	for name, content := range files {
		if err := writeFile(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o644)
}
