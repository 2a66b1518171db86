// Package render writes reports as text for a person.
package render

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

// Style is what the output device can show.
type Style struct {
	// Width is that of the terminal. It is 0 for other output, which gets defaultWidth.
	Width  int
	Colour bool
	// Verbose leaves nothing out of a report.
	Verbose bool
	// FixCommand is the "cgdoctor fix" for the node of a report. Without it, a report spells out every step.
	FixCommand string
}

const (
	defaultWidth = 80
	// rowColumn is where the text of a row starts.
	rowColumn = 14
	// overhangIndent is for a path or a command that is too long for its column.
	overhangIndent = 6
)

// StyleFor fits a terminal, and leaves all other output plain. It honours NO_COLOR.
func StyleFor(out io.Writer) Style {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return Style{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return Style{Width: width, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// colour is the parameter of an ANSI escape.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "1;31"
	green  colour = "1;32"
	yellow colour = "1;33"
	cyan   colour = "36"
)

// page collects lines. All text passes through printable, since much of it is
// names that workloads choose.
type page struct {
	strings.Builder
	style Style
	// caveat is written once, right below the first heading.
	caveat string
	// hasFixCommand is set once Style.FixCommand is on the page.
	hasFixCommand bool
}

func (p *page) paint(c colour, text string) string {
	if !p.style.Colour || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (p *page) blank() { p.WriteByte('\n') }

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }

func (p *page) columns() int { return cmp.Or(p.style.Width, defaultWidth) }

// labelled writes a label in a column of that width, and wraps text beside it.
// What is too wide for its place, be it the label or a path, gets a line of its own.
func (p *page) labelled(c colour, label string, column int, text string) {
	label = printable.Line(label)
	for _, line := range wrap(printable.Line(text), p.columns()-column) {
		indent := column
		if column+width(line) > p.columns() {
			indent = min(column, overhangIndent)
		}
		head := p.paint(c, label) + strings.Repeat(" ", max(0, indent-width(label)))
		if line != "" && width(strings.TrimRight(label, " ")) >= max(indent, 1) {
			p.WriteString(head + "\n")
			head = strings.Repeat(" ", indent)
		}
		p.WriteString(strings.TrimRight(head+line, " ") + "\n")
		label = ""
	}
}

// title writes a bold text from the left margin.
func (p *page) title(text string) {
	for _, line := range wrap(printable.Line(text), p.columns()) {
		p.WriteString(p.paint(bold, line) + "\n")
	}
}

// row writes an indented label with its text.
func (p *page) row(label, format string, args ...any) {
	if label != "" {
		label = "  " + label
	}
	p.labelled(faint, label, rowColumn, fmt.Sprintf(format, args...))
}

// Paragraph wraps a text, such as an error, beside a label.
func Paragraph(label, text string, style Style) string {
	p := &page{style: style}
	p.labelled(plain, label, width(label)+1, text)
	return p.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
