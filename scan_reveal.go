// Getting a page to show what is to be captured: no clutter or ignored parts, and all that scrolling or opening reveals.

package main

import (
	"context"
	"encoding/json"
	"image"
	"slices"
	"strings"
	"sync"
	"time"
)

// --- Getting a page to show all that it has: hiding its clutter, and scrolling through it and its frames.

// revealTime gives how long scrolling through a page and its frames may take. The other half is for capturing it.
func revealTime(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) / 2
	}
	return scanDefaultTimeout * time.Second / 2
}

// eachShownChild visits the frames directly in one that a person could see. One that goes away is passed over.
func eachShownChild(ctx context.Context, f *frame, visit func(*frame) error) error {
	children, err := f.children(ctx)
	if err != nil {
		return err
	}
	for _, child := range children {
		var shown bool
		err := f.run(ctx, "reveal.frameShown", &shown, child.id, false)
		if err == nil && shown {
			err = visit(child)
		}
		if err != nil && !frameLeftOut(err) {
			return err
		}
	}
	return nil
}

// revealOptions says what a page is revealed for.
type revealOptions struct {
	textOnly   bool // no picture will be taken, so charts need not finish drawing themselves
	disposable bool // the tab is ours: nobody has typed in it, and nobody comes back to it
}

// revealer is one visit to a page and its frames.
type revealer struct {
	revealOptions
	traffic *traffic
	until   time.Time
	missing truncation
}

// revealPage is reveal for a page whose requests nobody follows yet.
func revealPage(ctx context.Context, p *page) (truncation, error) {
	t, err := watchTraffic(ctx, p)
	defer t.stop()
	if err != nil {
		return truncation{}, err
	}
	return t.reveal(ctx, revealOptions{})
}

// reveal scrolls through a page and its frames until they have shown all that they have, and keeps it shown until the
// tab is unlocked. Rows that the page has dropped again are laid out by holdPage. It gives what could not be had.
func (t *traffic) reveal(ctx context.Context, options revealOptions) (truncation, error) {
	r := &revealer{revealOptions: options, traffic: t, until: time.Now().Add(revealTime(ctx))}
	err := r.revealFrame(ctx, t.page.top())
	return r.missing, err
}

func (r *revealer) revealFrame(ctx context.Context, f *frame) error {
	if err := f.noteClosedRoots(ctx); err != nil {
		return err
	}
	var scrolls bool
	options := object{"height": captureHeightLimit, "time": time.Until(r.until).Milliseconds(),
		"textOnly": r.textOnly, "disposable": r.disposable}
	if err := f.run(ctx, "reveal.begin", &scrolls, options); err != nil {
		return err
	}
	if f.parent == nil || scrolls {
		if err := r.scrollThrough(ctx, f); err != nil {
			return err
		}
	}
	r.traffic.wait(ctx, true)
	return eachShownChild(ctx, f, func(child *frame) error {
		err := r.revealFrame(ctx, child)
		if isKind(err, errCapture) { // it has gone on to another document
			return nil
		}
		return err
	})
}

// scrollThrough runs reveal.js a frame at a time, waiting between frames for what the page has asked of its server.
func (r *revealer) scrollThrough(ctx context.Context, f *frame) error {
	if f.parent != nil { // Chrome runs a frame's observers only while it is on screen
		if err := f.parent.run(ctx, "reveal.frameShown", nil, f.id, true); err != nil {
			return err
		}
		if err := f.call(ctx, "Network.enable", nil, nil); err != nil {
			return err
		}
	}
	var outcome *struct {
		Endless, OutOfTime bool
		Pictures           int
	}
	for outcome == nil {
		waited := r.traffic.wait(ctx, false)
		step, cancel := f.page.answerContext(ctx)
		err := f.run(step, "reveal.next", &outcome, waited)
		cancel()
		if err != nil {
			return err
		}
	}
	if outcome.Endless {
		r.missing.add("endless", "The page loads more each time its end or its start is reached; the capture stops at what had loaded.")
	}
	if outcome.OutOfTime {
		r.missing.add("time", "Time ran out while scrolling through the page; what it shows only further down is missing.")
	}
	if outcome.Pictures > 0 {
		r.missing.add("pictures", "%d of the page's pictures had not loaded.", outcome.Pictures)
	}
	return nil
}

// pageElement is an element in one of a page's frames. The zero value stands for the whole page.
type pageElement struct {
	frame  *frame
	handle nodeHandle
}

const (
	// frameLookTime bounds a look into a page's frames, so that one which hangs does not hold up the page.
	frameLookTime = 3 * time.Second
	// frameLookDepth is how far frames within frames are followed.
	frameLookDepth = 2
)

// hideClutter hides the given kinds until the tab is unlocked. It can be called again for what arrives late: the
// counts are of everything hidden since it was locked.
func hideClutter(ctx context.Context, p *page, kinds []string) (map[string]int, error) {
	if len(kinds) == 0 {
		return map[string]int{}, nil
	}
	return hideClutterIn(ctx, p.top(), kinds, 0)
}

func hideClutterIn(ctx context.Context, f *frame, kinds []string, depth int) (map[string]int, error) {
	var found struct {
		Counts         map[string]int
		Frames, Sealed bool
	}
	hide := func() error { return f.run(ctx, "clutter.hide", &found, kinds) }
	err := hide()
	if err == nil && found.Sealed {
		if err = f.noteClosedRoots(ctx); err == nil {
			err = hide()
		}
	}
	if err != nil || !found.Frames || depth == frameLookDepth {
		return found.Counts, err
	}
	children, err := f.children(ctx)
	if err != nil {
		return nil, err
	}
	// A floating frame is judged by what it holds; a large one that stays may have clutter of its own.
	summaries, err := askFrames(ctx, f, children, "clutter.floatingFrames",
		func(ctx context.Context, child *frame) (summary json.RawMessage, err error) {
			err = child.run(ctx, "layers.summarize", &summary)
			return summary, err
		})
	if err == nil && len(summaries) > 0 {
		if err = f.run(ctx, "layers.noteFrames", nil, summaries); err == nil {
			err = hide()
		}
	}
	if err != nil {
		return nil, err
	}
	inner, err := askFrames(ctx, f, children, "clutter.largeFrames",
		func(ctx context.Context, child *frame) (map[string]int, error) {
			return hideClutterIn(ctx, child, kinds, depth+1)
		})
	for _, counts := range inner {
		for kind, count := range counts {
			found.Counts[kind] += count
		}
	}
	return found.Counts, err
}

// askFrames puts a question to those of a frame's children whose ids an in-page function lists, and gives the
// answers by id. A child that fails to answer is left out.
func askFrames[Answer any](ctx context.Context, f *frame, children []*frame, chooser string,
	ask func(context.Context, *frame) (Answer, error)) (map[string]Answer, error) {
	var chosen []string
	if err := f.run(ctx, chooser, &chosen); err != nil {
		return nil, err
	}
	looking, cancel := context.WithTimeout(ctx, frameLookTime)
	defer cancel()
	var mu sync.Mutex
	var steps []func() error
	answers := map[string]Answer{}
	for _, child := range children {
		if !slices.Contains(chosen, child.id) {
			continue
		}
		steps = append(steps, func() error {
			if answer, err := ask(looking, child); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[child.id] = answer
			}
			return nil
		})
	}
	if err := parallel(steps...); err != nil {
		return nil, err
	}
	return answers, context.Cause(ctx)
}

// --- The argument expand: opening what a click would open, for the PDF and the picture too.
//
// Markdown already holds closed details, tab panels and accordions, and leaves menus and dialogs out. So that there is one
// rule for which is which, what is opened is just what the Markdown would have and the screen does not show.

// closedElement is an element of the last reading for inpage/expand.js to open.
type closedElement struct {
	Index int    `json:"index"`
	Label string `json:"label,omitempty"` // of its tab, if it is a tab's panel
}

// expandPage opens a page's panels, by styles and attributes, until the tab is unlocked.
func expandPage(ctx context.Context, p *page) error {
	reading, err := readPage(ctx, p, markdownReadOptions)
	if err != nil {
		return err
	}
	closed := closedElements(reading)
	return eachFrame(ctx, p.top(), func(f *frame) error {
		if closed[f.id] == nil {
			return nil
		}
		return f.run(ctx, "expand.open", nil, closed[f.id])
	})
}

// closedElements lists what to open in each frame, from the inside out.
func closedElements(page *renderedPage) map[string][]closedElement {
	finder := closedFinder{seen: map[readNodeKey]bool{}, found: map[string][]closedElement{}}
	for n, part := range page.seenParts() {
		finder.seen[keyOfNode(n)] = part != image.Rectangle{}
	}
	for _, root := range mdVisible(page).Children {
		finder.visit(root, "")
	}
	return finder.found
}

// readNodeKey names a node of a reading, and so also its copy.
type readNodeKey struct {
	document *renderedPage
	index    int
}

func keyOfNode(n *renderedNode) readNodeKey { return readNodeKey{n.Document, n.Index} }

type closedFinder struct {
	seen  map[readNodeKey]bool
	found map[string][]closedElement // by the frame's id
}

// visit goes through Markdown's copy of an element, and reports whether anything in it is not seen.
func (c closedFinder) visit(n *renderedNode, label string) (holdsUnseen bool) {
	nextLabel := ""
	for _, child := range n.Children {
		isAdded := child.Index == 0 && child.Document == n.Document // by Markdown, which puts a tab's name before its panel
		switch {
		case isAdded && child.Tag == "legend":
			nextLabel = child.rawText()
		case isAdded:
		case child.Tag == "":
			holdsUnseen = holdsUnseen || !mdBlank(child.Text) && !c.seen[keyOfNode(child)]
		case !child.isPseudo():
			holdsUnseen = c.visit(child, nextLabel) || holdsUnseen
			nextLabel = ""
		}
	}
	seen := c.seen[keyOfNode(n)]
	holdsUnseen = holdsUnseen || !seen && (n.Style["display"] == "none" || n.Tag == "img")
	if label != "" || holdsUnseen && (!seen || mdIsFolded(n)) {
		c.found[n.Document.FrameID] = append(c.found[n.Document.FrameID], closedElement{n.Index, label})
	}
	return holdsUnseen
}

// --- The argument ignore: parts of a page that are left out of every output, so that no comparison can find them changed.
// Unlike redaction it hides no secret, and a part that a page lacks is no error.

// ignoreParts takes the elements and words out of every frame of a page that is held.
func (s *scan) ignoreParts(ctx context.Context, p *page) error {
	if s.ignore.none() {
		return nil
	}
	return eachFrame(ctx, p.top(), func(f *frame) error {
		err := f.run(ctx, "ignore.elements", nil, append([]string{}, s.ignore.selectors...))
		if err != nil || s.ignore.matchers == nil {
			return err
		}
		var text string
		if err := f.run(ctx, "ignore.text", &text); err != nil {
			return err
		}
		return f.run(ctx, "ignore.words", nil, utf16Spans(text, findSpans(s.ignore.matchers, text)))
	})
}

// ignoreInLinks takes the words out of the queries of the Markdown's links, where a token may be new with each load.
// Their paths stay, or the links would lead nowhere.
func (s *scan) ignoreInLinks(text *markdownPage) {
	if s.ignore.matchers == nil || text == nil {
		return
	}
	lines := strings.SplitAfter(text.Text, "\n")
	mapLinks(lines, func(destination string) string {
		path, query, hasQuery := strings.Cut(destination, "?")
		if !hasQuery {
			return destination
		}
		return path + "?" + replaceSpans(query, findSpans(s.ignore.matchers, query), "")
	})
	text.Text = strings.Join(lines, "")
}
