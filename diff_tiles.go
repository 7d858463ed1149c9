// The search for pixels of one picture that the other does not have, wherever they may have moved.

package main

import (
	"bytes"
	"context"
	"image"
	"math/bits"
	"slices"
	"sort"
)

const (
	diffTileWidth, diffTileHeight = 32, 16
	diffNoise                     = 8  // levels of 255 that are no change
	diffMaxDrift                  = 40 // levels that a background may show through moving content
)

// Layout in fractions of a pixel leaves each line, box and glyph within a pixel of its neighbours' shift, which is
// two rows on a dense screen.
var diffNudges = []image.Point{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
	{0, 2}, {0, -2}}

// diffMask has a bit for each pixel of a tile.
type diffMask [diffTileHeight]uint32

type diffTile struct {
	box    image.Rectangle
	open   diffMask // the pixels that have no match yet
	shifts []image.Point
}

type diffSweep struct {
	from, to *diffRows
	motion   *diffMotion
	taken    []bool     // by row of `to`: it is the match of an aligned row
	claimed  [][]uint64 // a bit for each corner in `to` that is some pixel's match
	drifts   map[diffAnchor]int
	backdrop []bool // by x: a background that stays runs on below the end of `to`
	slides   map[image.Point]image.Point
	boxes    []image.Rectangle
	soft     []diffSoft
}

// diffSoft is a box that could be anti-aliasing.
type diffSoft struct {
	box    image.Rectangle
	misfit float32
}

// diffUnmatched returns boxes, none larger than a tile, around the pixels of `from` that have no match in `to`.
func diffUnmatched(ctx context.Context, from, to *diffRows, motion *diffMotion, taken []bool) []image.Rectangle {
	s := &diffSweep{from: from, to: to, motion: motion, taken: taken, claimed: make([][]uint64, to.size.Y),
		drifts: map[diffAnchor]int{}, slides: map[image.Point]image.Point{}}
	s.findBackdrop()
	// Tiles that no anchor backs wait a little, so that the sure ones get the first claim on a match.
	var waiting []diffTile
	for y := 0; y < from.size.Y && ctx.Err() == nil; y += diffTileHeight {
		bottom := min(y+diffTileHeight, from.size.Y)
		if !slices.Contains(motion.aligned[y:bottom], false) {
			continue
		}
		near := motion.neighbours(y+diffTileHeight/2, y+diffTileHeight/2)
		for x := 0; x < from.size.X; x += diffTileWidth {
			tile, backed := diffTile{box: image.Rect(x, y, min(x+diffTileWidth, from.size.X), bottom)}, false
			if tile.shifts, backed = motion.likely(near, tile.box); backed {
				s.match(&tile)
			} else {
				waiting = append(waiting, tile)
			}
		}
		for ; len(waiting) > 0 && waiting[0].box.Min.Y < y-256; waiting = waiting[1:] {
			s.match(&waiting[0])
		}
	}
	for i := range waiting {
		s.match(&waiting[i])
	}
	// Anti-aliasing comes by the line. One glyph that differs alone is a change, unless it fits very well.
	slices.SortFunc(s.soft, func(a, b diffSoft) int { return a.box.Min.Y - b.box.Min.Y })
	for i, soft := range s.soft {
		if soft.misfit <= diffStrict {
			continue
		}
		spread, reach := soft.box, soft.box.Inset(-64)
		for _, step := range []int{-1, 1} {
			for j := i; j >= 0 && j < len(s.soft) && max(j-i, i-j) < 200; j += step {
				if s.soft[j].box.Overlaps(reach) {
					spread = spread.Union(s.soft[j].box)
				}
			}
		}
		if max(spread.Dx(), spread.Dy()) <= 16 {
			s.boxes = append(s.boxes, soft.box)
		}
	}
	return s.boxes
}

// match tries ever looser ways to find a tile's pixels in the other picture, and notes those that are left.
func (s *diffSweep) match(t *diffTile) {
	for y := t.box.Min.Y; y < t.box.Max.Y; y++ {
		if !s.motion.aligned[y] {
			t.open[y-t.box.Min.Y] = 1<<t.box.Dx() - 1
		}
		for x := t.box.Min.X; s.backdrop != nil && y >= s.to.size.Y && x < t.box.Max.X; x++ {
			if s.backdrop[x] {
				t.open[y-t.box.Min.Y] &^= 1 << (x - t.box.Min.X)
			}
		}
	}
	var copies diffMask
	for _, shift := range t.shifts {
		for _, nudge := range diffNudges[:3] {
			if t.open != (diffMask{}) && s.same(t.box, shift, nudge) {
				s.claim(t, t.open, shift.Add(nudge), &copies)
			}
		}
	}
	// Squares find blocks. Thin windows then find a glyph, or the edge of a box, that was rounded on its own.
	// If only a few pixels remain, such as the ends of an underline, each may find its own match.
	for round, window := range [][]image.Point{{{8, 8}}, {{1, 12}, {12, 1}}, {{1, 1}}} {
		if round == 2 && t.open.count() > 4 {
			break
		}
		for _, nudge := range diffNudges {
			for i, shift := range t.shifts {
				if t.open != (diffMask{}) && (round == 0 || i < 2) {
					found := s.windows(t, shift.Add(nudge), diffNoise+s.drift(t.box, shift), window)
					s.claim(t, found, shift.Add(nudge), &copies)
				}
			}
		}
	}
	for _, box := range t.open.boxes(t.box.Min) {
		misfit := s.misfit(box, t.shifts[0])
		for i := 1; i < len(t.shifts) && misfit > diffLeftOver; i++ {
			misfit = s.misfit(box, t.shifts[i])
		}
		if misfit > diffLeftOver {
			misfit = s.misfit(box, s.slide(t))
		}
		if misfit > diffLeftOver && (misfit > 2*diffLeftOver || diffArea(box) > 8) {
			s.boxes = append(s.boxes, box)
		} else {
			s.soft = append(s.soft, diffSoft{box, misfit})
		}
	}
	if copies.count() >= 12 {
		s.boxes = append(s.boxes, copies.boxes(t.box.Min)...)
	}
}

// same reports whether a whole tile matches. It measures the background's drift only if that could decide.
func (s *diffSweep) same(tile image.Rectangle, shift, nudge image.Point) bool {
	within := func(tolerance int) bool { return diffSame(s.from, s.to, tile, shift.Add(nudge), tolerance) }
	return within(diffNoise) || within(diffNoise+diffMaxDrift) && within(diffNoise+s.drift(tile, shift))
}

func (m diffMask) count() (n int) {
	for _, row := range m {
		n += bits.OnesCount32(row)
	}
	return n
}

// boxes returns a box around each run of rows with bits set.
func (m diffMask) boxes(origin image.Point) (boxes []image.Rectangle) {
	for y := 0; y < len(m); y++ {
		top, all := y, uint32(0)
		for ; y < len(m) && m[y] != 0; y++ {
			all |= m[y]
		}
		if all != 0 {
			boxes = append(boxes, image.Rect(bits.TrailingZeros32(all), top, bits.Len32(all), y).Add(origin))
		}
	}
	return boxes
}

// diffGap is the largest difference between the samples of a and b.
func diffGap(a, b []byte) (gap int) {
	for i, v := range a {
		gap = max(gap, int(v)-int(b[i]), int(b[i])-int(v))
	}
	return gap
}

// diffSame reports whether a box of `from` is in `to` at the given shift.
func diffSame(from, to *diffRows, box image.Rectangle, shift image.Point, tolerance int) bool {
	if !box.Add(shift).In(to.bounds()) {
		return false
	}
	for y := box.Min.Y; y < box.Max.Y; y++ {
		a, b := from.span(y, box.Min.X, box.Max.X), to.span(y+shift.Y, box.Min.X+shift.X, box.Max.X+shift.X)
		if !bytes.Equal(a, b) && diffGap(a, b) > tolerance {
			return false
		}
	}
	return true
}

// windows returns the pixels of a tile that lie in some window, of one of the sizes, which matches as a whole. The
// window may be anywhere around the pixel, so two columns that move differently can meet at any pixel.
func (s *diffSweep) windows(t *diffTile, shift image.Point, tolerance int, sizes []image.Point) (found diffMask) {
	const margin = 11
	area, wanted := t.box.Inset(-margin), image.Rectangle{}
	for _, box := range t.open.boxes(t.box.Min) {
		wanted = wanted.Union(box.Inset(1 - max(sizes[0].X, sizes[0].Y)))
	}
	both := wanted.Intersect(s.from.bounds()).Intersect(s.to.bounds().Sub(shift))
	var same [diffTileHeight + 2*margin]uint64
	for y, limit := both.Min.Y, uint(2*tolerance); y < both.Max.Y; y++ {
		a, b := s.from.span(y, both.Min.X, both.Max.X), s.to.span(y+shift.Y, both.Min.X+shift.X, both.Max.X+shift.X)
		row := uint64(1)<<both.Dx() - 1
		if !bytes.Equal(a, b) {
			for bit := uint64(1); len(a) >= 3 && len(b) >= 3; bit, a, b = bit<<1, a[3:], b[3:] {
				if max(uint(int(a[0])-int(b[0])+tolerance), uint(int(a[1])-int(b[1])+tolerance),
					uint(int(a[2])-int(b[2])+tolerance)) > limit {
					row &^= bit
				}
			}
		}
		same[y-area.Min.Y] = row << (both.Min.X - area.Min.X)
	}
	for _, size := range sizes {
		for top := margin + 1 - size.Y; top < margin+diffTileHeight; top++ {
			fits := same[top]
			for _, row := range same[top : top+size.Y] {
				fits &= row
			}
			for i := 1; i < size.X && fits != 0; i++ {
				fits &= fits >> 1
			}
			for i := 1; i < size.X && fits != 0; i++ {
				fits |= fits << 1
			}
			for y := max(top-margin, 0); y < min(top-margin+size.Y, diffTileHeight) && fits != 0; y++ {
				found[y] |= uint32(fits >> margin)
			}
		}
	}
	return found
}

// claim closes the found pixels of a tile. Content can move to one place only, so corners (which text has, and
// borders and fills have not) whose match is spoken for are added to copies.
func (s *diffSweep) claim(t *diffTile, found diffMask, shift image.Point, copies *diffMask) {
	for i := range found {
		y, fresh := t.box.Min.Y+i, found[i]&t.open[i]
		if t.open[i] &^= fresh; fresh == 0 || y == 0 {
			continue
		}
		row, above := s.from.row(y), s.from.row(y-1)
		if bytes.Equal(row[3*t.box.Min.X:3*t.box.Max.X], above[3*t.box.Min.X:3*t.box.Max.X]) {
			continue
		}
		for ; fresh != 0; fresh &= fresh - 1 {
			x := t.box.Min.X + bits.TrailingZeros32(fresh)
			if x == 0 || diffGap(row[3*x:3*x+3], row[3*x-3:]) <= 48 || diffGap(row[3*x:3*x+3], above[3*x:]) <= 48 {
				continue
			}
			to := image.Pt(x, y).Add(shift)
			if s.claimed[to.Y] == nil {
				s.claimed[to.Y] = make([]uint64, s.to.size.X/64+1)
			}
			word := &s.claimed[to.Y][to.X/64]
			if s.taken[to.Y] || *word>>(to.X%64)&1 != 0 {
				copies[i] |= fresh & -fresh
			}
			*word |= 1 << (to.X % 64)
		}
	}
}

// drift is how much a gradient or a faint pattern that stays in place changes under content that moves by shift. It is
// measured in a box's rows, on the patches where both ends of the move show what they showed before.
func (s *diffSweep) drift(box image.Rectangle, shift image.Point) int {
	both := s.from.bounds().Intersect(s.to.bounds())
	both = both.Intersect(both.Sub(shift))
	top := max(both.Min.Y, min(box.Min.Y/diffTileHeight*diffTileHeight, both.Max.Y-diffTileHeight))
	drift, known := s.drifts[diffAnchor{image.Pt(0, top), shift}]
	if known || shift == (image.Point{}) || both.Dy() < diffTileHeight {
		return drift
	}
	for x := both.Min.X; x+8 <= both.Max.X; x += 8 {
		patch := image.Rect(x, top, x+8, top+diffTileHeight)
		moved := func(tolerance int) bool { return diffSame(s.from, s.to, patch, shift, tolerance) }
		stayed := func(patch image.Rectangle) bool { return diffSame(s.from, s.to, patch, image.Point{}, diffNoise) }
		if !moved(drift) && moved(diffMaxDrift) && stayed(patch) && stayed(patch.Add(shift)) {
			drift = sort.Search(diffMaxDrift, moved)
		}
	}
	s.drifts[diffAnchor{image.Pt(0, top), shift}] = drift
	return drift
}

// findBackdrop notes where a background stayed while the end of the page moved down: more of it is no change.
func (s *diffSweep) findBackdrop() {
	end, shift := s.to.size.Y, image.Pt(0, s.motion.growth.Y)
	if shift.Y >= 0 || end < 64 || !slices.ContainsFunc(s.motion.neighbours(s.from.size.Y, 0), func(pair [2]*diffAnchor) bool {
		return pair[0] != nil && max(pair[0].shift.Y-shift.Y, shift.Y-pair[0].shift.Y) <= 1
	}) {
		return
	}
	s.backdrop = make([]bool, s.from.size.X)
	for x := range s.backdrop {
		line := image.Rect(x, end-64, x+1, end)
		s.backdrop[x] = diffSame(s.from, s.to, line, image.Point{}, diffNoise) &&
			!diffSame(s.from, s.to, line, image.Pt(0, -1), 0) && !diffSame(s.from, s.to, line, shift, diffNoise)
	}
}
