package manual_test

import (
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/manual"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func TestManualListsMessageIDs(t *testing.T) {
	rows := table{{"Finding", "`MESSAGE_ID`"}}
	for _, kind := range rules.Kinds() {
		rows = append(rows, []string{code(string(kind.ID)), code(kind.MessageID)})
	}
	manual.ExpectSection(t, "docs/reference/message-ids.md", "message ids", rows.String())
}
