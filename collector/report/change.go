package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// ChangeKind is the kind of thing that was changed.
type ChangeKind string

// The kinds of change.
const (
	FileChange  ChangeKind = "file"
	SwapChange  ChangeKind = "swap"
	LimitChange ChangeKind = "limit"
)

// Action is what was done to a file, a swap device or a limit.
type Action string

// The actions.
const (
	Created   Action = "created"
	Written   Action = "written"
	Deleted   Action = "deleted"
	TurnedOn  Action = "turned on"
	TurnedOff Action = "turned off"
)

// Change is one change to the node: what was done, and by whom.
type Change struct {
	Time time.Time  `json:"time"`
	Kind ChangeKind `json:"kind"`
	// Path is the file, the swap device, or the cgroup's file.
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Pod and Container say whose limit it is. Both are empty for the pod root's.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	// Settings is empty for swap, and for a file such as a script, which has none.
	Settings []SettingChange `json:"settings,omitempty"`
	// Actors is empty when the writer is not known. It has several when what
	// lay between their writes was not seen.
	Actors []Actor `json:"actors,omitempty"`
	Note   string  `json:"note,omitempty"`
	// Raised holds the ids of the findings that the change raised.
	Raised []FindingID `json:"raised,omitempty"`
	// Count is set on an entry that sums up so many changes of limits by one
	// writer. Path and Settings are then those of the last.
	Count int `json:"count,omitempty"`
	// Cursor marks its place in the daemon's history, as in an Event.
	Cursor string `json:"cursor,omitempty"`
	// Missed is how many changes before this one are no longer kept.
	Missed int `json:"missed,omitempty"`
}

// SettingChange is one setting's old and new value. An empty side means that it
// was not set. A value that could be a secret is masked.
type SettingChange struct {
	Key string `json:"key"`
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

func (s SettingChange) String() string {
	return s.Key + ": " + cmp.Or(s.Old, "not set") + " -> " + cmp.Or(s.New, "not set")
}

// Actor is a process as the kernel saw it at the moment of a write. The process
// chose its own Comm and Script. Unit and Pod come from its cgroup.
type Actor struct {
	// PID is 0 for a process outside the daemon's PID namespace, and where one
	// Actor stands for many runs of a command.
	PID    int    `json:"pid,omitempty"`
	Comm   string `json:"comm"`
	Script string `json:"script,omitempty"`
	Cgroup string `json:"cgroup,omitempty"`
	Unit   string `json:"unit,omitempty"`
	Pod    string `json:"pod,omitempty"`
	// LoginUID and LoginUser say who logged in, whatever sudo made of them since.
	LoginUID  *uint32 `json:"loginUid,omitempty"`
	LoginUser string  `json:"loginUser,omitempty"`
}

func (a Actor) String() string {
	text := a.Comm
	if a.PID != 0 {
		text += fmt.Sprintf(" (pid %d)", a.PID)
	}
	if a.Script != "" {
		text += ", from " + a.Script
	}
	if a.Pod != "" {
		text += ", in pod " + a.Pod
	} else if a.Unit != "" {
		text += ", in " + a.Unit
	}
	if a.LoginUID != nil {
		text += ", logged in as " + cmp.Or(a.LoginUser, fmt.Sprint("uid ", *a.LoginUID))
	}
	return text
}

// What says what was changed, as in "/etc/docker/daemon.json deleted".
func (c Change) What() string {
	subject := c.Path
	if c.Kind == SwapChange {
		subject = "swap " + c.Path
	}
	if c.Pod != "" {
		file := c.Path[strings.LastIndexByte(c.Path, '/')+1:]
		subject = strings.TrimSuffix(file+" of "+c.Pod+" "+c.Container, " ")
	}
	if c.Count > 0 {
		return fmt.Sprintf("%d more limits written, the last %s", c.Count, subject)
	}
	return subject + " " + string(c.Action)
}

// Who completes What, as in "by rm (pid 2211), in gpu-prep.service".
func (c Change) Who() string {
	switch len(c.Actors) {
	case 0:
		return "by a writer that is not known"
	case 1:
		return "by " + c.Actors[0].String()
	}
	names := make([]string, len(c.Actors))
	for i, actor := range c.Actors {
		names[i] = actor.String()
	}
	return "by several writers, too close together to tell apart: " + strings.Join(names, "; ")
}
