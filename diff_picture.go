// The difference between two pictures, as regions: diffPictures says what changed, and not what moved.
//
//  1. Each picture is read once (loadDiffPicture). Its rows go to a scratch file; memory keeps a hash of each row, and
//     landmarks, which are the shapes of edges.
//  2. Equal rows are aligned, and landmarks tell how far each other block moved.
//  3. Every tile outside the aligned rows is looked for where the content around it went (diff_tiles.go).
//  4. What has no match is gathered into regions, and each is named by what the content below it did: moved down
//     (inserted), moved up (removed) or stayed (changed).

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"image"
	"io"
	"math"
	"math/bits"
	"slices"
	"sort"
)

const (
	diffNearX, diffNearY = 40, 20 // changes closer than this are one region
	diffLeastPush        = 3      // rows that content must give way by; less is rounding
	diffLineHeight       = 64     // a region no taller may be one line of text
	diffTraceRatio       = 4      // a change this many times smaller than its neighbour is a mere trace
)

type visualDiff struct {
	Kind            string       `json:"kind"`
	Changed         bool         `json:"changed"`
	Regions         []diffRegion `json:"regions"`
	ChangedFraction float64      `json:"changedFraction"`
	Old             diffSize     `json:"old"`
	New             diffSize     `json:"new"`
	Path            *string      `json:"path"`
	ReportPath      string       `json:"reportPath,omitempty"`
}

type diffSize struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

type diffRegion struct {
	X int `json:"x"`
	Y int `json:"y"`
	diffSize
	Type string `json:"type"`

	before image.Rectangle // what the old picture has in its place
}

func (r diffRegion) box() image.Rectangle { return image.Rect(r.X, r.Y, r.X+r.Width, r.Y+r.Height) }

// diffChange is a region in the making: its box in the new picture, and the area that it took of the old one.
type diffChange struct {
	box  image.Rectangle
	kind string
	lost int
}

func (c diffChange) weight() int { return max(diffArea(c.box), c.lost) }

// join makes one change of two. A mere trace beside an insertion or a removal does not alter its kind.
func (c diffChange) join(other diffChange) diffChange {
	if c.weight() < other.weight() {
		c, other = other, c
	}
	if c.kind != other.kind && diffTraceRatio*other.weight() > c.weight() {
		c.kind = "changed"
	}
	return diffChange{c.box.Union(other.box), c.kind, c.lost + other.lost}
}

func diffArea(box image.Rectangle) int { return box.Dx() * box.Dy() }

// diffPictures finds what each picture has that the other lacks, searching from both sides at once.
func diffPictures(ctx context.Context, oldPicture, newPicture *diffPicture) (*visualDiff, error) {
	fromOld, fromNew, gaps := diffFindMotion(oldPicture, newPicture)
	old, new, oldToo, newToo := oldPicture.rows(), newPicture.rows(), oldPicture.rows(), newPicture.rows()
	var gone, come []image.Rectangle
	err := parallel(func() error {
		gone = diffUnmatched(ctx, oldToo, newToo, fromOld, fromNew.aligned)
		return nil
	}, func() error {
		come = diffUnmatched(ctx, new, old, fromNew, fromOld.aligned)
		return nil
	})
	if err != nil {
		return nil, err
	}

	var oldBands, newBands [][2]int // rows that only one picture has
	grows, shrinks := false, false
	for _, gap := range gaps {
		if gap.oldStart == gap.oldEnd {
			newBands = append(newBands, [2]int{gap.newStart, gap.newEnd})
		} else if gap.newStart == gap.newEnd {
			oldBands = append(oldBands, [2]int{gap.oldStart, gap.oldEnd})
		}
		push := gap.newEnd - gap.newStart - (gap.oldEnd - gap.oldStart)
		grows, shrinks = grows || push >= diffLeastPush, shrinks || push <= -diffLeastPush
	}
	changes := diffClassify(old, new, fromOld, fromNew,
		diffGather(old, gone, oldBands, !grows), diffGather(new, come, newBands, !shrinks))
	changes = diffAddMargins(changes, old.size, new.size)

	result := &visualDiff{Kind: "visual", Changed: len(changes) > 0, Regions: []diffRegion{},
		Old: diffSize{old.size.X, old.size.Y}, New: diffSize{new.size.X, new.size.Y}}
	area := 0
	for _, c := range changes {
		above, below := fromNew.around(c.box)
		before := image.Rectangle{c.box.Min.Add(above), c.box.Max.Add(image.Pt(above.X, below.Y))}
		before.Max.Y = max(before.Max.Y, before.Min.Y+1) // of an insertion there is only the seam
		result.Regions = append(result.Regions, diffRegion{c.box.Min.X, c.box.Min.Y, diffSize{c.box.Dx(), c.box.Dy()}, c.kind, before})
		area += c.weight()
	}
	result.ChangedFraction = diffFraction(area, result.Old, result.New)
	// Reading order: downwards, but from left to right within one line.
	slices.SortFunc(result.Regions, func(a, b diffRegion) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	for line := range diffRuns(result.Regions, func(a, b diffRegion) bool { return b.Y-a.Y < min(a.Height, 12) }) {
		slices.SortStableFunc(line, func(a, b diffRegion) int { return a.X - b.X })
	}
	return result, cmp.Or(ctx.Err(), old.err, new.err, oldToo.err, newToo.err)
}

// discount drops the regions that lie within the unsteady areas. Where the text has masked differences, it also drops
// those that are no taller than a line, if they are few enough to be those words: a picture does not say where its words are.
func (d *visualDiff) discount(maskedWords int, unsteady []image.Rectangle) {
	all := len(d.Regions)
	d.Regions = slices.DeleteFunc(d.Regions, func(r diffRegion) bool { return slices.ContainsFunc(unsteady, r.box().In) })
	tall := slices.DeleteFunc(slices.Clone(d.Regions), func(r diffRegion) bool { return r.Height <= diffLineHeight })
	if len(d.Regions)-len(tall) <= maskedWords {
		d.Regions = tall
	}
	if len(d.Regions) == all {
		return
	}
	area := 0
	for _, r := range d.Regions {
		area += diffArea(r.box())
	}
	d.Changed, d.ChangedFraction = len(d.Regions) > 0, diffFraction(area, d.Old, d.New)
}

// diffFraction is an area's share of the larger picture, rounded up to a millionth.
func diffFraction(area int, old, new diffSize) float64 {
	return min(1, math.Ceil(1e6*float64(area)/float64(max(old.Width*old.Height, new.Width*new.Height)))/1e6)
}

// diffGather joins a picture's unmatched boxes. A band of rows that only this picture has is one change if anything
// in it is unmatched. With bare set it is one even if not, as blank space is, since no space was given up for it.
func diffGather(rows *diffRows, boxes []image.Rectangle, bands [][2]int, bare bool) []diffChange {
	changes := make([]diffChange, len(boxes))
	for i, box := range boxes {
		changes[i].box = box
	}
	changes = slices.DeleteFunc(diffMerge(changes), func(c diffChange) bool { return diffSliver(rows, c.box) })
	for _, band := range bands {
		whole := image.Rect(0, band[0], rows.size.X, band[1])
		if bare && whole.Dy() >= diffLeastPush || slices.ContainsFunc(changes, func(c diffChange) bool { return c.box.Overlaps(whole) }) {
			changes = append(changes, diffChange{box: cmp.Or(diffInk(rows, whole), whole)})
		}
	}
	return diffMerge(changes)
}

// diffSliver reports whether a box is what rounding leaves behind: a row of background that opens or closes between two
// boxes, or the end of an underline where it stops short of a descender.
func diffSliver(rows *diffRows, box image.Rectangle) bool {
	const thickest, descenderGap = 2, 5
	if box.Dy() > thickest || !box.Inset(-8).In(rows.bounds()) {
		return false
	}
	y, left, right := box.Min.Y, box.Min.X-4, box.Max.X+3
	alike := func(x0, x1, dy int) bool {
		return diffGap(rows.span(y, x0, x0+1), rows.span(y+dy, x1, x1+1)) <= diffNoise
	}
	if box.Dx() <= descenderGap {
		ruled := func(x int) bool {
			runsAcross := alike(x, x-2, 0) && alike(x, x-1, 0) && alike(x, x+1, 0)
			isThin := !alike(x, x, -2) && !alike(x, x, 2)
			return runsAcross && isThin
		}
		return ruled(left) || ruled(right+1)
	}
	middle := (left + right) / 2
	opens := func(x int) bool { return alike(middle, x, 0) && (alike(middle, x, -2) || alike(middle, x, 2)) }
	standsOut := !alike(middle, middle, -1) && !alike(middle, middle, 1)
	return box.Dy() == 1 && standsOut && opens(left) && opens(right)
}

// diffInk returns the part of a band that does not just continue the row above it or the row below.
func diffInk(rows *diffRows, band image.Rectangle) (ink image.Rectangle) {
	above, below := band.Min.Y-1, band.Max.Y
	if above < 0 && below == rows.size.Y {
		return band
	} else if above < 0 {
		above = below
	} else if below == rows.size.Y {
		below = above
	}
	top, bottom := rows.row(above), rows.row(below)
	for y := band.Min.Y; y < band.Max.Y; y++ {
		row := rows.row(y)
		for i := 0; i < len(row); i += 3 {
			if diffGap(row[i:i+3], top[i:]) > diffNoise && diffGap(row[i:i+3], bottom[i:]) > diffNoise {
				ink = ink.Union(image.Rect(i/3, y, i/3+1, y+1))
			}
		}
	}
	return ink
}

func diffNear(a, b image.Rectangle) bool {
	return a.Min.X < b.Max.X+diffNearX && b.Min.X < a.Max.X+diffNearX &&
		a.Min.Y < b.Max.Y+diffNearY && b.Min.Y < a.Max.Y+diffNearY
}

// diffMerge joins changes that are near, and those that were inserted or removed side by side, as a table's cells are.
func diffMerge(changes []diffChange) []diffChange {
	for count := -1; count != len(changes); {
		count = len(changes)
		slices.SortFunc(changes, func(a, b diffChange) int { return a.box.Min.Y - b.box.Min.Y })
		var done, open []diffChange
		for _, c := range changes {
			top := c.box.Min.Y
			open = slices.DeleteFunc(open, func(o diffChange) bool {
				beside := o.kind == c.kind && (c.kind == "inserted" || c.kind == "removed") && o.box.Max.Y > top
				if o.box.Max.Y+diffNearY <= top {
					done = append(done, o)
				} else if !beside && !diffNear(o.box, c.box) {
					return false
				} else {
					c = c.join(o)
				}
				return true
			})
			open = append(open, c)
		}
		changes = append(done, open...)
	}
	return changes
}

// diffClassify names each change by what the content below it did, and places what is gone in the new picture.
func diffClassify(old, new *diffRows, fromOld, fromNew *diffMotion, gone, come []diffChange) []diffChange {
	for i, c := range come {
		if above, below := fromNew.around(c.box); above.Y-below.Y >= diffLeastPush {
			come[i].kind = "inserted"
		} else {
			come[i].kind = "changed"
		}
	}
	changes := slices.Clone(come)
	for _, g := range gone {
		above, below := fromOld.around(g.box)
		box, lost := g.box.Add(above), diffArea(g.box)
		i := slices.IndexFunc(come, func(c diffChange) bool { return diffNear(c.box, box) || diffNear(c.box, g.box.Add(below)) })
		switch pull := above.Y - below.Y; {
		case pull >= diffLeastPush && (i < 0 || diffTraceRatio*diffArea(come[i].box) < lost):
			box = image.Rect(box.Min.X, box.Min.Y-1, box.Max.X, box.Max.Y-pull) // the seam, give or take its margins
			box.Max.Y = max(box.Max.Y, box.Min.Y+2)
			changes = append(changes, diffChange{box, "removed", lost})
		case i < 0:
			changes = append(changes, diffChange{box, "changed", lost})
		case diffTraceRatio*lost >= diffArea(come[i].box):
			if max(pull, -pull) >= diffLeastPush {
				box.Min.Y, box.Max.Y = come[i].box.Min.Y, come[i].box.Max.Y
			}
			changes[i].kind = "changed"
			changes = append(changes, diffChange{box, "changed", lost})
		}
	}
	for i, c := range changes { // A removal at the very end is marked on the last rows.
		c.box.Min = image.Pt(min(c.box.Min.X, new.size.X-2), min(c.box.Min.Y, new.size.Y-2))
		c.box.Max = image.Pt(max(c.box.Max.X, 2), max(c.box.Max.Y, 2))
		changes[i].box = c.box.Intersect(new.bounds())
	}
	changes = diffMerge(changes)
	for i, c := range changes {
		if above, _ := fromNew.around(c.box); c.kind == "changed" && c.box.Dy() <= diffLineHeight {
			if end := diffPushedFrom(old, new, c.box, above); end < c.box.Max.X {
				changes[i].box.Max.X, changes[i].lost = end, 0
			}
		}
	}
	return changes
}

// diffPushedFrom returns the x from which a changed line of text was only pushed along by a longer or shorter word.
func diffPushedFrom(old, new *diffRows, line image.Rectangle, shift image.Point) int {
	const reach, least = 400, 24
	from, end := line.Max.X, min(line.Max.X+8, new.size.X)
	for dx := -reach; dx <= reach; dx++ {
		x, push := end, shift.Add(image.Pt(dx, 0))
		for x > line.Min.X+4 && diffSame(new, old, image.Rect(x-1, line.Min.Y, x, line.Max.Y), push, diffNoise) {
			x--
		}
		tail := image.Rect(x+1, line.Min.Y, end, line.Max.Y)
		if x < min(from, line.Max.X-least) && !diffSame(new, new, tail, image.Pt(-1, 0), diffNoise) { // not just blank
			from = x
		}
	}
	return from
}

// diffAddMargins reports the width that a picture gained or lost; and the height, if nothing else accounts for it.
func diffAddMargins(changes []diffChange, old, new image.Point) []diffChange {
	add := func(gained image.Rectangle, grew bool, lost int) {
		c := diffChange{gained.Intersect(image.Rectangle{Max: new}), "removed", lost}
		if grew {
			c.kind = "inserted"
		}
		changes = append(slices.DeleteFunc(changes, func(o diffChange) bool { return o.box.In(c.box) }), c)
	}
	if len(changes) == 0 && max(new.Y-old.Y, old.Y-new.Y) >= diffLeastPush {
		add(image.Rect(0, min(old.Y, new.Y-2), new.X, new.Y), new.Y > old.Y, (old.Y-new.Y)*old.X)
	}
	if new.X != old.X {
		add(image.Rect(min(old.X, new.X-2), 0, new.X, new.Y), new.X > old.X, (old.X-new.X)*old.Y)
	}
	return changes
}

// diffOutline hands over the picture's rows with a frame around each region: red if changed, green if inserted, and
// dashed blue if removed.
func diffOutline(ctx context.Context, picture *diffPicture, regions []diffRegion, write func([]byte) error) error {
	const pen = 2
	colours := map[string][]byte{"changed": {240, 0, 60}, "inserted": {0, 170, 60}, "removed": {0, 90, 255}}
	rows, row := picture.rows(), make([]byte, 3*picture.size.X)
	waiting := slices.SortedFunc(slices.Values(regions), func(a, b diffRegion) int { return a.Y - b.Y })
	var open []diffRegion
	for y := 0; y < picture.size.Y && ctx.Err() == nil; y++ {
		if y == 0 || len(open) > 0 || picture.hashes[y] != picture.hashes[y-1] {
			rows.read(y, row)
		}
		for ; len(waiting) > 0 && waiting[0].Y-2*pen <= y; waiting = waiting[1:] {
			open = append(open, waiting[0])
		}
		open = slices.DeleteFunc(open, func(r diffRegion) bool { return r.Y+r.Height+2*pen <= y })
		for _, r := range open {
			frame := r.box().Inset(-2 * pen).Intersect(rows.bounds())
			for x, inside := frame.Min.X, frame.Inset(pen); x < frame.Max.X; x++ {
				if image.Pt(x, y).In(inside) {
					x = inside.Max.X - 1
				} else if r.Type != "removed" || (x+y-frame.Min.X-frame.Min.Y)%12 < 8 {
					copy(row[3*x:], colours[r.Type])
				}
			}
		}
		if err := write(row); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), rows.err)
}

const (
	diffCacheBytes      = 6 << 20
	diffUnthinnedPixels = 8_000_000 // a picture of this size keeps all its landmarks
	diffEdgeContrast    = 36        // levels of 255 between neighbours that make an edge
)

// diffScratch is an empty file.
type diffScratch interface {
	io.Writer
	io.ReaderAt
}

type diffPicture struct {
	size      image.Point
	hashes    []uint64
	stored    map[uint64][2]int64 // by hash: the offset and length of the packed row
	scratch   diffScratch
	landmarks []diffLandmark // by shape, and then in reading order
}

// diffLandmark is the shape of the edges that start at a point, mostly a slice through a word. Being blind to colour
// and to place, it is found again after a move in any direction, and over another part of a background.
type diffLandmark struct {
	shape uint32
	x, y  int32
}

// loadDiffPictures decodes two pictures side by side, once. If one fails the other stops, and its error is nil.
func loadDiffPictures(ctx context.Context, pngs [2]*pngReader, scratch [2]diffScratch) (pictures [2]*diffPicture, errs [2]error) {
	both, stop := context.WithCancel(ctx)
	defer stop()
	seed, pixels := maphash.MakeSeed(), max(pngs[0].width*pngs[0].height, pngs[1].width*pngs[1].height)
	load := func(i int) func() error {
		return func() error {
			errs[i] = safely(func() (err error) {
				pictures[i], err = loadDiffPicture(both, pngs[i], scratch[i], seed, uint32(1+pixels/diffUnthinnedPixels))
				return err
			})
			if errs[i] != nil {
				stop()
			}
			return nil
		}
	}
	_ = parallel(load(0), load(1)) // errs has what went wrong
	errs[0] = cmp.Or(ctx.Err(), errs[0])
	return pictures, errs
}

// loadDiffPicture keeps one shape of landmark in every `thinning`, so that their number stays bounded.
func loadDiffPicture(ctx context.Context, png *pngReader, scratch diffScratch, seed maphash.Seed, thinning uint32,
) (*diffPicture, error) {
	p := &diffPicture{size: image.Pt(png.width, png.height), stored: map[uint64][2]int64{}, scratch: scratch}
	out, offset := bufio.NewWriterSize(scratch, 256<<10), int64(0)
	var packed []byte
	var edges [4][]uint64 // of the last four rows
	for i := range edges {
		edges[i] = make([]uint64, png.width/64+2)
	}
	for y := 0; y < png.height && ctx.Err() == nil; y++ {
		row, err := png.next()
		if err != nil {
			return nil, err
		}
		hash := maphash.Bytes(seed, row)
		if _, known := p.stored[hash]; !known {
			packed = diffPack(packed[:0], row)
			p.stored[hash], offset = [2]int64{offset, int64(len(packed))}, offset+int64(len(packed))
			_, _ = out.Write(packed) // Flush reports it.
		}
		if y > 0 && hash == p.hashes[y-1] {
			copy(edges[y%4], edges[(y+3)%4])
		} else {
			diffFindEdges(edges[y%4], row)
			p.addLandmarks(y, edges[y%4], edges[(y+1)%4], thinning)
		}
		p.hashes = append(p.hashes, hash)
	}
	slices.SortFunc(p.landmarks, func(a, b diffLandmark) int {
		return cmp.Or(cmp.Compare(a.shape, b.shape), int(a.y-b.y), int(a.x-b.x))
	})
	if err := out.Flush(); err != nil {
		return nil, fail(errWrite, "The scratch file could not be written: %v.", err).hint("Free some temporary space.")
	}
	return p, nil
}

// diffFlat reports whether the eight bytes at i repeat the pixel before them.
func diffFlat(row []byte, i int) bool {
	return i >= 3 && i+8 <= len(row) && wordAt(row[i:]) == wordAt(row[i-3:])
}

// diffPack writes a row as runs: a count, that many bytes, and a count of bytes that repeat the last pixel.
func diffPack(packed, row []byte) []byte {
	for i := 0; i < len(row); {
		start := i
		for i < len(row) && !diffFlat(row, i) {
			i = min(i+8, len(row))
		}
		packed = append(binary.AppendUvarint(packed, uint64(i-start)), row[start:i]...)
		for start = i; diffFlat(row, i); {
			i += 8
		}
		packed = binary.AppendUvarint(packed, uint64(i-start))
	}
	return packed
}

func diffUnpack(row, packed []byte) {
	for i := 0; len(packed) > 0; {
		count, n := binary.Uvarint(packed)
		i += copy(row[i:], packed[n:n+int(count)])
		repeat, m := binary.Uvarint(packed[n+int(count):])
		for from, end := i-3, i+int(repeat); i < end; {
			i += copy(row[i:end], row[from:i])
		}
		packed = packed[n+int(count)+m:]
	}
}

// diffFindEdges sets a bit for each pixel that is plainly lighter or darker than the one to its left.
func diffFindEdges(edges []uint64, row []byte) {
	light := func(pixel []byte) int { return int(pixel[0]) + 2*int(pixel[1]) + int(pixel[2]) }
	clear(edges)
	for i := 3; i < len(row); i += 3 {
		flatEnd := i
		for diffFlat(row, flatEnd) {
			flatEnd += 8
		}
		i = flatEnd - flatEnd%3
		if i == len(row) {
			break
		}
		if d := light(row[i:i+3]) - light(row[i-3:i]); max(d, -d) > 4*diffEdgeContrast {
			edges[i/3/64] |= 1 << (i / 3 % 64)
		}
	}
}

// addLandmarks notes each edge that follows a space, by the next 48 pixels of its row and of the third row above.
func (p *diffPicture) addLandmarks(y int, edges, above []uint64, thinning uint32) {
	window := func(row []uint64, x int) uint64 { return (row[x/64]>>(x%64) | row[x/64+1]<<(64-x%64)) << 16 }
	last := -4
	for i, word := range edges {
		for ; word != 0; word &= word - 1 {
			x := 64*i + bits.TrailingZeros64(word)
			if x-last > 4 {
				here, there := window(edges, x), window(above, x)
				// A hash of the two; the factors are those of SplitMix64.
				shape := uint32((bits.RotateLeft64(here*0x9e3779b97f4a7c15, 31) ^ there>>16) * 0xbf58476d1ce4e5b9 >> 32)
				if here != there && shape%thinning == 0 {
					p.landmarks = append(p.landmarks, diffLandmark{shape, int32(x), int32(y)})
				}
			}
			last = x
		}
	}
}

// diffRows reads a picture's rows in any order, for one goroutine, and keeps the recent ones.
type diffRows struct {
	*diffPicture
	cache  map[uint64][]byte
	recent [256]struct { // by y: in front of the cache, since tiles ask for the same few rows again and again
		hash uint64
		row  []byte
	}
	packed []byte
	err    error // the first failure to read; rows are black after it
}

func (p *diffPicture) rows() *diffRows { return &diffRows{diffPicture: p, cache: map[uint64][]byte{}} }

func (r *diffRows) bounds() image.Rectangle { return image.Rectangle{Max: r.size} }

// row returns row y, which must not be changed.
func (r *diffRows) row(y int) []byte {
	hash, recent := r.hashes[y], &r.recent[y%len(r.recent)]
	if recent.hash == hash && recent.row != nil {
		return recent.row
	}
	row := r.cache[hash]
	if row == nil {
		if len(r.cache) > max(128, diffCacheBytes/(3*r.size.X)) {
			clear(r.cache)
		}
		row = make([]byte, 3*r.size.X)
		r.read(y, row)
		r.cache[hash] = row
	}
	recent.hash, recent.row = hash, row
	return row
}

// read fills row with row y, past the cache.
func (r *diffRows) read(y int, row []byte) {
	at := r.stored[r.hashes[y]]
	r.packed = append(r.packed[:0], make([]byte, at[1])...)
	if _, err := r.scratch.ReadAt(r.packed, at[0]); err == nil {
		diffUnpack(row, r.packed)
	} else if r.err == nil {
		r.err = fail(errRead, "The scratch file could not be read: %v.", err).hint("Try again.")
	}
}

// span returns the pixels of row y from x0 up to x1.
func (r *diffRows) span(y, x0, x1 int) []byte { return r.row(y)[3*x0 : 3*x1] }

// --- What moved where between two pictures.
//
// Rows are aligned by their hashes, as the lines of two texts are. That settles a page of one column. It says nothing
// where a side bar stays while the text moves, and it is misled by blank rows and patterns, which match anywhere.
//
// So landmarks are paired too. One whose shape occurs once in each picture gives a shift, and many with one shift make
// a block. Blocks that passed each other swapped places, which is an edit, and are left out. The rest become anchors:
// points with a known shift, from which each tile takes the few shifts that are worth trying.

const (
	diffBlockHeight = 48  // rows that are more than a line or two of text
	diffBlockGap    = 200 // rows without a landmark that end a block
	diffFewPairs    = 4   // landmarks that make a block, if it is tall and moved straight
	diffManyPairs   = 12  // landmarks that make a block, if it is one of the two
	diffMostRepeats = 16  // of one shape; a commoner one says nothing
	diffVariedRows  = 16  // different rows that make a run content, however short it is
	diffPatternRows = 100 // a shorter run may be a background's pattern
	diffLaneWidth   = 32  // blocks further apart than this can pass each other without swapping places
)

// diffAnchor says that what is at a point of one picture is at that point plus shift in the other.
type diffAnchor struct{ at, shift image.Point }

// diffMotion is the motion as seen from one of the two pictures.
type diffMotion struct {
	aligned []bool         // by row: the other picture has this very row
	columns [][]diffAnchor // by column of tiles, downwards
	growth  image.Point    // the other picture's size less this one's
}

// diffFindMotion returns the motion from either side, and the gaps between the aligned rows.
func diffFindMotion(old, new *diffPicture) (fromOld, fromNew *diffMotion, gaps []diffEdit) {
	anchors, crossed := diffPairLandmarks(old, new)
	marked := map[image.Point]image.Rectangle{}
	for _, a := range anchors {
		marked[a.shift] = marked[a.shift].Union(image.Rectangle{a.at, a.at}.Inset(-diffBlockHeight))
	}
	edits := diffSequences(old.hashes, new.hashes)
	var gap diffEdit // grows over the runs that are too slight to trust, such as blank rows
	for i := range len(edits) + 1 {
		run := diffEdit{gap.oldEnd, old.size.Y, gap.newEnd, new.size.Y}
		next := diffEdit{old.size.Y, old.size.Y, new.size.Y, new.size.Y}
		if i < len(edits) {
			next, run.oldEnd, run.newEnd = edits[i], edits[i].oldStart, edits[i].newStart
		}
		shift, rows := image.Pt(0, run.oldStart-run.newStart), image.Rect(0, run.newStart, new.size.X, run.newEnd)
		sound := diffRunIsSound(new.hashes, rows, shift, marked)
		if i > 0 && i < len(edits) && (!sound || crossed[shift].Overlaps(rows)) {
			gap.oldEnd, gap.newEnd = next.oldEnd, next.newEnd
			continue
		}
		for x := 0; x < new.size.X && sound && !marked[shift].Overlaps(rows); x += diffTileWidth { // if it has no landmarks
			anchors = append(anchors, diffAnchor{image.Pt(x, run.newStart), shift}, diffAnchor{image.Pt(x, run.newEnd-1), shift})
		}
		if i > 0 {
			gaps = append(gaps, diffTrim(old.hashes, new.hashes, gap))
		}
		gap = next
	}

	fromNew = newDiffMotion(new.size, old.size, anchors)
	for i, a := range anchors {
		anchors[i] = diffAnchor{a.at.Add(a.shift), a.shift.Mul(-1)}
	}
	fromOld = newDiffMotion(old.size, new.size, anchors)
	for _, gap := range gaps {
		clear(fromOld.aligned[gap.oldStart:gap.oldEnd])
		clear(fromNew.aligned[gap.newStart:gap.newEnd])
	}
	return fromOld, fromNew, gaps
}

// diffRunIsSound reports whether a run of equal rows really is content that moved by shift. marked has the area of the
// landmarks for each shift.
func diffRunIsSound(hashes []uint64, rows image.Rectangle, shift image.Point, marked map[image.Point]image.Rectangle) bool {
	kinds := len(slices.Compact(slices.Clone(hashes[rows.Min.Y:rows.Max.Y])))
	// A short run may be one line's twin. Where there are landmarks, they tell better.
	varied := kinds > diffVariedRows && !marked[shift].Overlaps(rows)
	tall := kinds > 1 && rows.Dy() >= diffBlockHeight
	if !varied && !tall {
		return false
	}
	// Rows of a background's pattern are equal at shifts by which nothing moved, amid content that went elsewhere.
	if marked[shift].Empty() && rows.Dy() < diffPatternRows {
		for _, other := range marked {
			if rows.Min.Y >= other.Min.Y && rows.Max.Y <= other.Max.Y {
				return false
			}
		}
	}
	return true
}

func newDiffMotion(size, other image.Point, anchors []diffAnchor) *diffMotion {
	m := &diffMotion{slices.Repeat([]bool{true}, size.Y), make([][]diffAnchor, size.X/diffTileWidth+1), other.Sub(size)}
	for _, a := range anchors {
		m.columns[a.at.X/diffTileWidth] = append(m.columns[a.at.X/diffTileWidth], a)
	}
	for _, column := range m.columns {
		slices.SortFunc(column, func(a, b diffAnchor) int { return a.at.Y - b.at.Y })
	}
	return m
}

// diffLandmarkPairs matches the landmarks of the two pictures by shape, and sorts the pairs by shift and then downwards.
func diffLandmarkPairs(old, new *diffPicture) []diffAnchor {
	var pairs, repeated []diffAnchor
	olds := old.landmarks
	for news := range diffRuns(new.landmarks, func(a, b diffLandmark) bool { return a.shape == b.shape }) {
		olds = olds[sort.Search(len(olds), func(i int) bool { return olds[i].shape >= news[0].shape }):]
		count := sort.Search(len(olds), func(i int) bool { return olds[i].shape > news[0].shape })
		for i := 0; count == len(news) && count <= diffMostRepeats && i < count; i++ {
			at := image.Pt(int(news[i].x), int(news[i].y))
			if pair := (diffAnchor{at, image.Pt(int(olds[i].x), int(olds[i].y)).Sub(at)}); count == 1 {
				pairs = append(pairs, pair)
			} else {
				repeated = append(repeated, pair)
			}
		}
	}
	// Pairing repeats in their order is a guess. It serves where it agrees with the rest, or there is little else.
	if len(pairs) >= len(repeated)/4 {
		votes := map[image.Point]int{}
		for _, pair := range pairs {
			votes[pair.shift]++
		}
		repeated = slices.DeleteFunc(repeated, func(pair diffAnchor) bool { return votes[pair.shift] < diffManyPairs })
	}
	pairs = append(pairs, repeated...)
	slices.SortFunc(pairs, func(a, b diffAnchor) int {
		return cmp.Or(a.shift.X-b.shift.X, a.shift.Y-b.shift.Y, a.at.Y-b.at.Y, a.at.X-b.at.X)
	})
	return pairs
}

// diffIsBlock judges a stretch of pairs with one shift. Sideways, one line is no block: it is text that wrapped anew.
func diffIsBlock(pairs []diffAnchor, widening int) bool {
	dx := pairs[0].shift.X
	tall := pairs[len(pairs)-1].at.Y-pairs[0].at.Y >= diffBlockHeight
	keptToMiddle := max(2*dx-widening, widening-2*dx) <= 2
	straight := dx == 0 || dx == widening || keptToMiddle
	if len(pairs) >= diffManyPairs {
		return tall || straight
	}
	return len(pairs) >= diffFewPairs && tall && straight
}

// diffPairLandmarks returns anchors in the new picture for the blocks that are in both. It leaves out what changed
// places with other content, which is an edit and no mere move, and returns where that is by its shift.
func diffPairLandmarks(old, new *diffPicture) (anchors []diffAnchor, crossed map[image.Point]image.Rectangle) {
	var blocks [][]diffAnchor
	together := func(a, b diffAnchor) bool { return a.shift == b.shift && b.at.Y-a.at.Y < diffBlockGap }
	for block := range diffRuns(diffLandmarkPairs(old, new), together) {
		if diffIsBlock(block, old.size.X-new.size.X) {
			blocks = append(blocks, block)
		}
	}
	swap := func(p image.Point) image.Point { return image.Pt(p.Y, p.X) }
	down, across := diffOutOfOrder(blocks, func(p image.Point) image.Point { return p }), diffOutOfOrder(blocks, swap)
	crossed = map[image.Point]image.Rectangle{}
	for i, block := range blocks {
		first, last := block[0], block[len(block)-1]
		if passed := max(down[i], across[i]); passed > len(block)/3 {
			crossed[first.shift] = crossed[first.shift].Union(image.Rect(0, first.at.Y, new.size.X, last.at.Y+1))
		} else {
			anchors = append(anchors, block...)
		}
	}
	return anchors, crossed
}

// diffOutOfOrder counts, by block, the anchors that passed others on their way up or down a narrow lane. With a view
// that swaps x and y it counts those that passed others sideways.
func diffOutOfOrder(blocks [][]diffAnchor, view func(image.Point) image.Point) []int {
	type traveller struct{ block, from, to int32 }
	lanes := map[[2]int][]traveller{}
	for i, block := range blocks {
		for _, a := range block {
			at, shift := view(a.at), view(a.shift)
			lane := [2]int{at.X / diffLaneWidth, shift.X}
			lanes[lane] = append(lanes[lane], traveller{int32(i), int32(at.Y), int32(at.Y + shift.Y)})
		}
	}
	counts := make([]int, len(blocks))
	for _, lane := range lanes {
		slices.SortFunc(lane, func(a, b traveller) int { return int(cmp.Or(a.from-b.from, a.to-b.to)) })
		for i, kept := range diffLongestRise(len(lane), func(i int) int { return int(lane[i].to) }) {
			if !kept {
				counts[lane[i].block]++
			}
		}
	}
	return counts
}

// diffRuns yields the stretches of items in which each belongs with the one before.
func diffRuns[T any](items []T, together func(a, b T) bool) func(func([]T) bool) {
	return func(yield func([]T) bool) {
		for start, i := 0, 1; i <= len(items); i++ {
			if i == len(items) || !together(items[i-1], items[i]) {
				if !yield(items[start:i]) {
					return
				}
				start = i
			}
		}
	}
}

// diffNeighbours holds, for each column of tiles, the last anchor above some height and the first one below.
type diffNeighbours [][2]*diffAnchor

func (m *diffMotion) neighbours(top, bottom int) diffNeighbours {
	found := make(diffNeighbours, len(m.columns))
	for i, column := range m.columns {
		if n := sort.Search(len(column), func(j int) bool { return column[j].at.Y >= top }); n > 0 {
			found[i][0] = &column[n-1]
		}
		if n := sort.Search(len(column), func(j int) bool { return column[j].at.Y >= bottom }); n < len(column) {
			found[i][1] = &column[n]
		}
	}
	return found
}

// diffDistance is how far an anchor is from a box. Content moves in rows, so sideways counts half.
func diffDistance(a *diffAnchor, box image.Rectangle) int {
	return max(box.Min.Y-a.at.Y, a.at.Y-box.Max.Y, 0) + max(box.Min.X-a.at.X, a.at.X-box.Max.X, 0)/2
}

// around returns the shifts of the content above a box and of that below it.
func (m *diffMotion) around(box image.Rectangle) (above, below image.Point) {
	shifts, distances := [2]image.Point{{}, {0, m.growth.Y}}, [2]int{box.Min.Y + 64, len(m.aligned) - box.Max.Y + 64}
	for _, pair := range m.neighbours(box.Min.Y, box.Max.Y) {
		for side, a := range pair {
			if a == nil {
				continue
			}
			// Another column may move otherwise, so here it is sideways that counts more.
			if d := diffDistance(a, box) + 2*max(box.Min.X-a.at.X, a.at.X-box.Max.X, 0); d < distances[side] {
				shifts[side], distances[side] = a.shift, d
			}
		}
	}
	return shifts[0], shifts[1]
}

// diffTile is a piece of a picture, with the shifts that are worth trying for it, the likeliest first.
type diffTile struct {
	box    image.Rectangle
	shifts []image.Point
	near   int  // how many of the shifts have an anchor close by
	backed bool // the first has an anchor in the tile's own rows
}

func (m *diffMotion) tile(near diffNeighbours, tile image.Rectangle) diffTile {
	const (
		reach  = 24 // columns of tiles to either side whose anchors count
		most   = 4  // shifts that are taken from anchors
		nearby = 48 // pixels
	)
	t := diffTile{box: tile}
	var best []*diffAnchor
	column := tile.Min.X / diffTileWidth
	for _, pair := range near[max(0, column-reach):min(len(near), column+reach)] {
		for _, a := range pair {
			if a == nil {
				continue
			}
			if i := slices.IndexFunc(best, func(b *diffAnchor) bool { return b.shift == a.shift }); i < 0 {
				best = append(best, a)
			} else if diffDistance(a, tile) < diffDistance(best[i], tile) {
				best[i] = a
			}
		}
	}
	slices.SortStableFunc(best, func(a, b *diffAnchor) int { return diffDistance(a, tile) - diffDistance(b, tile) })
	for _, a := range best[:min(most, len(best))] {
		t.shifts = append(t.shifts, a.shift)
		if diffDistance(best[0], tile) <= nearby && diffDistance(a, tile) <= 3*nearby {
			t.near++
		}
	}
	// What has no landmarks may have stayed, or have kept to the bottom, the middle or the right of the page.
	dy := 0
	if len(best) > 0 {
		dy, t.backed = best[0].shift.Y, best[0].at.Y >= tile.Min.Y && best[0].at.Y < tile.Max.Y
	}
	for _, shift := range []image.Point{{}, {0, dy}, {m.growth.X / 2, dy}, {m.growth.X, dy}, {0, m.growth.Y}} {
		if !slices.Contains(t.shifts, shift) {
			t.shifts = append(t.shifts, shift)
		}
	}
	return t
}
