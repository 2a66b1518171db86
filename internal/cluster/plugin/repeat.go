package plugin

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// repeatedFlags choose the cluster or change the verdict. Credentials are never printed.
var repeatedFlags = []string{"kubeconfig", "context", "cgdoctor-namespace", "upgrade-to", "expect", "ignore"}

var plainWord = regexp.MustCompile(`^[\w./:=,@+-]+$`)

// repeatCommand returns a command line that asks the same question again, once a node's name is added.
func repeatCommand(command *cobra.Command) string {
	line := command.CommandPath()
	for _, name := range repeatedFlags {
		flag := command.Flag(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			line += " --" + name + " " + shellWord(value)
		}
	}
	return line
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
