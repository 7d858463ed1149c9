// Drawing a page: holding it still, staging it at its whole size, and screenshots of that layout, which the print shares.

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"
	"time"
)

const (
	captureHeightLimit = 240_000 // CSS pixels
	captureWidthLimit  = 16_000
	capturePixelLimit  = 1e9
	sheetHeightLimit   = 60_000 // Chromium prints no sheet much over 65,535 points
	tileRowLimit       = 8192   // the largest texture of some graphics cards
	tilePixelLimit     = 12e6
	plainTilePixels    = 32e6 // for a page that has packed into few bytes so far
	tileLayerPixels    = 64e6 // over all layers: Chrome leaves blank what does not fit in twice that
	plainTileBytes     = 8e6
	tileUnit           = 120 // a multiple of this is whole in device pixels at every usual ratio
	// blankTilePixels is how many pixels a byte of a tile holds, at least, when the tile has nothing in it.
	blankTilePixels = 150
	tileAttempts    = 3
	// A frame in another process takes a moment to learn of a change, and says nothing when it has.
	framePollInterval = 15 * time.Millisecond
	frameSettleTime   = 3 * time.Second
)

// heldPage is a page that does not change: its scripts are paused and its animations stopped, and the rows and panels
// that the sweep copied are laid out. Only synchronous in-page functions can be run in it.
type heldPage struct {
	page   *page
	frames []*frame
	resume func()
}

// holdPage holds a page still, whose tab the caller has locked. Call release also after an error.
func holdPage(ctx context.Context, p *page) (held *heldPage, err error) {
	held = &heldPage{page: p, resume: func() {}}
	// Outside the pause, whose end undoes what was done in it: this notes the person's place for when the tab is unlocked.
	if err := p.top().run(ctx, "reveal.prepare", nil); err != nil {
		return held, err
	}
	if held.resume, err = p.pause(ctx); err != nil {
		return held, err
	}
	return held, held.enter(ctx, p.top())
}

func (h *heldPage) enter(ctx context.Context, f *frame) error {
	h.frames = append(h.frames, f)
	if err := f.run(ctx, "still.enter", nil); err != nil {
		return err
	}
	return eachShownChild(ctx, f, func(child *frame) error { return h.enter(ctx, child) })
}

// confirm fails unless the page has been held all along. If not, it has undone its staging and its redaction.
func (h *heldPage) confirm(ctx context.Context) error { return h.page.checkPause(ctx) }

// release takes back all that was done since the page was held, and then lets it go on.
func (h *heldPage) release() {
	ctx, cancel := cleanupContext()
	defer cancel()
	for _, f := range slices.Backward(h.frames) {
		_ = f.run(ctx, "still.leave", nil) // where this fails, the lease undoes it
	}
	h.resume()
}

// pollFrame runs an in-page function until it gives true, or until that seems no longer to be coming.
func pollFrame(ctx context.Context, f *frame, function string, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		var done bool
		err := f.run(ctx, function, &done)
		if frameLeftOut(err) {
			return nil
		}
		if err != nil || done || time.Now().After(deadline) {
			return err
		}
		time.Sleep(framePollInterval)
	}
}

type stageOptions struct {
	element    pageElement
	blankVideo bool
	scheme     string // what setColorScheme was given, if anything
}

// stagedPage is a page laid out at its whole size, until it is released or its tab is unlocked.
type stagedPage struct {
	stageOptions
	page    *page
	area    pdfRect // to capture
	ratio   float64
	agent   string
	missing truncation // from a PDF or a picture; drawing one may add to it
	lost    truncation // from every output, the Markdown too
	lines   []shownLine

	frames  []*stagedFrame // the top one first
	slid    float64
	printed []byte // with layout, what print has given
	layout  pdfLayout
	picking bool // only canvases are shown
}

// stagedFrame is what capture.js says of one document. Places are within the document; box is within the page.
type stagedFrame struct {
	frame    *frame
	box      pdfRect
	foreign  bool
	children []*stagedFrame

	Width, Height, ViewWidth, ViewHeight float64
	Sideways                             int
	Grown                                []string // the ids of the frames that it has made taller
	Frames                               map[string]struct {
		pdfRect
		Foreign bool
	}
	Headings            []pdfBookmark
	Stills              []pdfRect
	CutOff, Dark, IsPDF bool
	Ratio               float64
	Agent, Language     string
}

// stagePage opens out a page's panes and frames and pins what floats. The caller has locked the tab.
func stagePage(ctx context.Context, p *page, options stageOptions) (*stagedPage, error) {
	s := &stagedPage{stageOptions: options, page: p}
	top, err := s.stage(ctx, p.top())
	if err == nil {
		top.box = pdfRect{0, 0, top.Width, top.Height}
		err = s.locate(ctx, top)
	}
	if err != nil {
		return nil, err
	}
	s.area, s.ratio, s.agent = top.box, top.Ratio, top.Agent
	if options.element.handle != "" {
		if s.area, err = s.elementArea(ctx); err != nil {
			return nil, err
		}
	}
	if s.area.Height > captureHeightLimit {
		s.missing.add("height", "The page is %.0f px tall; the capture holds the first %d.", s.area.Height, captureHeightLimit)
		s.area.Height = captureHeightLimit
	}
	if s.area.Width > captureWidthLimit {
		s.missing.add("width", "The page is %.0f px wide; the capture holds the first %d.", s.area.Width, captureWidthLimit)
		s.area.Width = captureWidthLimit
	}
	for _, f := range s.frames {
		if err := s.checkDocument(ctx, f); err != nil && (f == top || !frameLeftOut(err)) {
			return nil, err
		}
	}
	return s, nil
}

// stage stages the frames in a document, and then the document with room for them.
func (s *stagedPage) stage(ctx context.Context, f *frame) (*stagedFrame, error) {
	staged := &stagedFrame{frame: f}
	grow := map[string]float64{}
	err := eachShownChild(ctx, f, func(child *frame) error {
		if child.session != f.session && s.scheme != "" { // another process has its own emulation
			_ = child.call(ctx, "Emulation.setEmulatedMedia", s.page.mediaOptions("", s.scheme), nil)
		}
		inner, err := s.stage(ctx, child)
		if err == nil {
			staged.children = append(staged.children, inner)
			grow[child.id] = inner.Height - inner.ViewHeight
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var only nodeHandle
	if s.element.frame == f {
		only = s.element.handle
	}
	options := object{"top": f.parent == nil, "blankVideo": s.blankVideo, "growFrames": grow}
	if err := f.run(ctx, "capture.stage", staged, options, only); err != nil {
		return nil, err
	}
	for _, child := range staged.children {
		if !slices.Contains(staged.Grown, child.frame.id) {
			continue
		}
		if err := pollFrame(ctx, child.frame, "capture.keepHeights", frameSettleTime); err != nil {
			return nil, err
		}
	}
	return staged, nil
}

// locate lists a staged document and the frames in it, with their places in the page.
func (s *stagedPage) locate(ctx context.Context, f *stagedFrame) error {
	if err := f.frame.run(ctx, "capture.describe", f); err != nil {
		return err
	}
	s.frames = append(s.frames, f)
	if f.Sideways > 0 {
		s.missing.add("sideways", "Part of the page scrolls sideways, such as a carousel, and shows only what is in view.")
	}
	if f.CutOff && f.frame.parent != nil {
		s.missing.add("frame", "The frame %s could not be made as tall as its content.", shorten(f.frame.url(), 100))
	}
	if f.IsPDF {
		s.lost.add("frame", "The frame %s shows a PDF file, of which the capture holds at most what is in view.",
			shorten(f.frame.url(), 100))
	}
	for _, child := range f.children {
		owner, shown := f.Frames[child.frame.id]
		child.box, child.foreign = f.inPage(owner.pdfRect), f.foreign || owner.Foreign
		if shown {
			if err := s.locate(ctx, child); err != nil && !frameLeftOut(err) {
				return err
			}
		}
	}
	return nil
}

func (f *stagedFrame) inPage(box pdfRect) pdfRect {
	return pdfRect{f.box.X + box.X, f.box.Y + box.Y, box.Width, box.Height}
}

// within gives the whole pixels of a box that lie on the page.
func (s *stagedPage) within(box pdfRect) pdfRect {
	whole := s.frames[0].box
	left, top := max(0, math.Round(box.X)), max(0, math.Round(box.Y))
	right, bottom := min(whole.Width, math.Round(box.X+box.Width)), min(whole.Height, math.Round(box.Y+box.Height))
	return pdfRect{left, top, right - left, bottom - top}
}

func (s *stagedPage) elementArea(ctx context.Context) (area pdfRect, err error) {
	if at := slices.IndexFunc(s.frames, func(f *stagedFrame) bool { return f.frame == s.element.frame }); at >= 0 {
		err = s.element.frame.run(ctx, "capture.single", &area, s.element.handle)
		area = s.within(s.frames[at].inPage(area))
	}
	if err == nil && min(area.Width, area.Height) < 1 {
		err = fail(errNoElement, "The element takes up no room on the page.").hint("Choose one that is shown.")
	}
	return area, err
}

// takeStills gives the canvases that a print would leave blank their look from the screen.
func (s *stagedPage) takeStills(ctx context.Context) error {
	if !slices.ContainsFunc(s.frames, func(f *stagedFrame) bool { return len(f.Stills) > 0 }) {
		return nil
	}
	zoom, err := pageZoom(ctx, s.page)
	if err != nil {
		return err
	}
	const background = "Emulation.setDefaultBackgroundColorOverride"
	if err := s.page.call(ctx, background, object{"color": object{"r": 0, "g": 0, "b": 0, "a": 0}}, nil); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := cleanupContext()
		defer cancel()
		_ = s.page.call(ctx, background, nil, nil)
	}()
	for _, f := range s.frames {
		for i, box := range f.Stills {
			box = f.inPage(box)
			if box.Width*box.Height*s.ratio*s.ratio > tilePixelLimit {
				continue
			}
			clip := pdfRect{box.X * zoom, box.Y * zoom, box.Width * zoom, box.Height * zoom}
			picture, err := s.screenshot(ctx, clip, zoom, f.foreign, true)
			if err == nil {
				err = setStill(ctx, f.frame, i, picture)
			}
			if err != nil {
				return err
			}
		}
	}
	return s.pose(ctx, 0, false)
}

// setStill hands a screenshot to the page as plain pixels, since a paused page decodes no picture.
func setStill(ctx context.Context, f *frame, index int, screenshot []byte) error {
	picture, err := png.Decode(bytes.NewReader(screenshot))
	if err != nil {
		return err
	}
	pixels := image.NewNRGBA(picture.Bounds())
	draw.Draw(pixels, pixels.Rect, picture, image.Point{}, draw.Src)
	return f.run(ctx, "capture.setStill", nil, index, pixels.Rect.Dx(), base64.StdEncoding.EncodeToString(pixels.Pix))
}

// pose slides the page up by so much, or hides all but its canvases.
func (s *stagedPage) pose(ctx context.Context, slide float64, picking bool) error {
	if slide == s.slid && picking == s.picking {
		return nil
	}
	for _, f := range s.frames[1:] {
		if picking != s.picking {
			if err := f.frame.run(ctx, "capture.pose", nil, 0, picking); err != nil && !frameLeftOut(err) {
				return err
			}
		}
	}
	s.slid, s.picking = slide, picking
	return s.page.top().run(ctx, "capture.pose", nil, slide, picking)
}

// screenshot takes a PNG of a clip, which is in CSS pixels times the zoom. With onScreen the page is first slid to
// bring the clip into the window, which is the only place where Chrome draws a cross-origin frame.
func (s *stagedPage) screenshot(ctx context.Context, clip pdfRect, zoom float64, onScreen, picking bool) ([]byte, error) {
	slide := 0.0
	if onScreen {
		slide, clip.Y = clip.Y/zoom, 0
	}
	if err := s.pose(ctx, slide, picking); err != nil {
		return nil, err
	}
	// Such a frame's own process begins to draw what has come into the window only some frames later.
	for _, f := range s.frames {
		inWindow := f.box.Y < slide+s.frames[0].ViewHeight && f.box.Y+f.box.Height > slide
		if !onScreen || !inWindow || f.frame.session == "" {
			continue
		}
		if err := pollFrame(ctx, f.frame, "capture.hasDrawn", frameSettleTime/3); err != nil {
			return nil, err
		}
	}
	return s.page.screenshot(ctx, object{"captureBeyondViewport": true,
		"clip": object{"x": clip.X, "y": clip.Y, "width": clip.Width, "height": clip.Height, "scale": 1}})
}

// tileSizer chooses the height of each tile. Lengths are in CSS pixels times the zoom, as DevTools has them.
type tileSizer struct {
	width   float64
	scale   float64 // device pixels to one of those
	depth   float64 // how many layers lie over each other
	tallest float64
}

func wholeTileUnits(length float64) float64 { return max(1, math.Floor(length/tileUnit)) * tileUnit }

func (s *stagedPage) newTileSizer(ctx context.Context, area pdfRect, zoom float64) (*tileSizer, error) {
	sizer := &tileSizer{width: area.Width, scale: s.ratio / zoom}
	if s.area.Height > s.frames[0].ViewHeight { // one screen always fits
		if err := s.page.top().run(ctx, "capture.layerDepth", &sizer.depth); err != nil {
			return nil, err
		}
	}
	sizer.tallest = wholeTileUnits(min(tileRowLimit, sizer.rowsFor(tilePixelLimit)) / sizer.scale)
	return sizer, nil
}

// rowsFor gives the device rows of a tile of so many pixels, or fewer where its layers would not fit in Chrome's memory.
func (t *tileSizer) rowsFor(pixels float64) float64 {
	return min(pixels, tileLayerPixels/(2+t.depth)) / (t.width * t.scale)
}

// enlarge makes the next tiles as large as one that packed into so many bytes allows. Chrome paints the whole page for
// each tile, so fewer are faster; but only without a graphics card is there no limit on their rows.
func (t *tileSizer) enlarge(clip pdfRect, size int) {
	pixels := min(plainTilePixels, t.pixelsIn(clip)*plainTileBytes/float64(size))
	t.tallest = wholeTileUnits(t.rowsFor(max(pixels, tilePixelLimit)) / t.scale)
}

func (t *tileSizer) pixelsIn(clip pdfRect) float64 {
	return clip.Width * clip.Height * t.scale * t.scale
}

// fitToFrames ends a tile above a cross-origin frame, or else makes it one screen, which has to be taken in the window.
func (s *stagedPage) fitToFrames(clip pdfRect, zoom float64) (height float64, onScreen bool) {
	height = clip.Height
	window := s.frames[0].ViewHeight
	for _, f := range s.frames {
		above, below := f.box.Y*zoom-clip.Y, (f.box.Y+f.box.Height)*zoom-clip.Y
		if !f.foreign || below <= 0 || f.box.Y+f.box.Height <= window {
			continue
		}
		if above < tileUnit {
			above, onScreen = window*zoom, true
		}
		height = min(height, wholeTileUnits(above))
	}
	return height, onScreen
}

// tiles takes the area as PNGs from the top, and gives each with the device row at which it starts.
func (s *stagedPage) tiles(ctx context.Context, each func(tile []byte, top int) error) error {
	zoom, err := pageZoom(ctx, s.page)
	if err != nil {
		return err
	}
	area := pdfRect{s.area.X * zoom, s.area.Y * zoom, math.Round(s.area.Width * zoom), math.Round(s.area.Height * zoom)}
	sizer, err := s.newTileSizer(ctx, area, zoom)
	if err != nil {
		return err
	}
	drawsInSoftware := s.page.browser.drawsInSoftware
	for y := 0.0; y < area.Height; {
		clip := pdfRect{area.X, area.Y + y, area.Width, sizer.tallest}
		height, onScreen := s.fitToFrames(clip, zoom)
		clip.Height = min(height, area.Height-y)
		tile, err := s.checkedTile(ctx, clip, zoom, onScreen)
		if err != nil {
			return err
		}
		if err := each(tile, int(math.Round(y*sizer.scale))); err != nil {
			return err
		}
		y += clip.Height
		if y < area.Height && drawsInSoftware != nil && drawsInSoftware() {
			sizer.enlarge(clip, len(tile))
		}
	}
	return s.pose(ctx, 0, false)
}

// checkedTile takes a tile, and again if it is blank where text should be. Decoding one takes as long as taking it, so
// only those are looked at that Chrome is known to spoil, with a frame of another process, or that seem to be empty.
func (s *stagedPage) checkedTile(ctx context.Context, clip pdfRect, zoom float64, onScreen bool) ([]byte, error) {
	inPage := pdfRect{clip.X / zoom, clip.Y / zoom, clip.Width / zoom, clip.Height / zoom}
	lines := s.linesIn(inPage.Y, inPage.Y+inPage.Height)
	for attempt := 1; ; attempt++ {
		tile, err := s.screenshot(ctx, clip, zoom, onScreen, false)
		seemsEmpty := inPage.Width*inPage.Height*s.ratio*s.ratio > blankTilePixels*float64(len(tile))
		isInDoubt := len(lines) >= fewestLostLines && (onScreen || seemsEmpty)
		if err != nil || !isInDoubt {
			return tile, err
		}
		absent, err := linesNotDrawn(tile, lines, inPage, s.ratio)
		if err != nil || len(absent) < fewestLostLines {
			return tile, err
		}
		if attempt == tileAttempts {
			s.reportBlank("picture", absent)
			return tile, nil
		}
	}
}

// writePicture writes the area as a "png" or a "jpeg".
func (s *stagedPage) writePicture(ctx context.Context, w io.Writer, format string, quality float64) error {
	width, height := math.Round(s.area.Width*s.ratio), math.Round(s.area.Height*s.ratio)
	if width*height > capturePixelLimit {
		return fail(errTooLarge, "The picture would be %.0f by %.0f pixels, over the limit of a gigapixel.", width, height).
			hint("Use the format pdf, or a narrower captureWidth.")
	}
	writer, err := newTileWriter(w, format, int(height), quality)
	if err != nil {
		return err
	}
	err = s.tiles(ctx, writer.add)
	if closing := writer.close(); err == nil {
		return closing
	}
	return err
}

// --- Printing a staged page, and making up with screenshots for the effects that Chromium does not print.

const (
	cssPixelsPerInch = 96
	// patchGap is how far apart effects may lie and share their screenshots. Chrome paints the whole page for each.
	patchGap = 2000
)

// printNotes is what print.js says of a document that it has prepared.
type printNotes struct{ HasEffects, FromRight bool }

// print prints the page in the screen's layout, and says how to make the PDF of that.
func (s *stagedPage) print(ctx context.Context) ([]byte, pdfLayout, error) {
	if s.printed != nil {
		return s.printed, s.layout, nil
	}
	if err := s.takeStills(ctx); err != nil {
		return nil, pdfLayout{}, err
	}
	layout := s.printLayout()
	printed, notes, err := s.printSheets(ctx, layout)
	if err == nil && notes.HasEffects {
		printed, err = s.patchEffects(ctx, printed)
	}
	if err != nil {
		return nil, layout, err
	}
	layout.FromRight = notes.FromRight
	s.printed, s.layout = printed, layout
	return printed, layout, nil
}

func (s *stagedPage) printLayout() pdfLayout {
	top, area := s.frames[0], s.area.box()
	layout := pdfLayout{Width: area.right, Height: area.bottom, ViewWidth: top.ViewWidth, Info: pdfInfo{Language: top.Language}}
	if s.element.handle != "" {
		layout.Crop = &s.area
	}
	for _, f := range s.frames {
		for _, heading := range f.Headings {
			heading.X, heading.Y = heading.X+f.box.X, heading.Y+f.box.Y
			layout.Info.Bookmarks = append(layout.Info.Bookmarks, heading)
		}
	}
	return layout
}

// printSheets has Chromium print the page on as few tall sheets as it can.
func (s *stagedPage) printSheets(ctx context.Context, layout pdfLayout) (printed []byte, notes printNotes, err error) {
	top := s.frames[0]
	sheets := math.Ceil(layout.Height / sheetHeightLimit)
	sheet := pdfRect{Width: min(top.Width, layout.Width+captureWidthLimit), Height: math.Ceil(layout.Height / sheets)}
	defer s.finishPrint()
	if notes, err = s.preparePrint(ctx, sheet); err != nil {
		return nil, notes, err
	}
	options := object{
		"paperWidth": top.ViewWidth / cssPixelsPerInch, "paperHeight": top.ViewHeight / cssPixelsPerInch, // what media queries see
		"marginTop": 0, "marginRight": 0, "marginBottom": 0, "marginLeft": 0,
		"preferCSSPageSize": true, "printBackground": true, "generateTaggedPDF": false,
		"pageRanges": fmt.Sprintf("2-%.0f", sheets+1), // the first only sets the viewport
	}
	err = s.page.withoutScripts(ctx, func() (err error) {
		printed, err = s.page.callData(ctx, "Page.printToPDF", options)
		return err
	})
	if isKind(err, errProtocol) {
		err = fail(errCapture, "%s", err).hint("Capture the page as a PNG.")
	}
	return printed, notes, err
}

func (s *stagedPage) preparePrint(ctx context.Context, sheet pdfRect) (all printNotes, err error) {
	scheme := "light" // which a print prefers unless it is told otherwise
	if s.frames[0].Dark {
		scheme = "dark"
	}
	// Inner documents first: each measures itself as the screen has it, which the one around it is about to change.
	for i, f := range slices.Backward(s.frames) {
		var size pdfRect
		if i == 0 {
			size = sheet
		}
		var notes printNotes
		err := f.frame.call(ctx, "Emulation.setEmulatedMedia", s.page.mediaOptions("screen", scheme), nil)
		if err == nil {
			err = f.frame.run(ctx, "print.prepare", &notes, size.Width, size.Height)
		}
		if err != nil && (i == 0 || !frameLeftOut(err)) {
			return all, err
		}
		all = printNotes{HasEffects: all.HasEffects || notes.HasEffects, FromRight: notes.FromRight}
	}
	return all, nil
}

// finishPrint gives every frame its look on screen back.
func (s *stagedPage) finishPrint() {
	ctx, cancel := cleanupContext()
	defer cancel()
	for _, f := range s.frames {
		_ = f.frame.run(ctx, "print.finish", nil)
		_ = f.frame.call(ctx, "Emulation.setEmulatedMedia", s.page.mediaOptions("", s.scheme), nil)
	}
}

// patchEffects gives the print with screenshots in place of its effects. pdf_redact.go says how.
func (s *stagedPage) patchEffects(ctx context.Context, printed []byte) ([]byte, error) {
	source, err := pdfOpen(printed)
	if err != nil {
		return nil, err
	}
	effects := source.effects(s.area.box())
	if len(effects) == 0 {
		return printed, nil
	}
	defer s.finishPrint()
	for _, f := range s.frames {
		if err := f.frame.run(ctx, "print.bareEffects", nil); err != nil && !frameLeftOut(err) {
			return nil, err
		}
	}
	for _, area := range areasAround(effects) {
		if err := s.takePatches(ctx, area, effects); err != nil {
			return nil, err
		}
	}
	return source.patched(effects)
}

// areasAround gives a box around each group of effects that lie near each other.
func areasAround(effects []*pdfEffect) (areas []pdfBox) {
	byTop := func(a, b *pdfEffect) int { return cmp.Compare(a.box.top, b.box.top) }
	for _, effect := range slices.SortedFunc(slices.Values(effects), byTop) {
		if last := len(areas) - 1; last >= 0 && effect.box.top < areas[last].bottom+patchGap {
			areas[last] = areas[last].union(effect.box)
		} else {
			areas = append(areas, effect.box)
		}
	}
	return areas
}

func (s *stagedPage) takePatches(ctx context.Context, area pdfBox, effects []*pdfEffect) error {
	part := *s
	part.area, part.lines = area.rect(), nil // the effects' own text is hidden, and must not be missed
	return part.tiles(ctx, func(tile []byte, top int) error {
		screenshot, err := png.Decode(bytes.NewReader(tile))
		if err != nil {
			return err
		}
		box := area
		box.top += float64(top) / s.ratio
		box.bottom = box.top + float64(screenshot.Bounds().Dy())/s.ratio
		for _, effect := range effects {
			if err := effect.addPatch(screenshot, box); err != nil {
				return err
			}
		}
		return nil
	})
}
