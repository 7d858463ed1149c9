// PNG and JPEG, a row at a time, so that memory does not grow with a picture's height.
//
// tileWriter joins a page's screenshots into one picture, through pngWriter or jpegWriter. pngReader gives the rows of
// a PNG: it streams the kinds that browsers write, and leaves the rest to image/png.

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"iter"
	"math"
	"math/bits"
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
	done   <-chan error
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
	t := &tileWriter{w: w, format: format, height: height, quality: quality, tiles: make(chan pictureTile, 1)}
	t.done = goSafely(t.work)
	return t, nil
}

// work takes tiles until close, also after a failure, so that add never blocks.
func (t *tileWriter) work() error {
	for tile := range t.tiles {
		if t.failed.Load() != nil {
			continue
		}
		if err := safely(func() error { return t.appendTile(tile) }); err != nil {
			t.failed.Store(&err)
		}
	}
	if err := t.failed.Load(); err != nil {
		return *err
	}
	return t.finish()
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

func (t *tileWriter) appendTile(tile pictureTile) error {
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
	out, isPNG := t.out.(*pngWriter)
	fitsExactly := tile.top == t.y && t.y+rows.height <= t.height
	if isPNG && fitsExactly && out.splice(tile.data) {
		t.y += rows.height
		return out.err
	}
	return t.copyRows(rows, tile.top, min(tile.top+rows.height, t.height))
}

func (t *tileWriter) start(width int, tile []byte) error {
	t.width = width
	switch {
	case t.height < 1 || width*t.height > pngMaxPixels:
		return fail(errTooLarge, "The picture would be %d x %d pixels, and the limit is 1 gigapixel.", width, t.height).
			hint("Use the format pdf, or capture one element with selector.")
	case t.format != "jpeg":
		out := newPNGWriter(t.w, width, t.height)
		for kind, data := range pngChunksOf(tile) { // a wide-gamut screen's pixels mean nothing without these
			if kind == "iCCP" || kind == "sRGB" || kind == "cICP" {
				out.chunk(kind, data)
			}
		}
		t.out = out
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
			row, err = rows.next()
			if err != nil {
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
	adler    uint32
	above    []byte // the last row, if we have seen it
	filtered []byte
	strip    *pngStrip   // that is being filled
	pending  []*pngStrip // that are being compressed, each on a core of its own
}

// pngStrip is a run of filtered rows. It is compressed by itself, into whole bytes, so that strips join into one stream.
type pngStrip struct {
	rows    []byte
	packed  bytes.Buffer
	deflate *flate.Writer
	done    <-chan error
}

const (
	pngStripBytes   = 1 << 20
	pngStripsAtOnce = 3
)

func (s *pngStrip) compress() error {
	if s.deflate == nil {
		s.deflate, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	s.deflate.Reset(&s.packed)
	_, _ = s.deflate.Write(s.rows) // Flush reports it
	s.rows = s.rows[:0]
	return s.deflate.Flush()
}

func newPNGWriter(w io.Writer, width, height int) *pngWriter {
	p := &pngWriter{w: w, width: width, adler: 1, filtered: make([]byte, 1+3*width), strip: new(pngStrip)}
	p.data = bufio.NewWriterSize(pngData{p}, 256<<10)
	_, p.err = io.WriteString(w, pngMagic)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	p.chunk("IHDR", append(header, 8, pngColourRGB, 0, 0, 0))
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
	p.filtered[0] = pngFilterUp
	if len(p.above) == 0 {
		p.filtered[0] = pngFilterNone
		i = copy(out, rgb)
	}
	// Eight subtractions at once: the high bit of each byte keeps a borrow from reaching the next.
	const high = 0x8080808080808080
	for ; i+8 <= len(out); i += 8 {
		a, b := wordAt(rgb[i:]), wordAt(p.above[i:])
		binary.LittleEndian.PutUint64(out[i:], ((a|high)-b&^high)^(a^^b)&high)
	}
	for ; i < len(out); i++ {
		out[i] = rgb[i] - p.above[i]
	}
	p.above = append(p.above[:0], rgb...)
	p.adler = adlerJoin(p.adler, adler32.Checksum(p.filtered), len(p.filtered))
	p.strip.rows = append(p.strip.rows, p.filtered...)
	if len(p.strip.rows) >= pngStripBytes {
		p.endStrip(pngStripsAtOnce - 1)
	}
	return p.err
}

// endStrip has the strip compressed, and writes the oldest ones until only so many are pending.
func (p *pngWriter) endStrip(pending int) {
	p.strip.done = goSafely(p.strip.compress)
	p.pending = append(p.pending, p.strip)
	p.strip = new(pngStrip)
	for ; len(p.pending) > pending; p.pending = p.pending[1:] {
		p.strip = p.pending[0] // its buffers are used again
		p.err = cmp.Or(p.err, <-p.strip.done)
		_, _ = p.strip.packed.WriteTo(p.data)
	}
}

func (p *pngWriter) close() error {
	p.endStrip(0)
	_, _ = p.data.Write([]byte{1, 0, 0, 0xff, 0xff}) // the last block, which is stored and empty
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
	pending                []jpegStrip
}

// jpegStrip is a strip that is being encoded.
type jpegStrip struct {
	encoded *bytes.Buffer
	done    <-chan error
}

const jpegStripRows = 128 // a multiple of a block's 16 rows

// JPEG markers, each of which follows a byte 0xff.
const (
	jpegStartOfFrame    = 0xc0
	jpegFirstRestart    = 0xd0 // of eight, which are used in turn
	jpegEndOfImage      = 0xd9
	jpegStartOfScan     = 0xda
	jpegRestartInterval = 0xdd
)

func (j *jpegWriter) row(rgb []byte) error {
	if j.strip == nil {
		j.strip = image.NewRGBA(image.Rect(0, j.y, j.width, min(j.y+jpegStripRows, j.height)))
	}
	for x, out := 0, j.strip.Pix[j.strip.PixOffset(0, j.y):]; x < j.width; x++ {
		out[4*x], out[4*x+1], out[4*x+2] = rgb[3*x], rgb[3*x+1], rgb[3*x+2] // the encoder ignores alpha
	}
	j.y++
	if j.y < j.strip.Rect.Max.Y {
		return nil
	}
	strip, encoded := j.strip, new(bytes.Buffer)
	done := goSafely(func() error { return jpeg.Encode(encoded, strip, &jpeg.Options{Quality: j.quality}) })
	j.strip, j.pending = nil, append(j.pending, jpegStrip{encoded, done})
	return j.flush(min(runtime.NumCPU(), 8))
}

// flush writes the oldest strips until only so many are pending.
func (j *jpegWriter) flush(pending int) error {
	for ; len(j.pending) > pending; j.pending, j.written = j.pending[1:], j.written+1 {
		if err := <-j.pending[0].done; err != nil {
			return err
		}
		strip, be := j.pending[0].encoded.Bytes(), binary.BigEndian
		at := 2
		for ; strip[at+1] != jpegStartOfScan; at += 2 + int(be.Uint16(strip[at+2:])) {
			if strip[at+1] == jpegStartOfFrame {
				be.PutUint16(strip[at+5:], uint16(j.height))
			}
		}
		scan := at + 2 + int(be.Uint16(strip[at+2:]))
		head := []byte{0xff, jpegFirstRestart + byte(j.written-1)%8}
		if j.written == 0 {
			blocks := (j.width + 15) / 16 * jpegStripRows / 16
			head = append(be.AppendUint16(append(strip[:at:at], 0xff, jpegRestartInterval, 0, 4), uint16(blocks)), strip[at:scan]...)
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
	_, err := j.w.Write([]byte{0xff, jpegEndOfImage})
	return err
}

const (
	pngMagic     = "\x89PNG\r\n\x1a\n"
	pngMaxPixels = 1_000_000_000
	pngMaxWidth  = 100_000
	pngMaxHeight = 2_000_000
	// pngMaxWholePixels bounds a PNG that image/png decodes in one piece, at up to eight bytes a pixel.
	pngMaxWholePixels = 25_000_000

	pngHeaderSize = 13
	pngColourRGB  = 2
	pngColourRGBA = 6
)

// The filters of a PNG's rows.
const (
	pngFilterNone = iota
	pngFilterSub
	pngFilterUp
	pngFilterAverage
	pngFilterPaeth
)

var errPNGTooLarge = errors.New("is over the limit")

// pngReader reads any PNG as 8-bit RGB over white. Its errors complete the sentence "The file ...".
type pngReader struct {
	width, height int
	y             int // of the next row
	rgb           []byte

	// For 8-bit RGB and RGBA, which are streamed.
	channels   int
	chunks     pngChunks
	data       io.Reader
	row, above []byte // the filter byte, then the samples

	whole image.Image // any other kind, once it is decoded
}

// newPNGReader reads the header. It decodes no pixels.
func newPNGReader(file io.ReaderAt) (*pngReader, error) {
	magic := make([]byte, len(pngMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != pngMagic {
		return nil, errors.New("is not a PNG")
	}
	p := &pngReader{chunks: pngChunks{file: file, offset: int64(len(pngMagic))}}
	if err := p.readHeader(); err != nil {
		return nil, err
	}
	for p.chunks.kind != "IDAT" {
		if p.chunks.kind == "tRNS" { // one colour stands for transparent
			p.channels = 0
		}
		if _, err := io.Copy(io.Discard, &p.chunks); err != nil {
			return nil, pngDamage(err)
		}
		if err := p.chunks.open(); err != nil {
			return nil, pngDamage(err)
		}
	}
	if p.channels == 0 && p.width*p.height > pngMaxWholePixels {
		return nil, fmt.Errorf("has %d x %d pixels, which %w of 25 megapixels for a PNG that is not plain 8-bit RGB or RGBA",
			p.width, p.height, errPNGTooLarge)
	}
	p.chunks.joined = true
	p.rgb = make([]byte, 3*p.width)
	p.row, p.above = make([]byte, 1+p.channels*p.width), make([]byte, 1+p.channels*p.width)
	return p, nil
}

// readHeader sets the size, and the channels of a kind that is streamed.
func (p *pngReader) readHeader() error {
	var header struct {
		Width, Height uint32
		Depth, Colour byte
		Methods       [3]byte // compression, filtering and interlacing
	}
	err := p.chunks.open()
	if err == nil {
		err = binary.Read(&p.chunks, binary.BigEndian, &header)
	}
	if err != nil {
		return pngDamage(err)
	}
	width, height := int64(header.Width), int64(header.Height)
	if p.chunks.kind != "IHDR" || width == 0 || height == 0 {
		return pngDamage(errors.New("invalid header"))
	}
	if width > pngMaxWidth || height > pngMaxHeight || width*height > pngMaxPixels {
		return fmt.Errorf("claims %d x %d pixels, which %w of 1 gigapixel, 100,000 across or 2,000,000 down", width, height, errPNGTooLarge)
	}
	p.width, p.height = int(width), int(height)
	if header.Depth == 8 && header.Methods == [3]byte{} {
		p.channels = map[byte]int{pngColourRGB: 3, pngColourRGBA: 4}[header.Colour]
	}
	return nil
}

// next returns the next row, three bytes a pixel, or io.EOF after the last. The row is good until the next call and
// must not be changed. The last row comes only if the file's checksums hold.
func (p *pngReader) next() ([]byte, error) {
	if p.y == p.height {
		return nil, io.EOF
	}
	read := p.streamRow
	if p.channels == 0 {
		read = p.decodedRow
	}
	row, err := read()
	if err != nil {
		return nil, pngDamage(err)
	}
	p.y++
	return row, nil
}

func (p *pngReader) decodedRow() (rgb []byte, err error) {
	if p.whole == nil {
		p.whole, err = png.Decode(bufio.NewReader(io.NewSectionReader(p.chunks.file, 0, math.MaxInt64)))
		if err != nil {
			return nil, err
		}
	}
	row := image.NewNRGBA(image.Rect(0, 0, p.width, 1))
	draw.Draw(row, row.Rect, p.whole, image.Pt(0, p.y), draw.Src)
	return p.overWhite(row.Pix), nil
}

func (p *pngReader) streamRow() (rgb []byte, err error) {
	if p.data == nil {
		p.data, err = zlib.NewReader(bufio.NewReaderSize(&p.chunks, 64<<10))
		if err != nil {
			return nil, err
		}
	}
	p.row, p.above = p.above, p.row
	if _, err := io.ReadFull(p.data, p.row); err != nil {
		return nil, err
	}
	if p.row[0] > pngFilterPaeth {
		return nil, errors.New("unknown row filter")
	}
	rgb = p.row[1:]
	pngUnfilter(p.row[0], rgb, p.above[1:], p.channels)
	if p.channels == 4 {
		rgb = p.overWhite(rgb)
	}
	if p.y == p.height-1 {
		return rgb, p.checkEnd()
	}
	return rgb, nil
}

// checkEnd reads on to the checksums of the stream and of its last chunk.
func (p *pngReader) checkEnd() error {
	n, err := io.CopyN(io.Discard, p.data, 1)
	if n > 0 {
		return errors.New("more rows than its header says")
	}
	if err != io.EOF {
		return err
	}
	_, err = io.Copy(io.Discard, &p.chunks)
	return err
}

func (p *pngReader) overWhite(rgba []byte) []byte {
	for x := range p.width {
		in, out := rgba[4*x:4*x+4], p.rgb[3*x:3*x+3]
		alpha := int(in[3])
		if alpha == 255 {
			out[0], out[1], out[2] = in[0], in[1], in[2]
			continue
		}
		for c := range out {
			out[c] = byte((int(in[c])*alpha + 255*(255-alpha) + 127) / 255)
		}
	}
	return p.rgb
}

// wordAt gives the first eight bytes as one number.
func wordAt(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }

// pngUnfilter undoes a row's filter. A pixel is step bytes.
func pngUnfilter(filter byte, row, above []byte, step int) {
	i := 0
	switch filter {
	case pngFilterSub:
		pngUndoSub(row, step)
	case pngFilterUp:
		const high = 0x8080808080808080 // eight additions at once, with no carry between them
		for ; i+8 <= len(row); i += 8 {
			a, b := wordAt(row[i:]), wordAt(above[i:])
			binary.LittleEndian.PutUint64(row[i:], (a&^high+b&^high)^(a^b)&high)
		}
		for ; i < len(row); i++ {
			row[i] += above[i]
		}
	case pngFilterAverage:
		for ; i < step; i++ {
			row[i] += above[i] / 2
		}
		for ; i < len(row); i++ {
			row[i] += byte((int(row[i-step]) + int(above[i])) / 2)
		}
	case pngFilterPaeth:
		pngUndoPaeth(row, above, step)
	}
}

// pngUndoSub takes a channel at a time, so that its running sum stays in a register.
func pngUndoSub(row []byte, step int) {
	for channel := range step {
		sum := byte(0)
		for i := channel; i < len(row); i += step {
			sum += row[i]
			row[i] = sum
		}
	}
}

// pngUndoPaeth takes eight bytes at a time where they repeat the row above, as most of a web page does.
func pngUndoPaeth(row, above []byte, step int) {
	i := 0
	for ; i < step; i++ {
		row[i] += above[i]
	}
	for i < len(row) {
		if i >= 8 && i+8 <= len(row) && wordAt(row[i:]) == 0 && wordAt(row[i-8:]) == wordAt(above[i-8:]) {
			i += copy(row[i:i+8], above[i:])
			continue
		}
		for end := min(i+8, len(row)); i < end; i++ {
			left, up, corner := int(row[i-step]), int(above[i]), int(above[i-step])
			best, distance := left, max(up-corner, corner-up)
			if d := max(left-corner, corner-left); d < distance {
				best, distance = up, d
			}
			if d := left + up - 2*corner; max(d, -d) < distance {
				best = corner
			}
			row[i] += byte(best)
		}
	}
}

// pngChunks reads the content of the current chunk and checks its CRC. Once joined, it reads on through IDAT chunks.
type pngChunks struct {
	file         io.ReaderAt
	offset, left int64
	kind         string
	crc          uint32
	joined       bool
}

func (c *pngChunks) take(buffer []byte) error {
	n, err := c.file.ReadAt(buffer, c.offset)
	c.offset += int64(n)
	if n == len(buffer) {
		return nil
	}
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// open checks the chunk that has been read, if any, and starts the next.
func (c *pngChunks) open() error {
	var head [8]byte
	if c.kind != "" {
		if err := c.take(head[:4]); err != nil {
			return err
		}
		if c.left > 0 || !bytes.Equal(head[:4], binary.BigEndian.AppendUint32(nil, c.crc)) {
			return errors.New("wrong checksum")
		}
	}
	if err := c.take(head[:]); err != nil {
		return err
	}
	c.left, c.kind, c.crc = int64(binary.BigEndian.Uint32(head[:])), string(head[4:]), crc32.ChecksumIEEE(head[4:])
	if c.left > math.MaxInt32 {
		return errors.New("invalid chunk length")
	}
	return nil
}

func (c *pngChunks) Read(buffer []byte) (int, error) {
	for c.joined && c.left == 0 && c.kind == "IDAT" {
		if err := c.open(); err != nil {
			return 0, err
		}
	}
	if c.left == 0 || c.joined && c.kind != "IDAT" {
		return 0, io.EOF
	}
	buffer = buffer[:min(int64(len(buffer)), c.left)]
	if err := c.take(buffer); err != nil {
		return 0, err
	}
	c.left, c.crc = c.left-int64(len(buffer)), crc32.Update(c.crc, crc32.IEEETable, buffer)
	return len(buffer), nil
}

func pngDamage(err error) error {
	inLastChunk := png.FormatError(io.ErrUnexpectedEOF.Error()) // as image/png words it there
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, inLastChunk) {
		return errors.New("is a PNG that is cut off")
	}
	return fmt.Errorf("is a corrupt PNG (%w)", err)
}

// --- Appends the compressed rows of one PNG to another without compressing them again.
//
// It earns its place by measurement: joining 1440 x 30,000 pixels takes 0.12 s of a core this way and 1 s by decoding
// and encoding. Most of that is for the last tile, which no other work overlaps, so a full PNG would take a fifth longer.
//
// Three things stand in the way: the deflate stream marks its last block, which can only be found by skimming all its
// codes (RFC 1951); its first row is filtered against a row of zeros; and the checksum covers everything.

const (
	deflateWindow = 32768
	adlerModulus  = 65521

	deflateStored, deflateFixed, deflateDynamic = 0, 1, 2 // the kinds of block
	deflateEndOfBlock                           = 256     // symbols below it are bytes, and those above are lengths
)

// pngChunksOf lists the kind and content of the chunks of a PNG in memory.
func pngChunksOf(file []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for rest := file[len(pngMagic):]; len(rest) >= 12; {
			end := 8 + int(binary.BigEndian.Uint32(rest))
			if end+4 > len(rest) || !yield(string(rest[4:8]), rest[8:end]) {
				return
			}
			rest = rest[end+4:]
		}
	}
}

// spliceable gives a tile's zlib stream and its size once inflated, or nil if its rows are not of the writer's kind.
func (p *pngWriter) spliceable(tile []byte) (stream []byte, size int) {
	const plainRGB = "\x08\x02\x00\x00\x00" // 8 bits, not interlaced
	stream = make([]byte, 0, len(tile))
	for kind, data := range pngChunksOf(tile) {
		switch kind {
		case "IHDR":
			if len(data) != pngHeaderSize || int(binary.BigEndian.Uint32(data)) != p.width || string(data[8:]) != plainRGB {
				return nil, 0
			}
			size = int(binary.BigEndian.Uint32(data[4:])) * len(p.filtered)
		case "IDAT":
			stream = append(stream, data...)
		case "tRNS":
			return nil, 0
		}
	}
	return stream, size
}

// splice appends all rows of a tile whose header has been checked, or does nothing and gives false.
func (p *pngWriter) splice(tile []byte) bool {
	const zlibWrapping = 6 // two bytes of header, and the checksum
	stream, size := p.spliceable(tile)
	if size == 0 || len(stream) < zlibWrapping {
		return false
	}
	sum, stream := binary.BigEndian.Uint32(stream[len(stream)-4:]), stream[2:len(stream)-4]
	blocks := deflateSkim(stream)
	if blocks == nil || blocks[len(blocks)-1].output != size {
		return false
	}
	// The blocks that could refer back to the first byte are inflated and compressed again.
	redone := 0
	for redone < len(blocks)-1 && blocks[redone].output <= deflateWindow {
		redone++
	}
	head := make([]byte, blocks[redone].output)
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(stream)), head); err != nil {
		return false
	}
	if head[0] == pngFilterAverage || head[0] > pngFilterPaeth {
		return false
	}
	// Below zeros, the filter Up is None and Paeth is Sub, and those two do not look at the row above.
	less := uint64([]byte{pngFilterUp: pngFilterUp - pngFilterNone, pngFilterPaeth: pngFilterPaeth - pngFilterSub}[head[0]])
	head[0] -= byte(less)
	low, high := uint64(sum&0xffff)+adlerModulus-less, uint64(sum>>16)+(adlerModulus-less)*uint64(size)
	p.adler = adlerJoin(p.adler, uint32(high%adlerModulus<<16|low%adlerModulus), size)

	p.strip.rows = append(p.strip.rows, head...)
	p.endStrip(0)
	_, _ = p.data.Write(deflateCopy(stream, blocks[redone+1:])) // p.err has what goes wrong
	p.above = p.above[:0]
	return true
}

// adlerJoin gives the checksum of two pieces from theirs and the length of the second.
func adlerJoin(first, second uint32, length int) uint32 {
	carried := uint64(first&0xffff) + adlerModulus - 1
	low, high := carried+uint64(second&0xffff), uint64(first>>16)+uint64(second>>16)+carried*uint64(length)
	return uint32(high%adlerModulus<<16 | low%adlerModulus)
}

// deflateBlock says at which bits a block starts and ends, and how many bytes the stream has given by its end.
type deflateBlock struct{ start, end, output int }

// deflateBits reads a stream from its lowest bit. Past the end it reads zeros.
type deflateBits struct {
	data []byte
	at   int
}

// peek gives at least the next 56 bits.
func (b *deflateBits) peek() uint64 {
	i := b.at >> 3
	if i+8 <= len(b.data) {
		return wordAt(b.data[i:]) >> (b.at & 7)
	}
	var tail [8]byte
	copy(tail[:], b.data[min(i, len(b.data)):])
	return wordAt(tail[:]) >> (b.at & 7)
}

func (b *deflateBits) take(n int) int {
	value := int(b.peek() & (1<<n - 1))
	b.at += n
	return value
}

// symbol reads one Huffman code. One that is not in the table ends the input.
func (b *deflateBits) symbol(table []uint16) int {
	entry := table[b.peek()&uint64(len(table)-1)]
	b.at += int(entry & 15)
	if entry == 0 {
		b.at = 8*len(b.data) + 1
	}
	return int(entry >> 4)
}

func (b *deflateBits) overrun() bool { return b.at > 8*len(b.data) }

// deflateTable maps the next bits to symbol<<4 | length.
func deflateTable(lengths []byte) []uint16 {
	var next [17]int
	longest := byte(0)
	for _, length := range lengths {
		next[length+1]++
		longest = max(longest, length)
	}
	next[1] = 0
	for length := 2; length < len(next); length++ {
		next[length] = (next[length-1] + next[length]) << 1
	}
	table := make([]uint16, 1<<longest)
	for symbol, length := range lengths {
		if length > 0 {
			for i := int(bits.Reverse16(uint16(next[length])) >> (16 - length)); i < len(table); i += 1 << length {
				table[i] = uint16(symbol)<<4 | uint16(length)
			}
			next[length]++
		}
	}
	return table
}

// tables reads the codes of a block: the fixed ones of RFC 1951 (3.2.6), or its own (3.2.7).
func (b *deflateBits) tables(fixed bool) (literals, distances []uint16) {
	repeat := func(length byte, n int) []byte { return bytes.Repeat([]byte{length}, n) }
	if fixed {
		lengths := bytes.Join([][]byte{repeat(8, 144), repeat(9, 112), repeat(7, 24), repeat(8, 8)}, nil)
		return deflateTable(lengths), deflateTable(repeat(5, 30))
	}
	literalCount, distanceCount, lengths := b.take(5)+257, b.take(5)+1, make([]byte, 19)
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:b.take(4)+4] {
		lengths[symbol] = byte(b.take(3))
	}
	table := deflateTable(lengths)
	for lengths = []byte{0}; len(lengths) <= literalCount+distanceCount; { // the 0 is there for a 16 to repeat
		switch symbol := b.symbol(table); symbol {
		case 16:
			lengths = append(lengths, repeat(lengths[len(lengths)-1], 3+b.take(2))...)
		case 17:
			lengths = append(lengths, repeat(0, 3+b.take(3))...)
		case 18:
			lengths = append(lengths, repeat(0, 11+b.take(7))...)
		default:
			lengths = append(lengths, byte(symbol))
		}
	}
	return deflateTable(lengths[1:][:literalCount]), deflateTable(lengths[1+literalCount:][:distanceCount])
}

// deflateSkim lists the blocks of a stream without producing its output. It gives nil for a damaged one.
func deflateSkim(stream []byte) (blocks []deflateBlock) {
	b, output := deflateBits{data: stream}, 0
	for last := false; !last; {
		start := b.at
		last = b.take(1) == 1
		switch kind := b.take(2); kind {
		case deflateStored:
			b.at = (b.at + 7) &^ 7
			length := b.take(16)
			b.at, output = b.at+16+8*length, output+length
		case deflateFixed, deflateDynamic:
			literals, distances := b.tables(kind == deflateFixed)
			for symbol := b.symbol(literals); symbol != deflateEndOfBlock && !b.overrun(); symbol = b.symbol(literals) {
				switch {
				case symbol < deflateEndOfBlock:
					output++
					continue
				case symbol < 265:
					output += symbol - 254
				case symbol < 285:
					extra := (symbol - 261) / 4
					output += 3 + (4+(symbol-261)%4)<<extra + b.take(extra)
				default:
					output += 258
				}
				extra := max(0, b.symbol(distances)/2-1)
				b.at += extra
			}
		default:
			return nil
		}
		if b.overrun() {
			return nil
		}
		blocks = append(blocks, deflateBlock{start, b.at, output})
	}
	return blocks
}

// deflateCopy gives the blocks with none marked as the last, starting and ending on a whole byte.
func deflateCopy(stream []byte, blocks []deflateBlock) []byte {
	out, held, count := make([]byte, 0, len(stream)+8), uint64(0), 0
	put := func(value, n int) {
		held, count = held|uint64(value)<<count, count+n
		out = binary.LittleEndian.AppendUint64(out, held)[:len(out)+count/8]
		held, count = held>>(count&^7), count&7
	}
	for _, block := range blocks {
		b := deflateBits{data: stream, at: block.start + 1}
		kind := b.take(2)
		put(kind<<1, 3)
		if kind == deflateStored { // stored bytes are aligned
			put(0, -count&7)
			b.at = (b.at + 7) &^ 7
		}
		for b.at < block.end {
			n := min(48, block.end-b.at)
			put(b.take(n), n)
		}
	}
	put(0, 3) // an empty stored block
	put(0, -count&7)
	return append(out, 0, 0, 0xff, 0xff)
}
