package render

import (
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

const (
	columnGap       = 2
	narrowestColumn = 10
)

type column struct {
	title string
	// figure columns are aligned to the right and never narrowed.
	figure bool
}

type tableRow struct {
	colour colour
	// indent precedes the first cell and is kept when that is cut.
	indent string
	cells  []string
}

// grid is a table with a width for each column. Its first row holds the titles.
type grid struct {
	columns []column
	rows    []tableRow
	widths  []int
}

// newGrid makes each column as wide as its widest cell.
func newGrid(columns []column, rows []tableRow) *grid {
	titles := tableRow{colour: bold}
	for _, c := range columns {
		titles.cells = append(titles.cells, c.title)
	}
	g := &grid{columns: columns, rows: append([]tableRow{titles}, rows...), widths: make([]int, len(columns))}
	for _, row := range g.rows {
		for i, cell := range row.cells {
			row.cells[i] = printable.Line(cell)
			g.widths[i] = max(g.widths[i], row.width(i))
		}
	}
	return g
}

func (r tableRow) width(column int) int {
	switch {
	case column >= len(r.cells):
		return 0
	case column == 0:
		return width(r.indent) + width(r.cells[0])
	}
	return width(r.cells[column])
}

func (g *grid) width() int {
	total := columnGap * (len(g.widths) - 1)
	for _, w := range g.widths {
		total += w
	}
	return total
}

// narrow takes a character at a time from the text column where that costs least, until the grid fits.
func (g *grid) narrow(room int, cost func(column int) float64) {
	for i := range g.widths {
		g.widths[i] = min(g.widths[i], room)
	}
	for g.width() > room {
		cheapest := -1
		for i, c := range g.columns {
			if !c.figure && g.widths[i] > narrowestColumn && (cheapest < 0 || cost(i) < cost(cheapest)) {
				cheapest = i
			}
		}
		if cheapest < 0 {
			return
		}
		g.widths[cheapest]--
	}
}

// line aligns a row's cells, and cuts those that are wider than their column.
func (g *grid) line(row tableRow) string {
	cells := make([]string, len(row.cells))
	for i, cell := range row.cells {
		room := g.widths[i]
		switch {
		case g.columns[i].figure:
			cells[i] = strings.Repeat(" ", max(0, room-width(cell))) + cell
		case i == 0:
			cells[i] = pad(shorten(row.indent+shorten(cell, max(1, room-width(row.indent))), room), room)
		default:
			cells[i] = pad(shorten(cell, room), room)
		}
	}
	return strings.TrimRight(strings.Join(cells, strings.Repeat(" ", columnGap)), " ")
}

// compactTable gives each row one line. A terminal has its widest columns cut, and other output has no limit.
func (p *page) compactTable(columns []column, rows []tableRow) {
	g := newGrid(columns, rows)
	if p.style.Width > 0 {
		g.narrow(p.style.Width, func(i int) float64 { return -float64(g.widths[i]) })
	}
	for _, row := range g.rows {
		p.WriteString(p.paint(row.colour, g.line(row)) + "\n")
	}
}

// table fits the page and cuts no cell: one that is too wide moves to a line of its own.
func (p *page) table(columns []column, rows []tableRow) {
	g := newGrid(columns, rows)
	// A column's cost is the number of cells that would not fit. Among equals, the widest goes first.
	g.narrow(p.columns(), func(i int) float64 {
		cost := 1 / float64(g.widths[i])
		for _, row := range g.rows {
			if row.width(i) >= g.widths[i] {
				cost++
			}
		}
		return cost
	})
	p.WriteString(p.paint(bold, g.line(g.rows[0])) + "\n")
	for _, row := range g.rows[1:] {
		p.spilledRow(g, row)
	}
}

// spilledRow writes a first cell that is too wide above its row, and any other below it.
func (p *page) spilledRow(g *grid, row tableRow) {
	fitted := row
	fitted.cells = slices.Clone(row.cells)
	if row.width(0) > g.widths[0] {
		for _, line := range wrap(row.cells[0], p.columns()-width(row.indent)) {
			p.WriteString(p.paint(row.colour, row.indent+line) + "\n")
		}
		fitted.cells[0] = ""
	}
	var below []string
	for i := 1; i < len(row.cells); i++ {
		if row.width(i) > g.widths[i] {
			below = append(below, g.columns[i].title+": "+row.cells[i])
			fitted.cells[i] = "(below)"
		}
	}
	p.WriteString(p.paint(row.colour, g.line(fitted)) + "\n")
	for _, text := range below {
		p.labelled(plain, "", overhangIndent, text)
	}
}
