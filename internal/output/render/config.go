package render

import (
	"cmp"
	"path"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/output/view"
)

var configColumns = []column{{title: "SETTING"}, {title: "RUNNING"}, {title: "NEXT START"}, {title: "FROM"}}

// Config shows a row for each setting, and below them what has no effect or is not known.
func Config(config report.Config, style Style) string {
	p := &page{style: style}
	var files []string
	rows := configRows(config, nil)
	if newGrid(configColumns, rows).width() > p.columns() {
		files = filesWithOwnName(config)
		rows = configRows(config, files)
	}
	p.table(configColumns, rows)

	notes := &page{style: style}
	for _, file := range files {
		notes.row("file", "%s", file)
	}
	lost, whyNotNow := slices.Clone(config.UnknownKeys), ""
	for _, setting := range config.Settings {
		lost = append(lost, setting.Ignored...)
		if config.Running && setting.Value == nil && setting.Why != setting.NextWhy {
			whyNotNow = setting.Why
		}
	}
	for _, value := range lost {
		notes.row("ignored", "%s", ignoredOf(value))
	}
	if whyNotNow != "" {
		notes.row("unknown", "the running values: %s", whyNotNow)
	}
	for _, why := range config.Unknown {
		notes.row("unknown", "some settings: %s", why)
	}
	for _, assumption := range config.Assumptions {
		notes.row("assumed", "%s", assumption)
	}
	if notes.Len() > 0 {
		p.blank()
	}
	return p.String() + notes.String()
}

// configRows leaves out the directory of the files in byName.
func configRows(config report.Config, byName []string) []tableRow {
	var rows []tableRow
	for _, setting := range config.Settings {
		now, next := valueCell(setting.Value), valueCell(setting.NextValue)
		source := setting.NextWhy
		if setting.NextValue != nil {
			value := *setting.NextValue
			if slices.Contains(byName, value.Path) {
				value.Path = path.Base(value.Path)
			}
			source = view.Source(value)
		}
		row := tableRow{cells: []string{setting.Key, now, next, source}}
		switch {
		case !config.Running:
			row.cells[1] = "-"
		case setting.Value == nil:
		case now != next:
			row.colour = bold
		case width(next) > narrowestColumn:
			row.cells[2] = "(same)"
		}
		rows = append(rows, row)
	}
	return rows
}

// filesWithOwnName returns the files that set something, less those that share their base name.
func filesWithOwnName(config report.Config) []string {
	var files []string
	uses := map[string]int{}
	for _, setting := range config.Settings {
		if value := setting.NextValue; value != nil && value.Path != "" && !slices.Contains(files, value.Path) {
			files = append(files, value.Path)
			uses[path.Base(value.Path)]++
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(files, func(file string) bool { return uses[path.Base(file)] > 1 })
}

func valueCell(value *report.Value) string {
	if value == nil {
		return "unknown"
	}
	return cmp.Or(value.Value, `""`)
}

func ignoredOf(lost report.IgnoredValue) node.Ignored {
	return node.Ignored{Place: node.Place{Path: lost.Path, Line: lost.Line}, Text: lost.Text, Why: lost.Why}
}
