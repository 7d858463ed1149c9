// Writes one PNG or JPEG from rows or from screenshot tiles, as a stream: memory does not grow with the height.

package main

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/jpeg"
	"io"
	"math"
	"runtime"
	"sync/atomic"
)

// rowWriter takes a picture's rows, three bytes a pixel, from the top.
type rowWriter interface {
	row(rgb []byte) error
	close() error
}

// tileWriter joins PNG tiles of one width. It works in the background, while the next tile is being taken.
type tileWriter struct {
	w       io.Writer
	format  string
	height  int
	quality float64

	tiles  chan pictureTile
	done   chan error
	failed atomic.Pointer[error]

	out      rowWriter
	width, y int
	last     []byte // the last tile
}

type pictureTile struct {
	data []byte
	top  int
}

const (
	jpegMaxSide = 65500 // libjpeg's limit, a little under the format's
	tileSlack   = 2     // rows or columns that rounding to device pixels may leave out
)

// newTileWriter starts a "png" or "jpeg" of the given height. Call close on every way out.
func newTileWriter(w io.Writer, format string, height int, quality float64) (*tileWriter, error) {
	if format == "jpeg" && height > jpegMaxSide {
		return nil, jpegTooLarge(height)
	}
	t := &tileWriter{w: w, format: format, height: height, quality: quality,
		tiles: make(chan pictureTile, 1), done: make(chan error, 1)}
	go func() {
		var err error
		for tile := range t.tiles {
			if err == nil {
				if err = t.place(tile); err != nil {
					t.failed.Store(&err)
				}
			}
		}
		if err == nil {
			err = t.finish()
		}
		t.done <- err
	}()
	return t, nil
}

func jpegTooLarge(side int) error {
	return fail(errTooLarge, "The picture would be %d pixels long, and a JPEG holds at most %d.", side, jpegMaxSide).
		hint("Use the format png, or pdf.")
}

// add takes the next tile, whose first row is the picture's row top. It may report the failure of an earlier tile.
func (t *tileWriter) add(tile []byte, top int) error {
	if err := t.failed.Load(); err != nil {
		return *err
	}
	t.tiles <- pictureTile{tile, top}
	return nil
}

// close waits until the picture is written. It is an error if tiles are missing.
func (t *tileWriter) close() error {
	close(t.tiles)
	return <-t.done
}

func tileFailure(err error) error {
	return fail(errCapture, "The browser's screenshot %v.", err).hint("Try again, or capture the page as a PDF.")
}

func (t *tileWriter) place(tile pictureTile) error {
	rows, err := newPNGReader(bytes.NewReader(tile.data))
	if err != nil {
		return tileFailure(err)
	}
	if t.out == nil {
		if err := t.start(rows.width, tile.data); err != nil {
			return err
		}
	}
	if tile.top > t.y+tileSlack || rows.width < t.width-tileSlack {
		return tileFailure(errors.New("leaves out a part of the page"))
	}
	t.last = tile.data
	png, ok := t.out.(*pngWriter)
	if ok && tile.top == t.y && t.y+rows.height <= t.height && png.splice(tile.data) {
		t.y += rows.height
		return png.err
	}
	return t.copyRows(rows, tile.top, min(tile.top+rows.height, t.height))
}

func (t *tileWriter) start(width int, tile []byte) error {
	switch t.width = width; {
	case t.height < 1 || width*t.height > pngMaxPixels:
		return fail(errTooLarge, "The picture would be %d x %d pixels, and the limit is 1 gigapixel.", width, t.height).
			hint("Use the format pdf, or capture one element with selector.")
	case t.format != "jpeg":
		png := newPNGWriter(t.w, width, t.height)
		for kind, data := range pngChunksOf(tile) { // a wide-gamut screen's pixels mean nothing without these
			if kind == "iCCP" || kind == "sRGB" || kind == "cICP" {
				png.chunk(kind, data)
			}
		}
		t.out = png
	case width > jpegMaxSide:
		return jpegTooLarge(width)
	default:
		t.out = &jpegWriter{w: t.w, width: width, height: t.height, quality: int(math.Round(100 * t.quality))}
	}
	return nil
}

// copyRows decodes a tile and writes up to the row end. Its first and last rows and its last column fill any gap.
func (t *tileWriter) copyRows(rows *pngReader, top, end int) error {
	var row, widened []byte
	for ; t.y < end; t.y++ {
		for ; row == nil || top <= t.y && rows.y < rows.height; top++ {
			var err error
			if row, err = rows.next(); err != nil {
				return tileFailure(err)
			}
		}
		if len(row) < 3*t.width {
			widened = append(append(widened[:0], row...), bytes.Repeat(row[len(row)-3:], tileSlack)...)
			row = widened
		}
		if err := t.out.row(row[:3*t.width]); err != nil {
			return err
		}
	}
	return nil
}

func (t *tileWriter) finish() error {
	if t.out == nil || t.y < t.height-tileSlack {
		return tileFailure(errors.New("ends before the page does"))
	}
	rows, err := newPNGReader(bytes.NewReader(t.last))
	if err == nil {
		err = t.copyRows(rows, t.y-rows.height, t.height)
	}
	if err != nil {
		return err
	}
	return t.out.close()
}

// pngWriter writes 8-bit RGB. Its first error sticks.
type pngWriter struct {
	w        io.Writer
	err      error
	width    int
	data     *bufio.Writer // each flush of it is an IDAT chunk
	deflate  *flate.Writer
	adler    uint32
	above    []byte // the last row, if we have seen it
	filtered []byte
}

func newPNGWriter(w io.Writer, width, height int) *pngWriter {
	p := &pngWriter{w: w, width: width, adler: 1, filtered: make([]byte, 1+3*width)}
	p.data = bufio.NewWriterSize(pngData{p}, 256<<10)
	p.deflate, _ = flate.NewWriter(p.data, flate.BestSpeed) // the level is valid
	_, p.err = io.WriteString(w, pngMagic)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	p.chunk("IHDR", append(header, 8, 2, 0, 0, 0))
	_, _ = p.data.Write([]byte{0x78, 0x01}) // here and below, p.err has what goes wrong
	return p
}

func (p *pngWriter) chunk(kind string, data []byte) {
	head := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), kind...)
	sum := crc32.Update(crc32.ChecksumIEEE(head[4:]), crc32.IEEETable, data)
	for _, part := range [][]byte{head, data, binary.BigEndian.AppendUint32(nil, sum)} {
		if p.err == nil {
			_, p.err = p.w.Write(part)
		}
	}
}

type pngData struct{ *pngWriter }

func (d pngData) Write(data []byte) (int, error) {
	d.chunk("IDAT", data)
	return len(data), nil
}

// row writes the difference from the row above, which on a web page is mostly zero.
func (p *pngWriter) row(rgb []byte) error {
	out, i := p.filtered[1:], 0
	if p.filtered[0] = 2; len(p.above) == 0 {
		p.filtered[0], i = 0, copy(out, rgb)
	}
	const high = 0x8080808080808080
	for ; i+8 <= len(out); i += 8 {
		a, b := binary.LittleEndian.Uint64(rgb[i:]), binary.LittleEndian.Uint64(p.above[i:])
		binary.LittleEndian.PutUint64(out[i:], ((a|high)-b&^high)^(a^^b)&high)
	}
	for ; i < len(out); i++ {
		out[i] = rgb[i] - p.above[i]
	}
	p.above = append(p.above[:0], rgb...)
	p.adler = adlerJoin(p.adler, adler32.Checksum(p.filtered), len(p.filtered))
	_, _ = p.deflate.Write(p.filtered)
	return p.err
}

func (p *pngWriter) close() error {
	_ = p.deflate.Close()
	_, _ = p.data.Write(binary.BigEndian.AppendUint32(nil, p.adler))
	_ = p.data.Flush()
	p.chunk("IEND", nil)
	return p.err
}

// jpegWriter encodes strips on all cores. Each is a JPEG with the same tables, so their scans join into one
// with restart markers between them.
type jpegWriter struct {
	w                      io.Writer
	width, height, quality int
	y, written             int
	strip                  *image.RGBA
	pending                []chan []byte
}

const jpegStripRows = 128 // a multiple of a block's 16 rows

func (j *jpegWriter) row(rgb []byte) error {
	if j.strip == nil {
		j.strip = image.NewRGBA(image.Rect(0, j.y, j.width, min(j.y+jpegStripRows, j.height)))
	}
	for x, out := 0, j.strip.Pix[j.strip.PixOffset(0, j.y):]; x < j.width; x++ {
		out[4*x], out[4*x+1], out[4*x+2] = rgb[3*x], rgb[3*x+1], rgb[3*x+2] // the encoder ignores alpha
	}
	if j.y++; j.y < j.strip.Rect.Max.Y {
		return nil
	}
	encoded := make(chan []byte, 1)
	go func(strip image.Image) {
		var buffer bytes.Buffer
		_ = jpeg.Encode(&buffer, strip, &jpeg.Options{Quality: j.quality}) // its size is checked, and a buffer takes all
		encoded <- buffer.Bytes()
	}(j.strip)
	j.strip, j.pending = nil, append(j.pending, encoded)
	return j.flush(min(runtime.NumCPU(), 8))
}

// flush writes the oldest strips until only so many are pending.
func (j *jpegWriter) flush(pending int) error {
	for ; len(j.pending) > pending; j.pending, j.written = j.pending[1:], j.written+1 {
		strip, be := <-j.pending[0], binary.BigEndian
		at := 2
		for ; strip[at+1] != 0xda; at += 2 + int(be.Uint16(strip[at+2:])) { // up to the start of the scan
			if strip[at+1] == 0xc0 {
				be.PutUint16(strip[at+5:], uint16(j.height))
			}
		}
		scan := at + 2 + int(be.Uint16(strip[at+2:]))
		head := []byte{0xff, 0xd0 + byte(j.written-1)%8}
		if j.written == 0 {
			blocks := (j.width + 15) / 16 * jpegStripRows / 16
			head = append(be.AppendUint16(append(strip[:at:at], 0xff, 0xdd, 0, 4), uint16(blocks)), strip[at:scan]...)
		}
		if _, err := j.w.Write(append(head, strip[scan:len(strip)-2]...)); err != nil {
			return err
		}
	}
	return nil
}

func (j *jpegWriter) close() error {
	if err := j.flush(0); err != nil {
		return err
	}
	_, err := j.w.Write([]byte{0xff, 0xd9})
	return err
}
