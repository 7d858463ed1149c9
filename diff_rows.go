// A picture as the diff keeps it: a hash of each row and some landmarks in memory, and the pixels in a scratch file.

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"image"
	"io"
	"math/bits"
	"sync"
)

const diffCacheBytes = 6 << 20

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
	landmarks []diffLandmark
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
	var wait sync.WaitGroup
	for i := range pngs {
		wait.Go(func() {
			if pictures[i], errs[i] = loadDiffPicture(both, pngs[i], scratch[i], seed, uint32(1+pixels/8e6)); errs[i] != nil {
				stop()
			}
		})
	}
	wait.Wait()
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
	if err := out.Flush(); err != nil {
		return nil, fail(errWrite, "The scratch file could not be written: %v.", err).hint("Free some temporary space.")
	}
	return p, nil
}

// diffFlat reports whether the eight bytes at i repeat the pixel before them.
func diffFlat(row []byte, i int) bool {
	return i >= 3 && i+8 <= len(row) && binary.LittleEndian.Uint64(row[i:]) == binary.LittleEndian.Uint64(row[i-3:])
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
	for x, i := 1, 3; i < len(row); x, i = x+1, i+3 {
		if diffFlat(row, i) {
			x, i = x+1, i+3
		} else if d := light(row[i:i+3]) - light(row[i-3:i]); max(d, -d) > 4*36 {
			edges[x/64] |= 1 << (x % 64)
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
