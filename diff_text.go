// The difference between two Markdown captures: a patch, and that patch coloured for a terminal.

package main

import (
	"fmt"
	"strings"
	"unicode"
)

const diffContextLines = 3

type textDiff struct {
	Kind        string     `json:"kind"`
	Changed     bool       `json:"changed"`
	Added       int        `json:"added"`
	Removed     int        `json:"removed"`
	Hunks       int        `json:"hunks"`
	Unified     string     `json:"unified"`
	Old         textOrigin `json:"old"`
	New         textOrigin `json:"new"`
	SameAddress bool       `json:"sameAddress"`
}

// textOrigin is what a file's front matter says of it; null where it says nothing.
type textOrigin struct {
	Source   *string `json:"source"`
	Captured *string `json:"captured"`
}

// diffLines splits a capture into lines, each with its line end. The body starts at line start.
func diffLines(text string) (lines []string, start int, origin textOrigin) {
	front, body := parseFrontMatter(text)
	if front.Source != "" {
		origin.Source = &front.Source
	}
	if front.Captured != "" {
		origin.Captured = &front.Captured
	}
	if lines = strings.SplitAfter(text, "\n"); lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	body = strings.TrimLeft(body, "\n")
	if body == "" {
		return lines, len(lines), origin
	}
	return lines, strings.Count(text[:len(text)-len(body)], "\n"), origin
}

// diffText compares two texts as decodeText gives them. The patch turns the old file's body into the new one's and
// leaves its front matter alone.
func diffText(oldName, newName, oldText, newText string) *textDiff {
	old, oldStart, oldOrigin := diffLines(oldText)
	new, newStart, newOrigin := diffLines(newText)
	result := &textDiff{Kind: "text", Old: oldOrigin, New: newOrigin,
		SameAddress: oldOrigin.Source != nil && newOrigin.Source != nil && *oldOrigin.Source == *newOrigin.Source}
	body := func(lines []string) string { return strings.TrimRight(strings.Join(lines, ""), "\n") }
	if body(old[oldStart:]) == body(new[newStart:]) {
		return result
	}
	// Both sides get the old head, so that the patch's line numbers are those of the file that it is applied to.
	edits := diffSequences(old[oldStart:], new[newStart:])
	new = append(old[:oldStart:oldStart], new[newStart:]...)
	for i, e := range edits {
		edits[i] = diffEdit{e.oldStart + oldStart, e.oldEnd + oldStart, e.newStart + oldStart, e.newEnd + oldStart}
		result.Removed, result.Added = result.Removed+e.oldEnd-e.oldStart, result.Added+e.newEnd-e.newStart
	}

	var patch strings.Builder
	write := func(sign string, lines []string) {
		for _, line := range lines {
			if patch.WriteString(sign + line); !strings.HasSuffix(line, "\n") {
				patch.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	fmt.Fprintf(&patch, "--- %s\n+++ %s\n", diffFileLabel(oldName), diffFileLabel(newName))
	headings := diffHeadings{next: oldStart}
	for ; len(edits) > 0; result.Hunks++ {
		n := 1
		for n < len(edits) && edits[n].oldStart-edits[n-1].oldEnd <= 2*diffContextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		// Context stops short of the front matter's values. `patch` takes a hunk with less context before than after
		// to be at the top of the file, so the two are kept equal.
		before := min(diffContextLines, first.oldStart-max(0, oldStart-2))
		after := min(diffContextLines, len(old)-last.oldEnd)
		if before < first.oldStart {
			after = min(after, before)
		}
		at := first.oldStart - before
		header := fmt.Sprintf("@@ -%s +%s @@ %s", diffRange(at, last.oldEnd+after),
			diffRange(first.newStart-before, last.newEnd+after), headings.over(old, new, first))
		patch.WriteString(strings.TrimSpace(header) + "\n")
		for _, e := range edits[:n] {
			write(" ", old[at:e.oldStart])
			write("-", old[e.oldStart:e.oldEnd])
			write("+", new[e.newStart:e.newEnd])
			at = e.oldEnd
		}
		write(" ", old[at:at+after])
		edits = edits[n:]
	}
	result.Changed, result.Unified = true, patch.String()
	return result
}

func diffRange(start, end int) string {
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}

// diffFileLabel writes a name as `patch` reads it: quoted if it must be, and closed by a tab if it has a space.
func diffFileLabel(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Sprintf("%q", name)
	} else if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// diffHeadings follows a text's headings downwards. A # in fenced code is not one.
type diffHeadings struct {
	next           int
	heading, fence string
}

// read takes a line and reports whether it is a heading.
func (h *diffHeadings) read(line string) bool {
	line = strings.TrimSpace(line)
	if line == "" || !strings.Contains("#`~", line[:1]) {
		return false
	}
	rest := strings.TrimLeft(line, line[:1])
	switch marks := line[:len(line)-len(rest)]; {
	case h.fence != "":
		if rest == "" && strings.HasPrefix(marks, h.fence) {
			h.fence = ""
		}
	case marks[0] != '#' && len(marks) >= 3 && !strings.Contains(rest, "`"):
		h.fence = marks
	case marks[0] == '#' && len(marks) <= 6 && strings.HasPrefix(rest, " "):
		h.heading = line
		return true
	}
	return false
}

// over returns the heading that an edit starts with, or else the last one above it.
func (h *diffHeadings) over(old, new []string, e diffEdit) string {
	for ; h.next < e.oldStart; h.next++ {
		h.read(old[h.next])
	}
	for _, lines := range [][]string{new[e.newStart:e.newEnd], old[e.oldStart:e.oldEnd]} {
		if len(lines) > 1 && lines[0] == "\n" {
			lines = lines[1:]
		}
		if ahead := *h; len(lines) > 0 && ahead.read(lines[0]) {
			return shorten(ahead.heading, 120)
		}
	}
	return shorten(h.heading, 120)
}

// diffColoured returns a patch in a terminal's colours, with the words that changed in reverse video.
func diffColoured(patch string) string {
	var out strings.Builder
	var removed, added []string
	flush := func() {
		old, new := diffWords(strings.Join(removed, "")), diffWords(strings.Join(added, ""))
		if len(old) > 0 && len(new) > 0 {
			for _, e := range diffSequences(old, new) {
				for _, words := range [][]string{old[e.oldStart:e.oldEnd], new[e.newStart:e.newEnd]} {
					for i, word := range words {
						if word != "\n" {
							words[i] = "\x1b[7m" + word + "\x1b[27m"
						}
					}
				}
			}
		}
		for side, words := range [][]string{old, new} {
			for line := range strings.Lines(strings.ReplaceAll(strings.Join(words, ""), "\x1b[27m\x1b[7m", "")) {
				out.WriteString([]string{"\x1b[31m-", "\x1b[32m+"}[side] + strings.TrimSuffix(line, "\n") + "\x1b[m\n")
			}
		}
		removed, added = nil, nil
	}
	for i, line := range strings.SplitAfter(patch, "\n") {
		switch {
		case line == "":
			flush()
		case i < 2:
			out.WriteString("\x1b[1m" + line[:len(line)-1] + "\x1b[m\n")
		case line[0] == '-':
			removed = append(removed, line[1:])
		case line[0] == '+':
			added = append(added, line[1:])
		case line[0] == '@':
			flush()
			out.WriteString("\x1b[36m" + line[:len(line)-1] + "\x1b[m\n")
		default:
			flush()
			out.WriteString(line)
		}
	}
	return out.String()
}

// diffWords splits text into words and single other characters. Scripts without spaces go a character at a time.
func diffWords(text string) (words []string) {
	start, inWord := 0, false
	for i, r := range text {
		letter := (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if unicode.IsMark(r) {
			continue
		} else if i > 0 && (!letter || !inWord) {
			words, start = append(words, text[start:i]), i
		}
		inWord = letter
	}
	if text != "" {
		words = append(words, text[start:])
	}
	return words
}
