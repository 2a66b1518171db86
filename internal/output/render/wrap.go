package render

import (
	"regexp"
	"strings"
	"sync"
)

// phrase matches what must stay on one line: a script for "sh -c", a word, or words that
// are joined by short quotes (a setting or a command), by " = ", or as an amount with its unit.
var phrase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\S*sh -c '[^']*'\S*|(?:"[^"]{0,50}"|\d [KMGT]iB| = |\S)+`)
})

// wrap breaks text into lines of at most room characters. It never breaks a
// phrase, so that a path can be copied whole, and such a line may be longer.
func wrap(text string, room int) []string {
	const narrowest = 20
	if room < narrowest || width(text) <= room {
		return []string{text}
	}
	var lines []string
	start, end := 0, 0
	for _, piece := range pieces(text, room) {
		if end > start && width(text[start:piece.end]) > room {
			lines = append(lines, text[start:end])
			start = piece.start
		}
		end = piece.end
	}
	return append(lines, text[start:end])
}

// span is a range of a text's bytes.
type span struct{ start, end int }

// pieces finds the phrases of a text. A list that is longer than room is split after its commas.
func pieces(text string, room int) []span {
	var spans []span
	for _, match := range phrase().FindAllStringIndex(text, -1) {
		start, whole := match[0], text[match[0]:match[1]]
		if width(whole) <= room || strings.HasPrefix(whole, "/") || strings.Contains(whole, "sh -c ") {
			spans = append(spans, span{start, match[1]})
			continue
		}
		for item := range strings.SplitAfterSeq(whole, ",") {
			if item != "" {
				spans = append(spans, span{start, start + len(item)})
			}
			start += len(item)
		}
	}
	return spans
}

// generatedID matches the ID of a container, or the UID in a pod's cgroup.
var generatedID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([0-9a-f]{6})[0-9a-f]{58}|(pod)[0-9a-f]{8}[0-9a-f_-]{24,28}`)
})

// abbreviateCgroups shortens each path of a pod's cgroup that is longer than room. It
// cuts the IDs, and then leaves out directories. The paths of other files stay whole.
func abbreviateCgroups(text string, room int) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		if width(word) <= room || !generatedID().MatchString(word) {
			continue
		}
		word = generatedID().ReplaceAllString(word, "$1$2…")
		parts := strings.Split(word, "/")
		// The parts up to the last ID name the pod or the container. The rest is a file in it.
		holder := strings.Count(word[:strings.LastIndex(word, "…")], "/")
		for kept := holder - 1; kept > 0 && width(word) > room; kept-- {
			word = strings.Join(parts[:kept], "/") + "/…/" + strings.Join(parts[holder:], "/")
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

// shorten takes the middle out of a text that is too long.
func shorten(text string, room int) string {
	runes := []rune(text)
	if len(runes) <= room {
		return text
	}
	front := (room - 1) * 2 / 3
	return string(runes[:front]) + "…" + string(runes[len(runes)-(room-1-front):])
}
