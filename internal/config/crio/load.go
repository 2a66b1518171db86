package crio

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/config/tomltree"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// Limits on what the folder of drop-ins may pull in.
const (
	maxEntries    = 256
	maxTotalBytes = 4 << 20
)

// loader reads CRI-O's files in the order in which it applies them.
type loader struct {
	files   *host.Files
	dialect tomltree.Dialect
	loaded  []*tomltree.File

	entries, totalBytes int
}

// load returns the problem that stopped it, if any. An empty name is skipped.
func (l *loader) load(main writing, folder string) *node.Problem {
	if main.Value != "" {
		if _, err := l.files.Stat(main.Value); !errors.Is(err, syscall.ENOENT) || main.From != node.FromDefault {
			if problem := l.loadFile(main.Value); problem != nil {
				return problem
			}
		}
	}
	if folder == "" {
		return nil
	}
	info, err := l.files.Stat(folder)
	switch {
	case errors.Is(err, syscall.ENOENT):
		return nil
	case err == nil && !info.IsDir():
		return l.loadFile(folder)
	}
	// Nor does CRI-O enter the folder itself if it is a link: it reads it as a file.
	if _, err := l.files.Readlink(folder); err == nil && !strings.HasSuffix(folder, "/") {
		return l.loadFile(folder)
	}
	return l.loadFolder(folder)
}

// loadFolder takes every file, whatever its name, and enters no link.
func (l *loader) loadFolder(folder string) *node.Problem {
	entries, err := l.files.ReadDir(folder)
	if err != nil {
		return unreadable(folder, "cannot list the directory: "+host.Cause(err).Error())
	}
	if l.entries += len(entries); l.entries > maxEntries {
		return unreadable(folder, fmt.Sprintf("there are more than %d drop-ins", maxEntries))
	}
	for _, entry := range entries {
		load := l.loadFile
		if entry.IsDir() {
			load = l.loadFolder
		}
		if problem := load(path.Join(folder, entry.Name())); problem != nil {
			return problem
		}
	}
	return nil
}

func (l *loader) loadFile(name string) *node.Problem {
	content, err := l.files.ReadFile(name)
	switch {
	case host.Missing(err) || errors.Is(err, syscall.EISDIR):
		return &node.Problem{
			Kind: node.Refused, Place: node.Place{Path: name},
			Message: "CRI-O cannot load this file: " + host.Cause(err).Error(),
			Remedy:  node.Remedy{Advice: "make " + name + " a real file or directory, or remove what points to it"},
		}
	case err != nil:
		return unreadable(name, "cannot read the file: "+host.Cause(err).Error())
	}
	if l.totalBytes += len(content); l.totalBytes > maxTotalBytes {
		return unreadable(name, fmt.Sprintf("the files add up to more than %d MiB", maxTotalBytes>>20))
	}
	file, err := tomltree.Parse(name, content, l.dialect)
	if err != nil {
		return new(tomltree.Problem(name, err))
	}
	for _, known := range []option{managerOption, conmonOption, listenOption} {
		if problem := checkKinds(file, known.keys); problem != nil {
			return problem
		}
	}
	l.loaded = append(l.loaded, file)
	return nil
}

// checkKinds expects tables on the way to a key, and a string there.
func checkKinds(file *tomltree.File, keys []string) *node.Problem {
	for i, key := range keys {
		kind := tomltree.Table
		if i == len(keys)-1 {
			kind = tomltree.String
		}
		if value := file.Root.Fold(keys[:i+1]...); value != nil && !value.Is(kind) {
			return &node.Problem{
				Kind: node.Refused, Place: value.Place(), Message: fmt.Sprintf("%s must be %s", key, kind),
				Remedy: node.Remedy{Advice: fmt.Sprintf("make %s at %s %s", key, value.Place(), kind)},
			}
		}
	}
	return nil
}

func unreadable(name, message string) *node.Problem {
	return &node.Problem{Kind: node.Unreadable, Place: node.Place{Path: name}, Message: message}
}
