package node

// ProblemKind keeps "the program would refuse this" apart from "could not tell".
type ProblemKind int

// The kinds of problem with a program's files.
const (
	// Unreadable means that cgdoctor could not read or follow something. The
	// program itself may be fine.
	Unreadable ProblemKind = iota
	// Refused means that the program would not start, or not serve pods.
	Refused
	// Absent means that a file which the program needs does not exist. For a
	// kubelet's main config, that is a node which has not joined a cluster.
	Absent
)

// Problem is a fault in, or a failure to read, a program's files.
type Problem struct {
	Kind  ProblemKind
	Place Place
	// Message names the cause, without the place. It quotes keys, and values
	// only of the settings that cgdoctor resolves: others could be secrets.
	Message string
	Remedy  Remedy
}

func (p Problem) String() string {
	if p.Place.Path == "" {
		return p.Message
	}
	return p.Place.String() + ": " + p.Message
}

// Remedy is a change to a program's files.
type Remedy struct {
	// Advice is the change as an imperative phrase that names file and line,
	// such as `add "version = 2" as line 1 of /etc/containerd/config.toml`.
	// It leaves out restarts.
	Advice string
	// Brief, if set, is a short form of a long Advice.
	Brief string
	// Edits make the change. There are none where only a person can.
	Edits []Edit
	// File is the one that a person has to edit, where there are no Edits.
	File string
	// Command makes the change, where no file is to be edited. Advice then says what it is for.
	Command Command
	// Undo takes back what Command did to the node's files.
	Undo Command
	// Lasting is a further step, for a file that is written again at join or boot.
	Lasting string
	// NeedsReboot is set for a change that only a reboot loads.
	NeedsReboot bool
}

// Edit replaces Remove lines of a file, from Line on, with Insert. Lines count
// from 1 in the file as it is now; Line 0 appends, creating the file if need be.
// Insert holds lines without their endings: the file's own are kept.
type Edit struct {
	Path   string
	Line   int
	Remove int
	Insert []string
}
