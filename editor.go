// The daemon's side of the editor: it hands captures to the extension, and makes files of them with the person's
// edits. It keeps nothing in between, so a capture outlives the daemon.

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// How far the editor's progress bar has come when the tiles begin, when they end, and with the print.
const (
	editorTilesBegin = 0.1
	editorTilesEnd   = 0.8
	editorPrinted    = 0.95
)

const editorReadingLimit = 1 << 30 // bytes, once inflated

// editorResult is what became of openEditor.
type editorResult struct {
	Opened bool   `json:"opened"`
	TabID  int    `json:"tabId,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// editorCapture is Capture in extension/editor/storage.js.
type editorCapture struct {
	ID       string    `json:"id"`
	Mode     string    `json:"mode"`
	Title    string    `json:"title"`
	URL      string    `json:"url"`
	Captured time.Time `json:"captured"`
	Width    float64   `json:"width"`
	Height   float64   `json:"height"`
	Scale    float64   `json:"scale"`
	Tiles    []int     `json:"tiles"`
	Notice   string    `json:"notice"`
}

// callEditor makes a request of the extension's editor.
func (s *scan) callEditor(ctx context.Context, method string, params, result any) error {
	extension, err := s.browser.route.editorLink()
	if err != nil {
		return err
	}
	return extension.call(ctx, method, params, result)
}

// sendToEditor sends the tiles that the editor shows, and the print and the reading that it sends back for saving.
// Nothing shows them until openEditor, which is for when the capture is known to be sound.
func (s *scan) sendToEditor(ctx context.Context, id string, staged *stagedPage, taken *capture) (*editorCapture, error) {
	if _, err := s.browser.route.editorLink(); err != nil {
		return nil, err // before the work of reading and drawing
	}
	send := func(name string, data []byte, done float64) error {
		return s.callEditor(ctx, "editorPart", object{"id": id, "name": name, "data": data, "done": done}, nil)
	}
	sent := &editorCapture{ID: id, Mode: "vector", Title: taken.load.Title, URL: taken.load.URL, Captured: taken.time,
		Width: staged.area.Width, Height: staged.area.Height, Scale: staged.ratio}
	options := markdownReadOptions
	options.Words, options.Hidden = true, false
	page, err := readPage(ctx, staged.page, options)
	if err != nil {
		return nil, err
	}
	err = staged.tiles(ctx, func(tile []byte, top int) error {
		sent.Tiles = append(sent.Tiles, top)
		share := float64(top) / staged.ratio / staged.area.Height
		return send("tile-"+strconv.Itoa(top), tile, editorTilesBegin+share*(editorTilesEnd-editorTilesBegin))
	})
	if err != nil {
		return nil, err
	}
	printed, layout, err := staged.print(ctx)
	if err != nil {
		return nil, err
	}
	layout.Info.Captured = taken.time
	stored := storedReading{page: page, layout: layout}
	if err := stored.redact(printed, taken); err != nil {
		return nil, err
	}
	packed, err := stored.pack()
	if err != nil {
		return nil, err
	}
	if err := send("print", printed, editorPrinted); err != nil {
		return nil, err
	}
	var missing truncation
	missing.merge(taken.missing)
	missing.merge(staged.missing)
	sent.Notice = scrubMessage(taken.secrets, missing.Message)
	return sent, send("reading", packed, editorPrinted)
}

// openEditor has a new tab show what was sent. Its failure is not the scan's.
func (s *scan) openEditor(ctx context.Context, taken *capture) *editorResult {
	var opened tabInfo
	err := taken.editorFailure
	if err == nil {
		err = s.callEditor(ctx, "editorOpen", taken.forEditor, &opened)
	}
	if err != nil {
		f := asFailure(err)
		return &editorResult{Reason: f.Message + " " + f.Hint}
	}
	return &editorResult{Opened: true, TabID: opened.TabID}
}

// editorTool gives the work that a request of the editor's asks for, with its arguments. No agent can call these.
func editorTool(b *browser, method string, params json.RawMessage) (tool, object) {
	if method == "editorExport" {
		return tool{name: method, run: func(*call, object) (any, error) { return answerEditor(params) }}, nil
	}
	var request struct {
		ID    string
		TabID json.Number
	}
	_ = json.Unmarshal(params, &request) // a tab id that is missing is refused as an argument
	return newTool(tool{name: method}, func(c *call, args *scanArgs) (any, error) {
		s := &scan{scanArgs: args, call: c, browser: b}
		return object{}, s.captureForEditor(request.ID)
	}), object{"tabId": request.TabID}
}

// captureForEditor takes a tab for the editor that the person has opened with the toolbar's button. It makes no file.
func (s *scan) captureForEditor(id string) error {
	ctx, cancel := s.pageContext()
	defer cancel()
	taken, err := s.fromTab(ctx, func(ctx context.Context, staged *stagedPage, taken *capture) (err error) {
		taken.forEditor, err = s.sendToEditor(ctx, id, staged, taken)
		return err
	})
	if err != nil {
		return err
	}
	return s.callEditor(ctx, "editorOpen", taken.forEditor, nil)
}

// editorRequest asks for something of a stored capture. Its places count from the corner of what the editor shows.
type editorRequest struct {
	// Format is pdf, md, text (Markdown without front matter), breaks (where the sheets begin) or find.
	Format           string
	PageSize         string
	Query            string // for find
	Crop             *pdfRect
	Blackouts        []pdfRect
	Printed, Reading []byte
}

type editorAnswer struct {
	File    []byte    `json:"file,omitempty"`
	Sheets  []pdfRect `json:"sheets,omitempty"`
	Boxes   []pdfRect `json:"boxes,omitempty"`
	Matches int       `json:"matches"`
}

func answerEditor(params json.RawMessage) (answer editorAnswer, err error) {
	var request editorRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return answer, err
	}
	stored, err := unpackReading(request.Reading)
	if err != nil {
		return answer, err
	}
	var corner pdfRect // of the element, if one was captured
	if stored.layout.Crop != nil {
		corner = *stored.layout.Crop
	}
	layout := &stored.layout
	layout.PageSize, layout.Blackouts = request.PageSize, shiftRects(request.Blackouts, corner.X, corner.Y)
	if request.Crop != nil {
		layout.Crop = &shiftRects([]pdfRect{*request.Crop}, corner.X, corner.Y)[0]
	}
	switch request.Format {
	case "find":
		answer.Boxes, answer.Matches, err = findInReading(stored.page, *layout, request.Query)
	case "breaks":
		answer.Sheets, err = pdfSheetAreas(request.Printed, *layout)
	default:
		answer.File, err = stored.save(request.Format, request.Printed)
	}
	answer.Boxes, answer.Sheets = shiftRects(answer.Boxes, -corner.X, -corner.Y), shiftRects(answer.Sheets, -corner.X, -corner.Y)
	return answer, err
}

func shiftRects(rects []pdfRect, x, y float64) (shifted []pdfRect) {
	for _, r := range rects {
		shifted = append(shifted, pdfRect{r.X + x, r.Y + y, r.Width, r.Height})
	}
	return shifted
}

// storedReading is what the extension keeps beside a capture's print.
type storedReading struct {
	page        *renderedPage
	layout      pdfLayout
	secretLinks map[string]bool // the print's links that hold what the scan redacted
}

// redact carries a scan's redaction over to what the editor will save. The secrets themselves are not stored.
func (r *storedReading) redact(printed []byte, taken *capture) error {
	taken.secrets.scrubReading(r.page)
	r.page.Title, r.page.URL = taken.load.Title, taken.load.URL
	if taken.secrets == nil {
		return nil
	}
	source, err := pdfOpen(printed)
	if err != nil {
		return err
	}
	r.secretLinks = map[string]bool{}
	for _, link := range source.links {
		if taken.secrets.inAddress(link.address) {
			r.secretLinks[link.address] = true
		}
	}
	r.layout.secrets = taken.secrets
	r.layout = source.withoutSecrets(r.layout)
	return taken.secrets.check("PDF", source.text())
}

// save makes a "pdf", "md" or "text" with the edits of the layout.
func (r *storedReading) save(format string, printed []byte) ([]byte, error) {
	page, layout := r.page, r.layout
	layout.secrets = pruneReading(page, layout)
	layout.secrets.links = r.secretLinks
	if format != "pdf" {
		markdown := toMarkdown(page, false)
		if err := layout.secrets.checkMarkdown(markdown); err != nil {
			return nil, err
		}
		if format == "text" {
			return []byte(markdown.Text), nil
		}
		front := frontMatter{Title: page.Title, Source: page.URL, Language: page.Language,
			Captured: layout.Info.Captured.UTC().Format(time.RFC3339)}
		return []byte(front.String() + markdown.Text), nil
	}
	if layout.Crop != nil || layout.Blackouts != nil {
		layout.Info.Bookmarks = editorBookmarks(page)
	}
	layout.Info.Title, layout.Info.Source, layout.onlyShown = page.Title, page.URL, true
	var file bytes.Buffer
	_, err := pdfCompose(&file, printed, layout)
	return file.Bytes(), err
}

// packedReading is a storedReading without pointers.
type packedReading struct {
	Layout      pdfLayout
	SecretLinks map[string]bool `json:",omitempty"`
	Documents   []*renderedPage
	Maps        []map[string]string
	Nodes       []packedNode
}

// packedNode is a renderedNode. Its links are indexes into the lists of a packedReading.
type packedNode struct {
	Tag, Text                             string `json:",omitempty"`
	Parent, Document, Attrs, Style, Index int
	Box                                   image.Rectangle
	Lines, Words                          []image.Rectangle `json:",omitempty"`
}

// indexIn gives the place in a list of the value that a key names, and appends the value the first time.
func indexIn[T any](list *[]T, places map[any]int, key any, value T) int {
	if _, known := places[key]; !known {
		places[key] = len(*list)
		*list = append(*list, value)
	}
	return places[key]
}

func (r *storedReading) pack() ([]byte, error) {
	packed, places := packedReading{Layout: r.layout, SecretLinks: r.secretLinks}, map[any]int{}
	mapIndex := func(m map[string]string) int { return indexIn(&packed.Maps, places, fmt.Sprintf("%p", m), m) }
	for n := range r.page.Root.all() {
		node := packedNode{Tag: n.Tag, Text: n.Text, Index: n.Index, Box: n.Box, Lines: n.Lines, Words: n.Words,
			Parent: places[n.Parent], Attrs: mapIndex(n.Attrs), Style: mapIndex(n.Style),
			Document: indexIn(&packed.Documents, places, n.Document, n.Document)}
		indexIn(&packed.Nodes, places, n, node)
	}
	var data bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // the level is valid
	err := errors.Join(json.NewEncoder(compressor).Encode(packed), compressor.Close())
	return data.Bytes(), err
}

// isSound reports whether the links of the ith node lead to something, and its parent comes before it.
func (p *packedReading) isSound(i int) bool {
	n := p.Nodes[i]
	if min(n.Parent, n.Document, n.Attrs, n.Style) < 0 || n.Parent >= max(i, 1) {
		return false
	}
	return max(n.Attrs, n.Style) < len(p.Maps) && n.Document < len(p.Documents) && p.Documents[n.Document] != nil
}

func unpackReading(data []byte) (*storedReading, error) {
	damaged := fail(errBadFile, "The stored capture is damaged.").hint("Capture the page again.")
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, damaged
	}
	var packed packedReading
	if json.NewDecoder(io.LimitReader(text, editorReadingLimit)).Decode(&packed) != nil || len(packed.Nodes) == 0 {
		return nil, damaged
	}
	nodes := make([]*renderedNode, len(packed.Nodes))
	for i, n := range packed.Nodes {
		if !packed.isSound(i) {
			return nil, damaged
		}
		document := packed.Documents[n.Document]
		nodes[i] = &renderedNode{Tag: n.Tag, Text: n.Text, Attrs: packed.Maps[n.Attrs], Style: packed.Maps[n.Style],
			Box: n.Box, Lines: n.Lines, Words: n.Words, Document: document, Index: n.Index}
		if i > 0 {
			nodes[n.Parent].adopt(nodes[i])
		}
		if document.Root == nil {
			document.Root = nodes[i]
		}
	}
	return &storedReading{page: nodes[0].Document, layout: packed.Layout, secretLinks: packed.SecretLinks}, nil
}

// --- The text of a capture in the editor: only what the editor shows, less what a crop or a box hides, and searching it.

// editorMatchLimit keeps a find from making more boxes than the editor can list.
const editorMatchLimit = 1000

// editorWord splits text as `word` in inpage/read.js does.
var editorWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\x{2e80}-\x{10ffff}]|[^\t\n\f\r \x{2e80}-\x{10ffff}]+`)
})

// structureAttributes say how an element is built, and spell out nothing of its text.
var structureAttributes = []string{"class", "id", "role", "aria-level", "aria-hidden", "hidden", "open", "start", "reversed",
	"scope", "colspan", "rowspan", "data-lang", "data-language"}

// placedWord is a word of a text node, with its box.
type placedWord struct {
	textSpan
	box image.Rectangle
}

// wordsOf gives the words of a text node that is drawn. If their boxes are not known, it is all one word.
func wordsOf(n *renderedNode) []placedWord {
	spans := editorWord().FindAllStringIndex(n.Text, -1)
	if len(spans) != len(n.Words) {
		return []placedWord{{textSpan{0, len(n.Text)}, n.Box}}
	}
	words := make([]placedWord, len(spans))
	for i, span := range spans {
		words[i] = placedWord{textSpan{span[0], span[1]}, n.Words[i]}
	}
	return words
}

func boxOfRectangle(r image.Rectangle) pdfBox {
	return pdfBox{float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X), float64(r.Max.Y)}
}

// coreOf is a box but for its very edges.
func coreOf(r image.Rectangle) pdfBox { return pdfCore(boxOfRectangle(r)).grown(0.01) }

// isAtom reports whether an element is kept or left out as a whole.
func isAtom(n *renderedNode) bool {
	return len(n.Children) == 0 || n.Tag == "select" || n.Tag == "svg" || mdIsFormula(n)
}

// atomText gives what an atom draws.
func atomText(n *renderedNode) string {
	switch {
	case n.Tag == "select":
		return mdChosenOptions(n)
	case n.isPseudo():
		return mdGeneratedText(n)
	case n.Tag == "input" || n.Tag == "textarea":
		_, text := mdFieldText(n)
		return text
	}
	return n.rawText()
}

// dropUnseen takes out of a reading what the picture of the page does not show, though Markdown would have it: closed
// details, panels and menus, and the names that icons have for screen readers. It reports whether n stays.
func dropUnseen(n *renderedNode, seen map[*renderedNode]image.Rectangle) bool {
	_, isSeen := seen[n]
	if n.Tag == "" {
		return isSeen || mdBlank(n.Text)
	}
	n.Attrs = maps.Clone(n.Attrs) // nodes share their maps
	maps.DeleteFunc(n.Attrs, func(name, value string) bool {
		return name == "title" || name == "aria-label" || name == "alt" && !mdIsEmoji(value)
	})
	if isSeen && isAtom(n) {
		return true
	}
	n.Children = slices.DeleteFunc(n.Children, func(child *renderedNode) bool { return !dropUnseen(child, seen) })
	holdsItsPlace := n.Tag == "br" || mdIsCell(n)
	return isSeen || holdsItsPlace || holdsContent(n)
}

func holdsContent(n *renderedNode) bool {
	return slices.ContainsFunc(n.Children, func(child *renderedNode) bool {
		if child.Tag == "" {
			return !mdBlank(child.Text)
		}
		return child.Tag != "br"
	})
}

// editorPruner takes out of a reading what a crop or a black-out hides, and sorts the text by what became of it.
type editorPruner struct {
	crop                   pdfBox
	view                   pdfView // all but the black-outs
	shown, hidden, cropped strings.Builder
}

// pruneScope is what the ancestors of a node mean for it.
type pruneScope struct {
	whole      bool   // the parent is all in sight. What has no box stays only then.
	clip       pdfBox // outside which they cut text off
	anchorClip pdfBox // the same for a child that is placed absolutely
}

// pruneReading leaves of a reading what the editor shows with a layout's crop and black-outs, and gives the secrets.
func pruneReading(page *renderedPage, layout pdfLayout) *secrets {
	dropUnseen(page.Root, page.seenParts())
	p := editorPruner{crop: layout.cropBox(), view: pdfViewOf(pdfEverywhere, layout.Blackouts)}
	p.prune(page.Root, pruneScope{clip: pdfEverywhere, anchorClip: pdfEverywhere})

	// A title and an address often repeat the heading, which a crop may have cut away.
	cropped := newSecrets(nil)
	for line := range strings.Lines(p.cropped.String()) {
		cropped.addWords(line)
	}
	cropped.forget(p.shown.String())
	page.Title, page.URL = cropped.scrub(page.Title), cropped.scrubAddress(page.URL)

	found := newSecrets(nil)
	for run := range strings.SplitSeq(p.hidden.String(), string(redactedBreak)) {
		found.addHidden(run)
	}
	// The title and the address lose every secret. The page keeps what the person can see and has left.
	page.Title, page.URL = found.scrub(page.Title), found.scrubAddress(page.URL)
	found.leaveShown(p.shown.String())
	found.scrubAttributes(page)
	return found
}

// judge says whether a box is all inside the crop, and whether it is clear of the black-outs too. It notes its text.
func (p *editorPruner) judge(r image.Rectangle, text string) (inside, visible bool) {
	core := coreOf(r)
	inside = core.intersect(p.crop) == core
	clear := p.view.covers(core)
	if text == "" {
		return inside, inside && clear
	}
	switch {
	case !clear:
		p.hidden.WriteString(text + " ")
	case inside:
		p.hidden.WriteRune(redactedBreak)
	default:
		p.cropped.WriteString(text + " ")
	}
	if clear && inside {
		p.shown.WriteString(text + " ")
	}
	return inside, inside && clear
}

// prune reports whether n stays.
func (p *editorPruner) prune(n *renderedNode, scope pruneScope) bool {
	if n.Tag == "" {
		return p.pruneText(n, scope)
	}
	if isAtom(n) {
		return p.pruneAtom(n, scope)
	}
	inside := scope.whole
	scope = scope.inside(n)
	if !n.Box.Empty() {
		inside, scope.whole = p.judge(n.Box, "")
	}
	n.Children = slices.DeleteFunc(n.Children, func(child *renderedNode) bool { return !p.prune(child, scope) })
	if !scope.whole { // other attributes may repeat or spell out what is hidden
		maps.DeleteFunc(n.Attrs, func(name, _ string) bool { return !slices.Contains(structureAttributes, name) })
	}
	return inside || holdsContent(n)
}

func (s pruneScope) inside(n *renderedNode) pruneScope {
	position := n.Style["position"]
	switch position {
	case "fixed":
		s.clip = pdfEverywhere
	case "absolute":
		s.clip = s.anchorClip
	}
	if n.clipsContent() {
		s.clip = s.clip.intersect(boxOfRectangle(n.Box))
	}
	if position != "" && position != "static" {
		s.anchorClip = s.clip
	}
	return s
}

func (p *editorPruner) pruneAtom(n *renderedNode, scope pruneScope) bool {
	text := atomText(n)
	inside, whole := scope.whole, scope.whole
	switch {
	case n.isPseudo(): // it has its parent's box, and so may be in sight though that is not whole
		p.shown.WriteString(text + " ")
	case !n.Box.Empty():
		inside, whole = p.judge(n.Box, text)
		if !whole && p.view.touches(coreOf(n.Box)) { // a PDF keeps the letters beside the box
			p.shown.WriteString(text + " ")
		}
	}
	if whole {
		return true
	}
	// An empty box in the flow (a br, a cell) holds its place, and says nothing.
	saysSomething := text != "" || mdIsPicture(n) || n.redacted()
	n.Children, n.Attrs = nil, nil
	if saysSomething {
		n.Attrs = map[string]string{":redacted": ""}
	}
	return inside && !n.isPseudo() || n.Tag == "br"
}

func (p *editorPruner) pruneText(n *renderedNode, scope pruneScope) bool {
	if len(n.Lines) == 0 {
		return scope.whole || mdBlank(n.Text)
	}
	var text strings.Builder
	end, marked := 0, false
	for _, word := range wordsOf(n) {
		space, spelling := n.Text[end:word.Start], n.Text[word.Start:word.End]
		end = word.End
		inside, visible := false, false
		if coreOf(word.box).touches(scope.clip) {
			inside, visible = p.judge(word.box, spelling)
		}
		switch {
		case visible:
			text.WriteString(space + spelling)
		case inside && !marked: // one mark for a run of words, whose number would tell something
			text.WriteString(space + redactedMark)
		case !inside && strings.Contains(space, "\n"):
			text.WriteString(space) // the lines of a listing stay lines
		}
		marked = inside && !visible
	}
	n.Text = text.String() + n.Text[end:]
	return true
}

// editorBookmarks lists the headings that are left.
func editorBookmarks(page *renderedPage) (bookmarks []pdfBookmark) {
	for n := range mdVisible(page).all() {
		if level := mdHeadingLevel(n); level > 0 && !n.Box.Empty() {
			text, _ := mdShortText(n, 1000)
			bookmarks = append(bookmarks, pdfBookmark{Level: level, Text: text, Y: float64(n.Box.Min.Y)})
		}
	}
	return bookmarks
}

// shownText is a page's text as inpage/match.js gives it, with the place of each word.
type shownText struct {
	text  strings.Builder
	words []placedWord
}

func (t *shownText) add(n *renderedNode) {
	start := t.text.Len()
	switch {
	case n.Tag == "":
		t.text.WriteString(strings.ReplaceAll(n.Text, "\n", " ") + string(zeroWidthSpace))
		for _, word := range wordsOf(n) {
			t.words = append(t.words, placedWord{textSpan{start + word.Start, start + word.End}, word.box})
		}
	case len(n.Children) == 0 || n.Tag == "select":
		t.text.WriteString(atomText(n))
		t.words = append(t.words, placedWord{textSpan{start, t.text.Len()}, n.Box})
		if !n.isInline() || n.Tag == "br" {
			t.text.WriteByte('\n')
		}
	default:
		edge := "\n"
		if n.isInline() {
			edge = ""
		}
		t.text.WriteString(edge)
		for _, child := range n.Children {
			t.add(child)
		}
		t.text.WriteString(edge)
	}
}

// findInReading gives boxes over the words that hold a phrase, or a `pattern=`, and the number of matches. Those that a
// box covers already count, and get no other.
func findInReading(page *renderedPage, layout pdfLayout, query string) (boxes []pdfRect, matches int, err error) {
	if !strings.HasPrefix(query, "pattern=") {
		query = "phrase=" + strings.TrimPrefix(query, "phrase=")
	}
	_, matchers, err := splitMatchers("The search", []string{query})
	if err != nil {
		return nil, 0, err
	}
	dropUnseen(page.Root, page.seenParts())
	var shown shownText
	shown.add(page.Root)
	spans := newSecrets(matchers).findCopies(shown.text.String())
	if len(spans) > editorMatchLimit {
		return nil, 0, fail(errTooLarge, "There are %d matches, and one search blacks out at most %d.", len(spans), editorMatchLimit).
			hint("Search for something longer.")
	}
	view, words := pdfViewOf(pdfEverywhere, layout.Blackouts), shown.words
	for _, span := range spans {
		for len(words) > 0 && words[0].End <= span.Start {
			words = words[1:]
		}
		for _, line := range linesOf(words, span) {
			if view.touches(coreOf(line)) {
				boxes = append(boxes, boxOfRectangle(line.Inset(-1)).rect())
			}
		}
	}
	return boxes, len(spans), nil
}

// linesOf gives a box for each line of the words, from the first on, that a span reaches into.
func linesOf(words []placedWord, span textSpan) (lines []image.Rectangle) {
	for _, word := range words {
		if word.Start >= span.End {
			break
		}
		last := len(lines) - 1
		switch {
		case word.box.Empty() || word.Start == word.End:
		case last >= 0 && lines[last].Inset(-word.box.Dy()).Overlaps(word.box) && lines[last].Min.Y == word.box.Min.Y:
			lines[last] = lines[last].Union(word.box)
		default:
			lines = append(lines, word.box)
		}
	}
	return lines
}
