// The snapshot tool: an outline of a tab's headings and controls, over all its frames.

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	snapshotLineLimit     = 5000
	snapshotSearchLimit   = 100000 // lines that find looks through
	snapshotListenerLimit = 1000   // elements looked up in one frame for their listeners
	snapshotTreeLimit     = 50     // a frame's document and shadow roots that are asked for those
	snapshotGoneLimit     = 20     // when more lines went, changed only counts them
	snapshotLeastRun      = 5      // so many links and buttons in a row that the last page had too are only counted
	snapshotContextLimit  = 3      // controls that find gives after a line of text
)

type snapshotArgs struct {
	Selector string `json:"selector" arg:"positional" help:"outline just this element"`
	Changed  bool   `json:"changed" about:"only what differs from the last one"`
	Text     bool   `json:"text" about:"add the page's text"`
	Find     string `json:"find" about:"only lines with this text" help:"only the lines with this text, the page's own text included, and their context"`
}

// pageOutline is a snapshot while it is being put together.
type pageOutline struct {
	withText bool
	limit    int
	known    map[*scriptWorld]map[int]bool // the listening nodes that each document has been told of

	title, url string
	lines      []string
	omitted    int
	uncounted  bool // more are left out than that
}

func driveSnapshot(c *call, args *snapshotArgs) (any, error) {
	t, done, err := c.currentTab(tabNeed{})
	if err != nil {
		return nil, err
	}
	defer done()
	outline, err := t.outline(c.ctx, args)
	if err != nil {
		return nil, err
	}
	lines, nothing := outline.lines, "(no headings or controls; get_content gives the text)"
	if args.Find != "" {
		lines, nothing = outlineMatches(lines, args.Find), fmt.Sprintf("(nothing shown has %q)", shorten(args.Find, 80))
	}
	// Only snapshots of one kind are compared.
	kind := fmt.Sprintf("%q %t %q", args.Selector, args.Text, args.Find)
	last, hadOne := t.outlines[kind]
	t.outlines[kind] = slices.Clone(lines)
	switch {
	case args.Changed && hadOne && isAnotherPage(last, lines):
		lines = withoutRunsOf(last, lines)
	case args.Changed && hadOne:
		lines, nothing = outlineChanges(last, lines), "(no change)"
	}
	if len(lines) == 0 {
		lines = []string{nothing}
	}
	if outline.omitted > 0 || outline.uncounted {
		count := fmt.Sprint(outline.omitted)
		if outline.omitted == 0 {
			count = "some"
		} else if outline.uncounted {
			count = "at least " + count
		}
		lines = append(lines, "("+count+" more lines left out: give a selector for a part of the page)")
	}
	title, address := withoutCredentials(outline.title), withoutCredentials(outline.url)
	return plainText(fmt.Sprintf("%q %s\n%s", shorten(title, 200), shorten(address, 300), strings.Join(lines, "\n"))), nil
}

func (t *drivenTab) outline(ctx context.Context, args *snapshotArgs) (outline pageOutline, err error) {
	ctx, cancel := t.answerContext(ctx)
	defer cancel()
	empty := pageOutline{withText: args.Text, limit: snapshotLineLimit, known: t.listening}
	if args.Find != "" {
		empty.withText, empty.limit = true, snapshotSearchLimit
	}
	err = rereadIfLeft(func() (err error) {
		root := foundElement{frame: t.top()}
		if args.Selector != "" {
			if root, err = findElement(ctx, t.page, args.Selector); err != nil {
				return err
			}
		}
		outline = empty
		t.listening = map[*scriptWorld]map[int]bool{}
		return t.outlineFrame(ctx, &outline, root, "")
	})
	return outline, err
}

// frameOutline is the answer of snapshot.outline.
type frameOutline struct {
	Title, URL string
	Omitted    int
	Uncounted  bool
	Lines      []struct {
		Text  string
		Frame *string // set on the line of a child frame
	}
}

// outlineFrame adds a frame's lines, and those of its child frames where they stand.
func (t *drivenTab) outlineFrame(ctx context.Context, all *pageOutline, root foundElement, indent string) error {
	f := root.frame
	var children []*frame
	listChildren := func() (err error) {
		children, err = f.children(ctx)
		return err
	}
	noteUnseen := func() error {
		if err := f.noteClosedRoots(ctx); err != nil {
			return err
		}
		return t.noteListeners(ctx, f, all.known)
	}
	if err := parallel(listChildren, noteUnseen); err != nil {
		return err
	}
	var own frameOutline
	if err := runCounted(ctx, f, "snapshot.outline", &own, root.ref, max(0, all.limit-len(all.lines)), all.withText); err != nil {
		return err
	}
	all.omitted += own.Omitted
	all.uncounted = all.uncounted || own.Uncounted
	if all.url == "" {
		all.title, all.url = own.Title, own.URL
		if f.parent != nil {
			all.url = t.top().url()
		}
	}
	for _, line := range own.Lines {
		all.lines = append(all.lines, indent+line.Text)
		if line.Frame == nil {
			continue
		}
		var err error
		child := frameWithID(children, *line.Frame)
		if child != nil {
			err = t.outlineFrame(ctx, all, foundElement{frame: child}, indent+line.Text[:outlineDepth(line.Text)]+"  ")
		}
		if child == nil || frameLeftOut(err) {
			all.lines[len(all.lines)-1] += " (cannot be read)"
		} else if err != nil {
			return err
		}
	}
	return nil
}

// partialLists gives a sentence for each list in an element, or in a frame and its frames, that draws only some of its rows.
func partialLists(ctx context.Context, f *frame, ref string) ([]string, error) {
	var found struct {
		Notes     []string
		HasFrames bool
	}
	if err := runCounted(ctx, f, "snapshot.partialLists", &found, ref); err != nil || !found.HasFrames {
		return found.Notes, err
	}
	children, err := f.children(ctx)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		notes, err := partialLists(ctx, child, "")
		if err != nil && !frameLeftOut(err) {
			return nil, err
		}
		found.Notes = append(found.Notes, notes...)
	}
	return found.Notes, nil
}

// pointerEvents are those that make an element worth a line, each with what it listens for.
var pointerEvents = map[string]string{"click": "click", "dblclick": "click", "mousedown": "click", "pointerdown": "click",
	"mouseenter": "hover", "mouseover": "hover", "pointerenter": "hover"}

// pointerListener is a node's listener for a click or for hovering.
type pointerListener struct {
	Type          string
	BackendNodeID int
}

// pointerListeners gives those in one of a frame's trees, by the number that snapshot.root takes. It asks in the page's
// own world and never with `pierce`: reporting the listeners of one world to another corrupts Chromium's wrappers, and
// the tab then crashes in a later garbage collection.
func pointerListeners(ctx context.Context, f *frame, tree int) (listeners []pointerListener, exists bool, err error) {
	root, err := f.handle(ctx, "snapshot.root", tree)
	if err != nil || root == "" {
		return nil, false, err
	}
	var described struct{ Node struct{ BackendNodeID int } }
	if err := f.call(ctx, "DOM.describeNode", object{"objectId": root}, &described); err != nil {
		return nil, true, err
	}
	var resolved struct{ Object struct{ ObjectID string } }
	if err := f.call(ctx, "DOM.resolveNode", object{"backendNodeId": described.Node.BackendNodeID}, &resolved); err != nil {
		return nil, true, err
	}
	var found struct{ Listeners []pointerListener }
	err = f.call(ctx, "DOMDebugger.getEventListeners", object{"objectId": resolved.Object.ObjectID, "depth": -1}, &found)
	return slices.DeleteFunc(found.Listeners, func(l pointerListener) bool { return pointerEvents[l.Type] == "" }), true, err
}

// noteListeners tells snapshot.js which elements a script has made clickable or hoverable, unless it knows already.
func (t *drivenTab) noteListeners(ctx context.Context, f *frame, known map[*scriptWorld]map[int]bool) error {
	kinds := map[int]string{}
	var listening []int
	for tree := range snapshotTreeLimit {
		listeners, exists, err := pointerListeners(ctx, f, tree)
		if err != nil {
			return err
		}
		if !exists {
			break
		}
		for _, listener := range listeners {
			if kinds[listener.BackendNodeID] == "" {
				listening = append(listening, listener.BackendNodeID)
			}
			kinds[listener.BackendNodeID] += pointerEvents[listener.Type] + " "
		}
	}
	world := f.world.Load()
	noted := map[int]bool{}
	t.listening[world] = noted
	var lookUps []func() error
	var newKinds []string
	nodes := make([]any, snapshotListenerLimit)
	for _, id := range listening {
		at := len(lookUps)
		noted[id] = known[world][id] || at < len(nodes)
		if noted[id] && !known[world][id] {
			newKinds = append(newKinds, kinds[id])
			lookUps = append(lookUps, func() (err error) {
				nodes[at], err = f.resolveNode(ctx, id)
				return err
			})
		}
	}
	if len(lookUps) == 0 {
		return nil
	}
	_ = parallel(lookUps...) // a node that has gone meanwhile needs no note
	return f.run(ctx, "snapshot.noteListening", nil, append([]any{newKinds}, nodes[:len(lookUps)]...)...)
}

func outlineDepth(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func outlineRole(line string) string {
	role, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return role
}

// outlineMatches gives the lines that have a text, with their context: the heading above, the dialogs, groups and frames
// around them, and after a line of the page's text the controls that follow it, such as those of its row.
func outlineMatches(lines []string, text string) (matches []string) {
	asQuoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	keep := make([]bool, len(lines))
	var around []int // the lines that the current one is indented under
	heading := -1
	following := 0 // how many more controls belong to the last match
	for i, line := range lines {
		around = slices.DeleteFunc(around, func(at int) bool { return outlineDepth(lines[at]) >= outlineDepth(line) })
		around = append(around, i)
		role := outlineRole(line)
		if role == "heading" {
			heading = i
		}
		if role == "heading" || role == "text" || role == "list" {
			following = 0
		}
		keep[i] = following > 0
		following--
		lower := strings.ToLower(line)
		if !strings.Contains(lower, text) && !strings.Contains(lower, asQuoted.Replace(text)) {
			continue
		}
		for _, at := range around {
			keep[at] = true
		}
		if heading >= 0 {
			keep[heading] = true
		}
		if role == "text" {
			following = snapshotContextLimit
		}
	}
	for i, line := range lines {
		if keep[i] {
			matches = append(matches, line)
		}
	}
	return matches
}

// isAnotherPage reports whether an outline has none of the controls of the one before, as after a navigation.
func isAnotherPage(before, after []string) bool {
	refs := map[string]bool{}
	for _, line := range before {
		refs[outlineRef(line)] = true
	}
	delete(refs, "")
	return len(refs) > 0 && len(after) > 0 && !slices.ContainsFunc(after, func(line string) bool { return refs[outlineRef(line)] })
}

// withoutRunsOf shortens the runs of links and buttons that another page had too, such as a site's menus.
func withoutRunsOf(other, lines []string) []string {
	withoutRef := func(line string) string { return strings.Replace(line, outlineRef(line), "", 1) }
	known := map[string]bool{}
	for _, line := range other {
		known[withoutRef(line)] = slices.Contains([]string{"link", "button", "clickable", "menuitem", "tab"}, outlineRole(line))
	}
	kept := []string{"(all refs are new)"}
	for len(lines) > 0 {
		run := 0
		for run < len(lines) && known[withoutRef(lines[run])] {
			run++
		}
		if run < snapshotLeastRun {
			kept, lines = append(kept, lines[0]), lines[1:]
			continue
		}
		kept = append(kept, lines[0], fmt.Sprintf("(%d as before: use their names)", run-2), lines[run-1])
		lines = lines[run:]
	}
	return kept
}

// outlineChanges gives the lines that went (-) and came (+). A control whose line changed appears once, as new.
// Where many went, they are only counted.
func outlineChanges(before, after []string) (changes []string) {
	missing := func(lines, from []string) (absent []string) {
		counts := map[string]int{}
		for _, line := range from {
			counts[line]++
		}
		for _, line := range lines {
			counts[line]--
			if counts[line] < 0 {
				absent = append(absent, strings.TrimSpace(line))
			}
		}
		return absent
	}
	gone, come := missing(before, after), missing(after, before)
	refs := map[string]bool{}
	for _, line := range come {
		refs[outlineRef(line)] = true
	}
	gone = slices.DeleteFunc(gone, func(line string) bool { return outlineRef(line) != "" && refs[outlineRef(line)] })
	if len(gone) > snapshotGoneLimit {
		gone = []string{fmt.Sprintf("%d lines", len(gone))}
	}
	for _, line := range gone {
		changes = append(changes, "- "+line)
	}
	for _, line := range come {
		changes = append(changes, "+ "+line)
	}
	return changes
}

// outlineRef gives the ref in a line, which follows the role and the quoted name.
func outlineRef(line string) string {
	_, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	if strings.HasPrefix(rest, `"`) {
		rest = rest[jsonStringEnd([]byte(rest), 0)+1:]
	}
	if ref, _, _ := strings.Cut(strings.TrimSpace(rest), " "); isRef(ref) {
		return ref
	}
	return ""
}
