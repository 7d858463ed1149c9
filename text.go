// Text as people save it, and text made fit to show.

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// readTextFile reads a small text file as people save it; "-" is stdin.
func readTextFile(path string, limit int64) (string, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(expandHome(path)); err != nil {
			return "", fail(errRead, "Cannot read %s: %v.", path, osCause(err)).hint("Check the path.")
		}
		defer func() { _ = file.Close() }()
	}
	tooLarge := fail(errTooLarge, "%s is over %d KiB.", path, limit>>10).hint("Check that it is the right file.")
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return "", tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", fail(errRead, "Cannot read %s: %v.", path, osCause(err)).hint("Check the path.")
	}
	if int64(len(data)) > limit {
		return "", tooLarge
	}
	text, err := decodeText(data)
	if err != nil {
		return "", fail(errBadFile, "The file %s %v.", path, err).hint("Save it as plain text in UTF-8.")
	}
	return text, nil
}

// decodeText turns the bytes of a text file into UTF-8 with LF line ends. It takes UTF-8 and UTF-16, with or
// without a byte order mark, and CRLF or CR line ends. The error completes the sentence "The file ...".
func decodeText(data []byte) (string, error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	text := string(data)
	if order != nil {
		if len(data)%2 != 0 {
			return "", errors.New("is UTF-16 that ends in half a character")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("is not text in the UTF-8 or UTF-16 encoding")
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n"), nil
}

// firstRunes returns the first n characters of s.
func firstRunes(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return s[:i]
		}
		n--
	}
	return s
}

// shorten cuts s to n characters and marks the cut.
func shorten(s string, n int) string {
	if head := firstRunes(s, n); len(head) < len(s) {
		return head + "…"
	}
	return s
}

// isTerminal reports whether a person is at the other end of a stream.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// printable takes out the control characters with which text from a page could command a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '\ufffd'
		}
		return r
	}, s)
}

// columns lines up the tab-separated cells of the rows that write gives.
func columns(write func(row func(format string, args ...any))) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	write(func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) })
	_ = table.Flush()
	return out.String()
}
