// Telling anti-aliasing from change: text and pictures that were drawn again a fraction of a pixel further on.

package main

import (
	"cmp"
	"image"
	"math"
	"slices"
)

const (
	diffMargin     = 4    // pixels around a box that a fit reads
	diffBlurReach  = 3    // of those, the ones that only feed the blur
	diffGlyphWidth = 11   // a box no wider may be one glyph
	diffLooseFit   = 0.16 // the most misfit that anti-aliasing has
	diffCloseFit   = 0.03 // the least that another glyph has
)

// diffSoft is a box that could be anti-aliasing.
type diffSoft struct {
	box    image.Rectangle
	misfit float32
}

// redrawn reports whether a box of a tile could be anti-aliasing, at any likely shift.
func (s *diffSweep) redrawn(t *diffTile, box image.Rectangle) (diffSoft, bool) {
	limit := float32(diffLooseFit)
	if diffArea(box) <= 16 { // too few pixels for a good fit; diffLoners keeps those that stand alone
		limit *= 3
	}
	for _, shift := range t.shifts[:cmp.Or(t.near, len(t.shifts))] {
		if misfit := s.misfit(box, shift); misfit <= limit {
			return diffSoft{box, misfit}, true
		}
	}
	// A column that slid has done so in the rows above too, whichever way these rows went.
	slide, column := s.slide(t), t.box.Min.X/diffTileWidth
	tries := []image.Point{slide}
	for _, dx := range s.slid[max(column-1, 0):min(column+2, len(s.slid))] {
		for _, shift := range t.shifts[:min(2, len(t.shifts))] {
			if try := image.Pt(dx, shift.Y); dx != 0 && !slices.Contains(tries, try) {
				tries = append(tries, try)
			}
		}
	}
	for _, shift := range tries {
		if misfit := s.misfit(box, shift); misfit <= limit {
			s.slid[column] = shift.X
			return diffSoft{box, misfit}, true
		}
	}
	return diffSoft{}, false
}

// diffLoners returns the soft boxes that are changes after all. Anti-aliasing comes by the word and the line, so one
// glyph that differs alone is another glyph, unless it fits very well.
func diffLoners(soft []diffSoft) (boxes []image.Rectangle) {
	const cell = 64
	noisy := map[image.Point]bool{}
	for _, s := range soft {
		for i := 0; i < 9 && s.box.Dx() > diffGlyphWidth; i++ {
			noisy[s.box.Min.Div(cell).Add(diffNudges[i])] = true
		}
	}
	for _, s := range soft {
		if s.misfit > diffCloseFit && !noisy[s.box.Min.Div(cell)] {
			boxes = append(boxes, s.box)
		}
	}
	return boxes
}

// diffCost is the squared difference in green between a box of `from` and its place in `to`. It stops at the limit.
func diffCost(from, to *diffRows, box image.Rectangle, shift image.Point, limit int) (cost int) {
	if !box.Add(shift).In(to.bounds()) {
		return math.MaxInt
	}
	for y := box.Min.Y; y < box.Max.Y && cost < limit; y++ {
		a, b := from.span(y, box.Min.X, box.Max.X), to.span(y+shift.Y, box.Min.X+shift.X, box.Max.X+shift.X)
		for i := 1; i < len(a) && i < len(b); i += 3 {
			cost += (int(a[i]) - int(b[i])) * (int(a[i]) - int(b[i]))
		}
	}
	return cost
}

// slide looks for a sideways shift that fits several lines around a tile. A table's column that moved by a fraction
// has lost its landmarks, and is found so.
func (s *diffSweep) slide(t *diffTile) image.Point {
	const reach, height = 32, 4 * diffTileHeight
	at := image.Pt(t.box.Min.X, t.box.Min.Y/height*height)
	best, known := s.slides[at]
	if !known {
		area := image.Rect(at.X-8, at.Y-height/2, t.box.Max.X+8, at.Y+3*height/2).Intersect(s.from.bounds())
		best = t.shifts[0]
		least := diffCost(s.from, s.to, area, best, math.MaxInt) / 3
		for _, shift := range t.shifts[:min(2, len(t.shifts))] {
			for dx := -reach; dx <= reach; dx++ {
				if cost := diffCost(s.from, s.to, area, image.Pt(dx, shift.Y), least); cost < least {
					best, least = image.Pt(dx, shift.Y), cost
				}
			}
		}
		s.slides[at] = best
	}
	return best
}

// misfit is how badly a box is explained as having been drawn within a pixel of shift, as a share of its contrast.
func (s *diffSweep) misfit(box image.Rectangle, shift image.Point) float32 {
	area := box.Inset(-diffMargin).Intersect(s.from.bounds()).Intersect(s.to.bounds().Sub(shift).Inset(2))
	if !box.In(area.Inset(diffBlurReach)) {
		return 1
	}
	nearest, least := shift, math.MaxInt
	for _, nudge := range diffNudges {
		if cost := diffCost(s.from, s.to, area.Inset(diffBlurReach), shift.Add(nudge), least); cost < least {
			nearest, least = shift.Add(nudge), cost
		}
	}
	var change, mean diffField
	stride, contrast, peak := 3*area.Dx(), 0, 0
	for y := range area.Dy() {
		a := s.from.span(area.Min.Y+y, area.Min.X, area.Max.X)
		b := s.to.span(area.Min.Y+y+nearest.Y, area.Min.X+nearest.X, area.Max.X+nearest.X)
		for i := range a {
			change[y*stride+i], mean[y*stride+i] = float32(a[i])-float32(b[i]), (float32(a[i])+float32(b[i]))/2
		}
		peak = max(peak, diffGap(a, b))
		contrast = max(contrast, diffGap(a[6:], a), diffGap(b[6:], b),
			diffGap(a, s.from.span(area.Min.Y+max(y-2, 0), area.Min.X, area.Max.X)))
	}
	solid := 0 // Ink of another colour differs by the same all along its strokes.
	for _, c := range change[:stride*area.Dy()] {
		if max(c, -c) == float32(peak) {
			solid++
		}
	}
	if box.Dx() <= diffGlyphWidth && 3*peak <= contrast && solid < 24 { // as on a curve that crosses the browser's own tiles
		return 0
	}
	noise := float32(diffNoise/2 + s.drift(box, shift)/2)
	// Glyphs sit on whole rows, so for text a blur across is enough, and that keeps a changed digit plain to see.
	for _, field := range []*diffField{&change, &mean} {
		field.blur(3, stride*area.Dy())
		field.blur(3, stride*area.Dy())
	}
	left, _ := diffFit(&change, &mean, area.Size(), false)
	change.blur(stride, stride*area.Dy())
	mean.blur(stride, stride*area.Dy())
	if both, down := diffFit(&change, &mean, area.Size(), true); max(down, -down) >= 0.2 {
		if box.Dx() <= diffGlyphWidth {
			both *= 2
		}
		left = min(left, 1.5*both) // weighted, since the second blur hides more
	}
	return (left - noise) / float32(contrast+1)
}

// diffField holds the samples of a tile and its margin, row after row.
type diffField [3 * (diffTileWidth + 2*diffMargin) * (diffTileHeight + 2*diffMargin)]float32

// blur mixes each of the first n samples with those a step before and after it.
func (f *diffField) blur(step, n int) {
	for i := 0; i+step < n; i++ {
		f[i] = (f[i] + f[i+step]) / 2
	}
	for i := n - 1; i >= step; i-- {
		f[i] = (f[i] + f[i-step]) / 2
	}
}

// diffFit explains a change as a small move of the mean picture, by least squares. It returns the most that is left
// over, which is little for anti-aliasing and much for another glyph, and the move down. What is left over counts
// fourfold if it is all of one sign, since then the colour changed.
func diffFit(change, mean *diffField, size image.Point, vertical bool) (left, down float32) {
	stride := 3 * size.X
	each := func(visit func(channel int, c, dx, dy float32)) {
		for y := diffBlurReach; y < size.Y-diffBlurReach; y++ {
			for i := y*stride + 3*diffBlurReach; i < (y+1)*stride-3*diffBlurReach; i++ {
				visit(i%3, change[i], (mean[i+3]-mean[i-3])/2, (mean[i+stride]-mean[i-stride])/2)
			}
		}
	}
	var xx, xy, yy, xc, yc, total float32 = 1, 0, 1, 0, 0, 0
	each(func(_ int, c, dx, dy float32) {
		if xx, xc = xx+dx*dx, xc+dx*c; vertical {
			xy, yy, yc = xy+dx*dy, yy+dy*dy, yc+dy*c
		}
	})
	det := max(xx*yy-xy*xy, 1)
	across, down := min(max((xc*yy-yc*xy)/det, -1), 1), min(max((yc*xx-xc*xy)/det, -1), 1)
	var sums [3]float32
	each(func(channel int, c, dx, dy float32) {
		rest := c - across*dx - down*dy
		left, total, sums[channel] = max(left, rest, -rest), total+max(rest, -rest), sums[channel]+rest
	})
	if max(sums[0], -sums[0])+max(sums[1], -sums[1])+max(sums[2], -sums[2]) > 0.8*total && size.X > 2*diffMargin+3 {
		left *= 4
	}
	return left, down
}
