package node

// Word is one argument or environment value, with the line that supplies it.
type Word struct {
	Text  string
	Place Place
}

// Launch is how a program was, or will be, started.
type Launch struct {
	// Args is the expanded command line. Args[0] is the program itself, with
	// any wrapper taken off.
	Args []Word
	Env  map[string]Word
	// Dir is where relative paths start. Empty means "/".
	Dir string
}

// Words wraps arguments that no file is known to supply.
func Words(texts ...string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}
