// The difference between two texts: diffText gives a patch.
//
// A capture has one passage to a line, so texts are compared by lines, and a changed line by words. Both go through
// diffSequences, which also aligns the rows of two pictures.

package main

import (
	"fmt"
	"slices"
	"sort"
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
	// Pictures is there for two PDFs whose images or shapes differ, which also makes Changed true.
	Pictures   *drawingDiff `json:"pictures,omitempty"`
	ReportPath string       `json:"reportPath,omitempty"`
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
	lines = strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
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
			patch.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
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

const (
	diffSearchLimit = 512 // edits that one exact search looks ahead
	diffAnchorDepth = 4   // times that a stretch may be split at anchors
)

// diffEdit replaces old[oldStart:oldEnd] with new[newStart:newEnd].
type diffEdit struct{ oldStart, oldEnd, newStart, newEnd int }

type differ[T comparable] struct {
	old, new []T
	edits    []diffEdit
	reach    []int32 // the search's table: for each number of edits and each diagonal, how far into old it gets
}

// diffSequences returns the edits in order, none touching the next. They are the fewest possible (Myers) if 512 items
// or fewer change. Otherwise the sequences are split at their rarest common items and each part is searched again, so
// n items take O(512 n + n log n) time and O(n) memory whatever they hold.
func diffSequences[T comparable](old, new []T) []diffEdit {
	d := &differ[T]{old: old, new: new}
	d.compare(diffEdit{0, len(old), 0, len(new)}, diffAnchorDepth)
	return d.edits
}

// diffTrim narrows an edit by the items that its two sides start and end with alike.
func diffTrim[T comparable](old, new []T, e diffEdit) diffEdit {
	for e.oldStart < e.oldEnd && e.newStart < e.newEnd && old[e.oldStart] == new[e.newStart] {
		e.oldStart, e.newStart = e.oldStart+1, e.newStart+1
	}
	for e.oldStart < e.oldEnd && e.newStart < e.newEnd && old[e.oldEnd-1] == new[e.newEnd-1] {
		e.oldEnd, e.newEnd = e.oldEnd-1, e.newEnd-1
	}
	return e
}

func (d *differ[T]) add(e diffEdit) {
	if n := len(d.edits) - 1; n >= 0 && d.edits[n].oldEnd == e.oldStart && d.edits[n].newEnd == e.newStart {
		d.edits[n].oldEnd, d.edits[n].newEnd = e.oldEnd, e.newEnd
	} else if e.oldStart < e.oldEnd || e.newStart < e.newEnd {
		d.edits = append(d.edits, e)
	}
}

func (d *differ[T]) compare(rest diffEdit, depth int) {
	for rest = diffTrim(d.old, d.new, rest); rest.oldStart < rest.oldEnd && rest.newStart < rest.newEnd; depth = 0 {
		path, x, y := d.search(rest)
		if depth > 0 && (x < rest.oldEnd || y < rest.newEnd) {
			anchors, shareAny := d.anchors(rest)
			if !shareAny {
				break
			}
			if len(anchors) > 0 {
				for _, at := range anchors {
					d.compare(diffEdit{rest.oldStart, at[0], rest.newStart, at[1]}, depth-1)
					rest.oldStart, rest.newStart = at[0]+1, at[1]+1
				}
				d.compare(rest, depth-1)
				return
			}
		}
		for _, e := range slices.Backward(path) {
			d.add(e)
		}
		rest.oldStart, rest.newStart = x, y
	}
	d.add(rest)
}

// search returns the shortest path through e, last edit first, or the one that gets furthest within the limit; and
// the place where that path ends.
func (d *differ[T]) search(e diffEdit) (path []diffEdit, oldEnd, newEnd int) {
	old, new := d.old[e.oldStart:e.oldEnd], d.new[e.newStart:e.newEnd]
	d.reach = d.reach[:0]
	step := func(n, removals int) (x int, removes bool) { return d.step(n, removals, len(old), len(new)) }
	var edits, removals int
	for n := 0; n <= diffSearchLimit && oldEnd+newEnd < len(old)+len(new); n++ {
		for r := range n + 1 {
			x, _ := step(n, r)
			y := x + n - 2*r
			for x >= 0 && x < len(old) && y < len(new) && old[x] == new[y] {
				x, y = x+1, y+1
			}
			d.reach = append(d.reach, int32(x))
			further, straighter := x+y > oldEnd+newEnd, x+y == oldEnd+newEnd && 2*r <= n
			if x >= 0 && (further || straighter) {
				edits, removals, oldEnd, newEnd = n, r, x, y
			}
		}
	}
	for ; edits > 0; edits-- {
		x, removes := step(edits, removals)
		x, y := e.oldStart+x, e.newStart+x+edits-2*removals
		if removes {
			path, removals = append(path, diffEdit{x - 1, x, y, y}), removals-1
		} else {
			path = append(path, diffEdit{x, x, y - 1, y})
		}
	}
	return path, e.oldStart + oldEnd, e.newStart + newEnd
}

// step makes the nth edit of a path with the given number of removals. It returns how far into old that gets, or -1 if
// there is no room.
func (d *differ[T]) step(n, removals, oldLength, newLength int) (x int, removes bool) {
	if n == 0 {
		return 0, false
	}
	before := d.reach[n*(n-1)/2:]
	x = -1
	if removals < n && before[removals] >= 0 && int(before[removals])+n-2*removals <= newLength {
		x = int(before[removals])
	}
	if removals > 0 {
		if from := int(before[removals-1]); from >= max(x, 0) && from < oldLength {
			return from + 1, true
		}
	}
	return x, false
}

// anchors pairs the rarest items that both sides hold equally often, and keeps the most pairs that stay in order. It
// also reports whether the sides have any item in common.
func (d *differ[T]) anchors(e diffEdit) (anchors [][2]int, shareAny bool) {
	type tally struct{ old, new, next int32 }
	tallies := make(map[T]tally, e.newEnd-e.newStart)
	later := make([]int32, e.newEnd-e.newStart) // where the same item comes next
	for y := e.newEnd - 1; y >= e.newStart; y-- {
		t := tallies[d.new[y]]
		later[y-e.newStart], tallies[d.new[y]] = t.next, tally{0, t.new + 1, int32(y)}
	}
	for _, item := range d.old[e.oldStart:e.oldEnd] {
		if t, ok := tallies[item]; ok {
			tallies[item] = tally{t.old + 1, t.new, t.next}
			shareAny = true
		}
	}
	rarest := int32(64) // more common than this is a blank line, whose count matches by chance
	for _, t := range tallies {
		if t.old == t.new {
			rarest = min(rarest, t.old)
		}
	}
	var pairs [][2]int
	for x := e.oldStart; x < e.oldEnd; x++ {
		if t := tallies[d.old[x]]; t.old == rarest && t.new == rarest {
			pairs = append(pairs, [2]int{x, int(t.next)})
			tallies[d.old[x]] = tally{t.old, t.new, later[int(t.next)-e.newStart]}
		}
	}
	for i, kept := range diffLongestRise(len(pairs), func(i int) int { return pairs[i][1] }) {
		if kept {
			anchors = append(anchors, pairs[i])
		}
	}
	return anchors, shareAny
}

// diffLongestRise marks a longest subsequence of n keys that never falls.
func diffLongestRise(n int, key func(int) int) []bool {
	ends, before, kept := []int{-1}, make([]int, n), make([]bool, n)
	for i := range n {
		length := 1 + sort.Search(len(ends)-1, func(j int) bool { return key(ends[j+1]) > key(i) })
		before[i] = ends[length-1]
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	for i := ends[len(ends)-1]; i >= 0; i = before[i] {
		kept[i] = true
	}
	return kept
}
