package ask

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Journal reads a running node's journal.
type Journal interface {
	// ReadJournal calls visit for each entry that journalctl's arguments select, oldest first, until visit returns false.
	ReadJournal(ctx context.Context, args []string, visit func(JournalEntry) bool) error
}

// JournalEntry holds the values of each field, of which there may be several.
type JournalEntry map[string]journalValues

type journalValues []string

// UnmarshalJSON takes journalctl's forms: a string, the bytes of one that is not printable, or a list of either.
func (v *journalValues) UnmarshalJSON(text []byte) error {
	var one string
	var raw []byte
	if json.Unmarshal(text, &one) == nil {
		*v = journalValues{one}
		return nil
	}
	if json.Unmarshal(text, &raw) == nil {
		*v = journalValues{string(raw)}
		return nil
	}
	var several []journalValues
	err := json.Unmarshal(text, &several)
	for _, values := range several {
		*v = append(*v, values...)
	}
	return err
}

// Get returns a field's first value, or "".
func (e JournalEntry) Get(field string) string {
	if len(e[field]) == 0 {
		return ""
	}
	return e[field][0]
}

// Time is when journald took the entry.
func (e JournalEntry) Time() time.Time { return time.UnixMicro(e.number("__REALTIME_TIMESTAMP")) }

// Booted is when the boot began in which it did.
func (e JournalEntry) Booted() time.Time {
	return e.Time().Add(-time.Duration(e.number("__MONOTONIC_TIMESTAMP")) * time.Microsecond)
}

func (e JournalEntry) number(field string) int64 {
	number, _ := strconv.ParseInt(e.Get(field), 10, 64) // journalctl adds these itself
	return number
}

// journalTimeout allows for a large journal that is not in the page cache.
const journalTimeout = time.Minute

// ReadJournal implements Journal.
func (n *Node) ReadJournal(ctx context.Context, args []string, visit func(JournalEntry) bool) error {
	ctx, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	command, err := n.journalctl(ctx, append([]string{"--output=json", "--all"}, args...)...)
	if err != nil {
		return fmt.Errorf("journalctl: %w", err)
	}
	var complaint bytes.Buffer
	command.Stderr = &complaint
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("journalctl: %w", err)
	}
	if err := decodeEntries(output, visit); !errors.Is(err, io.EOF) {
		cancel()
		_ = command.Wait() // it has just been killed
		return err
	}
	// Without a match, journalctl may exit with 1 and say nothing.
	if err := command.Wait(); err != nil && (complaint.Len() > 0 || ctx.Err() != nil) {
		return fmt.Errorf("journalctl: %s %w", strings.TrimSpace(complaint.String()), errors.Join(ctx.Err(), err))
	}
	return nil
}

// decodeEntries returns io.EOF after the last entry, and nil if visit ends it sooner.
func decodeEntries(output io.Reader, visit func(JournalEntry) bool) error {
	for decoder := json.NewDecoder(output); ; {
		var entry JournalEntry
		if err := decoder.Decode(&entry); err != nil {
			return fmt.Errorf("journalctl's output: %w", err)
		}
		if !visit(entry) {
			return nil
		}
	}
}

// Since returns the argument of ReadJournal that leaves out the entries before a time.
func Since(since time.Time) string {
	return "--since=@" + strconv.FormatInt(max(since.Unix(), 0), 10)
}
