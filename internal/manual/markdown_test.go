package manual_test

import "strings"

// table is a Markdown table. Its first row is the heading.
type table [][]string

func (t table) String() string {
	var text strings.Builder
	for i, row := range t {
		for _, cell := range row {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

// code returns a list of names, each as inline code.
func code(names ...string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

// prose keeps the characters of a help text from being read as Markdown.
var prose = strings.NewReplacer("*", `\*`, "<", `\<`, "\n", " ").Replace
