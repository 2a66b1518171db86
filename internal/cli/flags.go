package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/collector/client"
	"github.com/cgdoctor/cgdoctor/internal/rules"
)

func addSocket(command *cobra.Command) *string {
	return command.Flags().String("socket", client.DefaultSocket, "the daemon's unix socket")
}

func findingNames() []string {
	var names []string
	for _, kind := range rules.Kinds() {
		names = append(names, string(kind.ID))
	}
	return names
}

// rootFlag is --root. A second one must not silently replace the first.
type rootFlag struct {
	root  *string
	isSet bool
}

func (r *rootFlag) Set(text string) error {
	if r.isSet {
		return errors.New(`--root is already given; one node is read at a time, and "cgdoctor diff" compares several`)
	}
	if text == "" { // as from a variable that is not set
		return errors.New("it needs a directory or a bundle")
	}
	*r.root, r.isSet = text, true
	return nil
}

func (r *rootFlag) String() string { return *r.root }
func (*rootFlag) Type() string     { return "PATH" }

// textFlag keeps a flag's text for package target, to which an empty text would mean "not given".
type textFlag struct {
	// form names the value in help.
	form string
	keep func(text string)
}

func (f textFlag) Set(text string) error {
	if text == "" { // as from a variable that is not set
		return errors.New("it needs a value")
	}
	f.keep(text)
	return nil
}

func (textFlag) String() string { return "" }
func (f textFlag) Type() string { return f.form }
