package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/output/journal"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

// catalogWidth leaves room for the margin that journalctl -x draws.
const catalogWidth = 76

// catalog is the journal's explanation of each MESSAGE_ID. A finding keeps its
// id when it is cleared, so the text suits both states and names only the
// fields that both have.
func catalog() []byte {
	var out bytes.Buffer
	entry := func(id, subject string, paragraphs ...string) {
		fmt.Fprintf(&out, "-- %s\nSubject: %s\nDefined-By: cgdoctor\nDocumentation: man:cgdoctor(1)\n\n", id, subject)
		for _, paragraph := range paragraphs {
			fmt.Fprintf(&out, "%s\n\n", wrap(paragraph))
		}
	}
	for _, kind := range rules.Kinds() {
		entry(kind.MessageID, string(kind.ID)+" was @CGDOCTOR_STATE@ for @CGDOCTOR_SUBJECT@",
			kind.Meaning,
			"Severity: "+kind.Severity+".",
			"Fix: "+kind.Fix,
			`"cgdoctor status" shows whether it is still active, with the evidence and the steps for this node.`)
	}
	entry(journal.SummaryMessageID, "@CGDOCTOR_SUPPRESSED@ entries about pods were left out",
		"So many pods' findings changed within a minute that this entry sums up the rest. It has the priority of the worst of them.",
		`"cgdoctor events" lists the changes, and "cgdoctor status" the active findings.`)
	entry(journal.ChangeMessageID, "@CGDOCTOR_PATH@ was changed",
		"A config file, swap or a pod's limit was changed. The CGDOCTOR_ACTOR fields name the writer, where it is known.",
		`"cgdoctor changes" lists the changes since the daemon started.`)
	entry(journal.KillMessageID, "A process was killed (@CGDOCTOR_KILL@)",
		"A process of a pod or a node service was killed: at a cgroup's limit, because the machine ran out of memory, "+
			"by the kubelet's eviction, or by a signal from another program.",
		`"cgdoctor why" shows it among what else happened.`)
	return out.Bytes()
}

func wrap(paragraph string) string {
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= catalogWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
