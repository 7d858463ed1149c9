package main

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func pngTestChunk(file []byte, kind string, data []byte) []byte {
	body := append([]byte(kind), data...)
	file = append(binary.BigEndian.AppendUint32(file, uint32(len(data))), body...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(body))
}

func pngTestHeader(width, height int, depth, colour, interlace byte) []byte {
	size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	return pngTestChunk([]byte(pngMagic), "IHDR", append(size, depth, colour, 0, 0, interlace))
}

// pngTestRandom makes a valid file of any colour type, depth, filter and interlacing from random filtered bytes.
func pngTestRandom(r *rand.Rand) []byte {
	forms := [][3]int{{0, 1, 1}, {0, 2, 1}, {0, 4, 1}, {0, 8, 1}, {0, 16, 1}, {2, 8, 3}, {2, 16, 3}, {3, 1, 1}, {3, 2, 1},
		{3, 4, 1}, {3, 8, 1}, {4, 8, 2}, {4, 16, 2}, {6, 8, 4}, {6, 16, 4}}
	form, width, height, interlace := forms[r.IntN(len(forms))], 1+r.IntN(40), 1+r.IntN(20), r.IntN(2)
	sparse := 1 + r.IntN(2)*30
	random := func(n, oneIn int) []byte {
		data := make([]byte, n)
		for i := range data {
			if r.IntN(oneIn) == 0 {
				data[i] = byte(r.Uint32())
			}
		}
		return data
	}
	file := pngTestChunk(pngTestHeader(width, height, byte(form[1]), byte(form[0]), byte(interlace)), "tEXt", []byte("a\x00b"))
	if form[0] == 3 {
		file = pngTestChunk(pngTestChunk(file, "PLTE", random(3<<form[1], 1)), "tRNS", random(1+r.IntN(1<<form[1]), 1))
	} else if form[0] < 3 && r.IntN(2) == 0 {
		file = pngTestChunk(file, "tRNS", make([]byte, 2*form[2]))
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	for _, g := range [][][4]int{{{0, 0, 1, 1}},
		{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}}[interlace] {
		for y := g[1]; y < height && g[0] < width; y += g[3] {
			size := ((width-g[0]+g[2]-1)/g[2]*form[1]*form[2] + 7) / 8
			_, _ = z.Write(append([]byte{byte(r.IntN(5))}, random(size, sparse)...))
		}
	}
	_ = z.Close()
	for packed.Len() > 0 {
		file = pngTestChunk(file, "IDAT", packed.Next(r.IntN(200)))
	}
	return pngTestChunk(file, "IEND", nil)
}

func pngTestRead(file []byte) (rgb []byte, err error) {
	p, err := newPNGReader(bytes.NewReader(file))
	for err == nil && len(rgb) < 1<<22 {
		var row []byte
		row, err = p.next()
		rgb = append(rgb, row...)
	}
	if err == io.EOF {
		err = nil
	}
	return rgb, err
}

// pngTestAgrees checks our pixels against those of the standard library, laid over white.
func pngTestAgrees(t *testing.T, file, rgb []byte) {
	t.Helper()
	want, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	size := want.Bounds().Size()
	for i := range size.X * size.Y {
		r, g, b, a := want.At(i%size.X, i/size.X).RGBA()
		for c, v := range []uint32{r, g, b} {
			if d := int(v+0xffff-a)/257 - int(rgb[3*i+c]); d < -2 || d > 2 {
				t.Fatalf("header %v: pixel %d is %v, want %v", file[16:29], i, rgb[3*i:3*i+3], want.At(i%size.X, i/size.X))
			}
		}
	}
}

func TestPNGReaderAgreesWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		file := pngTestRandom(r)
		rgb, err := pngTestRead(file)
		if err != nil {
			t.Fatalf("header %v: %v", file[16:29], err)
		}
		pngTestAgrees(t, file, rgb)
	}
}

func TestPNGReaderRefusesDamage(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		file := pngTestRandom(r)
		at := 8 + r.IntN(len(file)-8-12) // anywhere between the signature and IEND
		if _, err := pngTestRead(file[:at]); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("cut at %d of %d: %v", at, len(file), err)
		}
		file[at] ^= 1 << r.IntN(8)
		if _, err := pngTestRead(file); err == nil {
			t.Fatalf("a flipped bit at %d of %d passed", at, len(file))
		}
	}
	for _, size := range [][2]int{{40_000, 40_000}, {1 << 30, 1}, {1, 1 << 30}} {
		if _, err := pngTestRead(pngTestHeader(size[0], size[1], 8, 2, 0)); !errors.Is(err, errPNGTooLarge) {
			t.Errorf("%v: %v", size, err)
		}
	}
}

func FuzzPNGReader(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 20 {
		f.Add(pngTestRandom(r))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if rgb, err := pngTestRead(file); err == nil && len(rgb) < 1<<22 {
			if _, err := png.Decode(bytes.NewReader(file)); err == nil {
				pngTestAgrees(t, file, rgb)
			}
		}
	})
}
