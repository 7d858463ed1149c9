// What a capture lacks. inpage/seen.js holds the staged page against the text that was on screen and against what the
// page says of its size; here the finished PDF, picture and Markdown are held against the lines that it found. This
// knows nothing of how the page was swept, so it also catches the kinds of page that the sweep does not know.
//
// A message gives counts and places, and never the page's words, which may have been redacted.

package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"unicode"
)

const (
	// fewestLostLines is the least that is reported. One or two lines may be white on white, or under another box.
	fewestLostLines = 3
	// markdownLeftOutShare of the lines on screen may be labels, line numbers and the like, which Markdown leaves out.
	markdownLeftOutShare = 0.4
	// checkBandHeight sorts what a PDF draws into strips, in CSS pixels.
	checkBandHeight = 16
	// tallestGlyph is the height up to which a path in a PDF may be a letter that is drawn as its outline.
	tallestGlyph = 300
)

// truncation says what a capture lacks.
type truncation struct {
	Reasons []string `json:"reasons"`
	Message string   `json:"message"`
}

// add gives a reason with its sentence. Of one reason, only the first place is told.
func (t *truncation) add(reason, format string, args ...any) {
	if !slices.Contains(t.Reasons, reason) {
		t.merge(truncation{[]string{reason}, fmt.Sprintf(format, args...)})
	}
}

func (t *truncation) merge(other truncation) {
	for _, reason := range other.Reasons {
		if !slices.Contains(t.Reasons, reason) {
			t.Reasons = append(t.Reasons, reason)
		}
	}
	t.Message = strings.TrimSpace(t.Message + " " + other.Message)
}

// shownLine is a piece of text that was on screen, with its place in the staged page.
type shownLine struct {
	pdfRect
	Text string
}

// finding is something that seen.js knows to be missing, at a height of its document.
type finding struct {
	Reason      string
	Y           float64
	Has, Wanted int
}

// checkDocument takes over what seen.js has found in a staged document, and the lines that the files must hold.
func (s *stagedPage) checkDocument(ctx context.Context, f *stagedFrame) error {
	var only nodeHandle
	if s.element.frame == f.frame {
		only = s.element.handle
	} else if s.element.handle != "" && !s.area.box().touches(f.box.box()) {
		return nil
	}
	var checked struct {
		Findings []finding
		Lines    []shownLine
	}
	if err := f.frame.run(ctx, "seen.check", &checked, only); err != nil {
		return err
	}
	for _, found := range checked.Findings {
		found.Y = max(0, found.Y+f.box.Y-s.area.Y)
		s.report(found)
	}
	for _, line := range checked.Lines {
		line.pdfRect = f.inPage(line.pdfRect)
		x, y := line.box().centre()
		if s.area.box().holds(x, y) && f.box.box().holds(x, y) {
			s.lines = append(s.lines, line)
		}
	}
	return nil
}

func (s *stagedPage) report(found finding) {
	place := fmt.Sprintf("%.0f px from the top", found.Y)
	switch {
	case found.Reason == "typed":
		s.lost.add("typed", "A list with a row that is being edited, %s, was not scrolled, lest the page drop the edit; "+
			"only its rows in view are captured.", place)
	case found.Reason == "clipped":
		s.lost.add("clipped", "A pane %s has more than it shows, and scrolling did not bring that out.", place)
	case found.Reason == "text":
		s.lost.add("text", "%d lines of text that were on screen, %s, could not be kept.", found.Wanted, place)
	case found.Reason == "cut":
		s.missing.add("text", "%d lines of text that were on screen, %s, are cut off.", found.Wanted, place)
	case found.Wanted > 0:
		s.lost.add(found.Reason, "A list or a grid %s says that it has %d %s; the capture holds %d.",
			place, found.Wanted, found.Reason, found.Has)
	default:
		s.lost.add(found.Reason, "A list has rows that the page did not draw, %s.", place)
	}
}

// reportBlank names the lines for which a file has nothing, if there are enough of them.
func (s *stagedPage) reportBlank(file string, lines []shownLine) {
	if len(lines) < fewestLostLines {
		return
	}
	top := lines[0].Y
	for _, line := range lines {
		top = min(top, line.Y)
	}
	s.missing.add("blank", "The %s is blank where the screen had %d lines of text, from %.0f px from the top.",
		file, len(lines), top-s.area.Y)
}

// checkPrint looks in a PDF for something drawn at the place of each line. It does not compare letters, which a PDF
// may hold as outlines, as a picture or in another order.
func (s *stagedPage) checkPrint(source *pdfSource) {
	s.reportBlank("PDF", linesNotPrinted(source, s.lines))
}

func linesNotPrinted(source *pdfSource, lines []shownLine) (absent []shownLine) {
	bands := map[int][]pdfBox{}
	for _, line := range lines {
		_, y := line.box().centre()
		bands[int(y/checkBandHeight)] = nil
	}
	source.each(func(it *pdfItem) {
		box := it.shown()
		mayBeText := it.kind == pdfText || it.kind == pdfPicture || it.kind == pdfShape && box.height() < tallestGlyph
		if !mayBeText || box.empty() {
			return
		}
		// Those of the next bands count too: the middle of a line may lie between two rows of letters.
		first, last := int(max(box.top, 0)/checkBandHeight)-2, int(min(box.bottom, captureHeightLimit)/checkBandHeight)+2
		for band := first; band <= last; band++ {
			if drawn, wanted := bands[band]; wanted {
				bands[band] = append(drawn, box)
			}
		}
	})
	for _, line := range lines {
		_, y := line.box().centre()
		if !slices.ContainsFunc(bands[int(y/checkBandHeight)], line.box().touches) {
			absent = append(absent, line)
		}
	}
	return absent
}

// linesIn gives the lines that lie wholly between two heights of the page.
func (s *stagedPage) linesIn(top, bottom float64) (lines []shownLine) {
	for _, line := range s.lines {
		if line.Y >= top && line.Y+line.Height <= bottom {
			lines = append(lines, line)
		}
	}
	return lines
}

// linesNotDrawn gives the lines at whose place a tile has only one colour. The tile's corner is a place in the page.
func linesNotDrawn(tile []byte, lines []shownLine, corner pdfRect, ratio float64) (absent []shownLine, err error) {
	picture, err := png.Decode(bytes.NewReader(tile))
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		left, top := (line.X-corner.X)*ratio, (line.Y-corner.Y)*ratio
		box := image.Rect(int(left), int(top), int(left+line.Width*ratio), int(top+line.Height*ratio))
		box = box.Intersect(picture.Bounds())
		if !box.Empty() && isOneColour(picture, box) {
			absent = append(absent, line)
		}
	}
	return absent, nil
}

func isOneColour(picture image.Image, box image.Rectangle) bool {
	first := picture.At(box.Min.X, box.Min.Y)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if picture.At(x, y) != first {
				return false
			}
		}
	}
	return true
}

// checkMarkdown looks for the words of the lines in the Markdown of a whole page.
func (s *stagedPage) checkMarkdown(markdown string) {
	absent, counted := linesNotWritten(markdown, s.lines)
	if len(absent) >= 10*fewestLostLines && float64(len(absent)) > markdownLeftOutShare*float64(counted) {
		s.lost.add("text", "The Markdown lacks %d lines of text that were on screen, the first of them %.0f px from the top.",
			len(absent), absent[0].Y-s.area.Y)
	}
}

// linesNotWritten gives the lines whose longest word is nowhere in a text, and how many lines had a word to look for.
func linesNotWritten(text string, lines []shownLine) (absent []shownLine, counted int) {
	wordsOf := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	written := map[string]bool{}
	for _, word := range wordsOf(text) {
		written[word] = true
	}
	for _, line := range lines {
		// A script that has no spaces gives no words, and a number may be a line's.
		words := slices.DeleteFunc(wordsOf(line.Text), func(word string) bool {
			return len(word) > 30 || len(word) < 3 || !strings.ContainsFunc(word, isCased)
		})
		if len(words) == 0 {
			continue
		}
		counted++
		if !written[slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })] {
			absent = append(absent, line)
		}
	}
	return absent, counted
}

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }
