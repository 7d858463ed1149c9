// A PNG reader that gives one row at a time, so that memory does not grow with the picture's height.

package main

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

const (
	pngMagic     = "\x89PNG\r\n\x1a\n"
	pngMaxPixels = 1_000_000_000
	pngMaxWidth  = 100_000
	pngMaxHeight = 2_000_000
)

var errPNGTooLarge = errors.New("is over the limit of 1 gigapixel, 100,000 across or 2,000,000 down")

// pngReader reads any PNG as 8-bit RGB over white. Its errors complete the sentence "The file ...".
type pngReader struct {
	width, height    int
	depth, channels  int
	indexed          bool
	palette, opacity []byte // the PLTE and tRNS chunks
	passes           []*pngPass
	y                int
	rgb              []byte
}

// pngPass is the whole picture, or one of the seven of an interlaced one. Each has a decompressor of its own, wound
// forward to its data, which lets an interlaced file be read in row order too.
type pngPass struct {
	x, y, stepX, stepY int
	skip               int64
	chunks             pngChunks
	data               io.Reader
	row, above         []byte // the filter byte, then the samples
}

// newPNGReader reads the header. It decodes no pixels.
func newPNGReader(file io.ReaderAt) (*pngReader, error) {
	chunks := pngChunks{file: file, offset: int64(len(pngMagic))}
	magic := make([]byte, len(pngMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != pngMagic {
		return nil, errors.New("is not a PNG")
	}
	p := &pngReader{}
	var header []byte
	for chunks.kind != "IDAT" {
		err := chunks.open()
		if field := map[string]*[]byte{"IHDR": &header, "PLTE": &p.palette, "tRNS": &p.opacity}[chunks.kind]; err == nil {
			if field != nil {
				*field, err = io.ReadAll(io.LimitReader(&chunks, 1024))
			} else if chunks.kind != "IDAT" {
				_, err = io.Copy(io.Discard, &chunks)
			}
		}
		if err != nil {
			return nil, pngDamage(err)
		}
		if len(header) == 13 && p.width == 0 { // before more is read, so that a huge picture is refused at once
			if err := p.setHeader(header); err != nil {
				return nil, err
			}
		}
	}
	if p.width == 0 || p.indexed && len(p.palette) < 3 {
		return nil, pngDamage(errors.New("no header or no palette"))
	}
	grids := [][4]int{{0, 0, 1, 1}}
	if header[12] == 1 {
		grids = [][4]int{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
	}
	chunks.joined = true
	var skip int64
	for _, g := range grids {
		across, down := (p.width-g[0]+g[2]-1)/g[2], (p.height-g[1]+g[3]-1)/g[3]
		if across > 0 && down > 0 {
			size := 1 + (across*p.channels*p.depth+7)/8
			p.passes = append(p.passes, &pngPass{x: g[0], y: g[1], stepX: g[2], stepY: g[3], skip: skip, chunks: chunks,
				row: make([]byte, size), above: make([]byte, size)})
			skip += int64(size) * int64(down)
		}
	}
	p.rgb = make([]byte, 3*p.width)
	return p, nil
}

func (p *pngReader) setHeader(h []byte) error {
	width, height := int64(binary.BigEndian.Uint32(h)), int64(binary.BigEndian.Uint32(h[4:]))
	if width > pngMaxWidth || height > pngMaxHeight || width*height > pngMaxPixels {
		return fmt.Errorf("claims %d x %d pixels, which %w", width, height, errPNGTooLarge)
	}
	depths := map[byte][]byte{0: {1, 2, 4, 8, 16}, 2: {8, 16}, 3: {1, 2, 4, 8}, 4: {8, 16}, 6: {8, 16}}[h[9]]
	if width == 0 || height == 0 || !slices.Contains(depths, h[8]) || h[10] != 0 || h[11] != 0 || h[12] > 1 {
		return pngDamage(errors.New("invalid header"))
	}
	p.width, p.height, p.depth, p.indexed = int(width), int(height), int(h[8]), h[9] == 3
	p.channels = [...]int{0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[h[9]]
	return nil
}

// next returns the next row, three bytes a pixel, or io.EOF after the last. The row is good until the next call and
// must not be changed. The last row comes only if the file's checksums hold.
func (p *pngReader) next() ([]byte, error) {
	if p.y == p.height {
		return nil, io.EOF
	}
	rgb := p.rgb
	for _, pass := range p.passes {
		if p.y%pass.stepY != pass.y {
			continue
		}
		if err := pass.read(max(1, p.channels*p.depth/8)); err != nil {
			return nil, pngDamage(err)
		}
		if p.channels == 3 && p.depth == 8 && pass.stepX == 1 && p.opacity == nil {
			rgb = pass.row[1:]
		} else if err := p.convert(pass); err != nil {
			return nil, pngDamage(err)
		}
	}
	if p.y++; p.y == p.height {
		last := p.passes[len(p.passes)-1]
		if n, err := io.CopyN(io.Discard, last.data, 1); n > 0 {
			return nil, pngDamage(errors.New("more rows than its header says"))
		} else if err != io.EOF {
			return nil, pngDamage(err)
		}
		if _, err := io.Copy(io.Discard, &last.chunks); err != nil {
			return nil, pngDamage(err)
		}
	}
	return rgb, nil
}

// convert puts a pass's samples in their places in p.rgb.
func (p *pngReader) convert(pass *pngPass) error {
	samples := pass.row[1:]
	for i, x := 0, 3*pass.x; x < len(p.rgb); i, x = i+p.channels, x+3*pass.stepX {
		out := p.rgb[x : x+3]
		if p.channels == 4 && p.depth == 8 && samples[i+3] == 255 {
			out[0], out[1], out[2] = samples[i], samples[i+1], samples[i+2]
			continue
		}
		value, keyed := [4]int{}, p.channels%2 == 1 && len(p.opacity) == 2*p.channels
		for c := range p.channels {
			if bit := (i + c) * p.depth; p.depth == 16 {
				value[c] = int(binary.BigEndian.Uint16(samples[bit/8:]))
			} else {
				value[c] = int(samples[bit/8]) >> (8 - p.depth - bit%8) & (1<<p.depth - 1)
			}
			keyed = keyed && value[c] == int(binary.BigEndian.Uint16(p.opacity[2*c:]))
		}
		full, alpha := 1<<p.depth-1, 255
		switch index := value[0]; {
		case p.indexed && 3*index+3 > len(p.palette):
			return errors.New("a colour outside its palette")
		case p.indexed:
			full, value = 255, [4]int{int(p.palette[3*index]), int(p.palette[3*index+1]), int(p.palette[3*index+2])}
			if index < len(p.opacity) {
				alpha = int(p.opacity[index])
			}
		case keyed:
			alpha = 0
		case p.channels%2 == 0:
			alpha = (value[p.channels-1]*255 + full/2) / full
		}
		if p.channels <= 2 && !p.indexed {
			value[1], value[2] = value[0], value[0]
		}
		for c := range out {
			out[c] = byte(((value[c]*255+full/2)/full*alpha + 255*(255-alpha) + 127) / 255)
		}
	}
	return nil
}

// read decompresses the pass's next row and undoes its filter. A pixel is step bytes.
func (pass *pngPass) read(step int) (err error) {
	if pass.data == nil {
		if pass.data, err = zlib.NewReader(bufio.NewReaderSize(&pass.chunks, 64<<10)); err != nil {
			return err
		}
		if _, err = io.CopyN(io.Discard, pass.data, pass.skip); err != nil {
			return err
		}
	}
	pass.row, pass.above = pass.above, pass.row
	if _, err = io.ReadFull(pass.data, pass.row); err != nil {
		return err
	}
	if pass.row[0] > 4 {
		return errors.New("unknown row filter")
	}
	pngUnfilter(pass.row[0], pass.row[1:], pass.above[1:], step)
	return nil
}

// pngUnfilter undoes a row's filter. Pages are mostly flat, so Paeth takes eight bytes at a time where it can.
func pngUnfilter(filter byte, row, above []byte, step int) {
	word, i := binary.LittleEndian.Uint64, 0
	switch filter {
	case 1:
		for i = step; i < len(row); i++ {
			row[i] += row[i-step]
		}
	case 2:
		const high = 0x8080808080808080
		for ; i+8 <= len(row); i += 8 {
			a, b := word(row[i:]), word(above[i:])
			binary.LittleEndian.PutUint64(row[i:], (a&^high+b&^high)^(a^b)&high)
		}
		for ; i < len(row); i++ {
			row[i] += above[i]
		}
	case 3:
		for ; i < step; i++ {
			row[i] += above[i] / 2
		}
		for ; i < len(row); i++ {
			row[i] += byte((int(row[i-step]) + int(above[i])) / 2)
		}
	case 4:
		for ; i < step; i++ {
			row[i] += above[i]
		}
		for i < len(row) {
			if i >= 8 && i+8 <= len(row) && word(row[i:]) == 0 && word(row[i-8:]) == word(above[i-8:]) {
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
	if c.offset += int64(n); n == len(buffer) {
		return nil
	} else if err == io.EOF {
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
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is a PNG that is cut off")
	}
	return fmt.Errorf("is a corrupt PNG (%w)", err)
}
