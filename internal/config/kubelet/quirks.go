package kubelet

import (
	"fmt"
	"slices"

	"github.com/cgdoctor/cgdoctor/internal/node"
)

// applyQuirks covers the keys that do not merge as others of their type do.
func (r *resolver) applyQuirks(o *outcome) {
	byFlag := o.written() && o.winner.from == node.FromFlag
	switch o.field.Key {
	case "logging.flushFrequency":
		if r.minor == 23 && o.written() && !byFlag {
			o.winner.why, o.winner = "kubelet 1.23 replaces it with the flag's default", nil
		}
	case "logging.vmodule":
		if byFlag {
			r.appendToFiles(o)
		}
	case "nodeStatusReportFrequency":
		// Defaults are filled in again after the drop-ins, when the other key has its own.
		if reset := o.winner != nil && o.winner.value == nil && o.winner.source.patches; reset && r.minor >= dropInsVersioned {
			o.field.fallback, o.field.note = "10s", "it follows nodeStatusUpdateFrequency, once a drop-in has reset it"
			if update := r.setting("nodeStatusUpdateFrequency").inFiles; update != nil {
				o.field.fallback = fmt.Sprint(update.value)
			}
		}
	}
}

// appendToFiles follows a flag that adds to a list. Drop-ins without a main file are
// merged over what the flags gave, and the flags are then read once more.
func (r *resolver) appendToFiles(o *outcome) {
	added, isList := o.winner.value.([]string)
	var before []string
	if o.inFiles != nil {
		before, _ = o.inFiles.value.([]string)
		o.writings = slices.DeleteFunc(o.writings, func(w *writing) bool { return w == o.inFiles })
	} else if r.hasDropInFolder && !r.hasMain {
		before = added
	}
	if isList {
		o.winner.value = slices.Concat(before, added)
	}
}
