package main

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// tileScene is a picture with flat, noisy and repeating bands, which makes every filter and kind of block appear.
func tileScene(random *rand.Rand, width, height int) *image.RGBA {
	scene := image.NewRGBA(image.Rect(0, 0, width, height))
	band := 0
	for y := range height {
		if random.IntN(40) == 0 {
			band = random.IntN(4)
		}
		for x := range width {
			shade := []int{200, random.IntN(256), x * 7, x + y}[band]
			scene.SetRGBA(x, y, color.RGBA{byte(shade), byte(shade >> 1), byte(shade * band), 255})
		}
	}
	return scene
}

func tileOf(t testing.TB, scene *image.RGBA, top, bottom int, level png.CompressionLevel) []byte {
	var file bytes.Buffer
	part := scene.SubImage(image.Rect(0, top, scene.Rect.Dx(), bottom))
	if err := (&png.Encoder{CompressionLevel: level}).Encode(&file, part); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func joinTiles(format string, height int, tiles ...pictureTile) ([]byte, error) {
	var file bytes.Buffer
	writer, err := newTileWriter(&file, format, height, 0.9)
	if err != nil {
		return nil, err
	}
	for _, tile := range tiles {
		err = errors.Join(err, writer.add(tile.data, tile.top))
	}
	err = errors.Join(writer.close(), err)
	return file.Bytes(), err
}

func TestTilesJoinIntoTheSamePixels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		scene := tileScene(random, 1+random.IntN(300), 1+random.IntN(1500))
		height := max(1, scene.Rect.Dy()-random.IntN(3))
		var tiles []pictureTile
		for y := 0; y < height; {
			top, bottom := y, min(y+1+random.IntN(700), scene.Rect.Dy())
			if random.IntN(5) == 0 {
				top = max(0, y-random.IntN(9))
			}
			tiles, y = append(tiles, pictureTile{tileOf(t, scene, top, bottom, png.CompressionLevel(-random.IntN(3))),
				top}), bottom
		}
		file, err := joinTiles("png", height, tiles...)
		if err != nil {
			t.Fatal(round, err)
		}
		got, err := png.Decode(bytes.NewReader(file))
		if err != nil || !bytes.Equal(got.(*image.RGBA).Pix, scene.Pix[:height*scene.Stride]) {
			t.Fatalf("round %d: the pixels differ (%v)", round, err)
		}
	}
}

func TestPNGOfManyStripsHasTheSamePixels(t *testing.T) {
	const width = 500
	height := (pngStripsAtOnce + 2) * pngStripBytes / (3 * width)
	scene := tileScene(rand.New(rand.NewPCG(3, 4)), width, height)
	// Tiles that overlap are decoded and written a row at a time, and the others are spliced between those.
	var tiles []pictureTile
	for _, rows := range [][2]int{{0, 20}, {10, height - 60}, {height - 60, height - 30}, {height - 40, height}} {
		tiles = append(tiles, pictureTile{tileOf(t, scene, rows[0], rows[1], png.BestSpeed), rows[0]})
	}
	file, err := joinTiles("png", height, tiles...)
	if err != nil {
		t.Fatal(err)
	}
	got, err := png.Decode(bytes.NewReader(file))
	if err != nil || !bytes.Equal(got.(*image.RGBA).Pix, scene.Pix) {
		t.Fatalf("the pixels differ (%v)", err)
	}
}

func TestTilesAreSplicedNotCompressedAgain(t *testing.T) {
	scene := tileScene(rand.New(rand.NewPCG(3, 4)), 400, 1200)
	var ours bytes.Buffer // our own rows use the filter Up, as Chromium's do
	writer := newPNGWriter(&ours, 400, 2400)
	tile := tileOf(t, scene, 0, 1200, png.BestSpeed)
	if first, second := writer.splice(tile), writer.splice(tile); !first || !second || writer.close() != nil {
		t.Fatal("an ordinary tile was not spliced")
	}
	if newPNGWriter(&ours, 399, 1200).splice(tile) || writer.splice(tile[:len(tile)/2]) {
		t.Error("a tile of another width, or half a tile, was spliced")
	}
}

func TestTilesAsJPEGEqualOneEncoding(t *testing.T) {
	scene := tileScene(rand.New(rand.NewPCG(5, 6)), 203, 1301)
	file, err := joinTiles("jpeg", 1301, pictureTile{tileOf(t, scene, 0, 500, 0), 0},
		pictureTile{tileOf(t, scene, 500, 1301, 0), 500})
	var whole bytes.Buffer
	if err := errors.Join(err, jpeg.Encode(&whole, scene, &jpeg.Options{Quality: 90})); err != nil {
		t.Fatal(err)
	}
	want, _ := jpeg.Decode(&whole)
	got, err := jpeg.Decode(bytes.NewReader(file))
	if err != nil || got.Bounds() != want.Bounds() || !bytes.Equal(pdfSamples(got), pdfSamples(want)) {
		t.Fatalf("the strips differ from one encoding (%v)", err)
	}
}

func TestTilesFillRoundingGapsAndRefuseHoles(t *testing.T) {
	scene := tileScene(rand.New(rand.NewPCG(7, 8)), 20, 100)
	first := pictureTile{tileOf(t, scene, 0, 50, 0), 0}
	file, err := joinTiles("png", 100, first, pictureTile{tileOf(t, scene, 51, 99, 0), 51})
	if err != nil {
		t.Fatal(err)
	}
	got, err := png.Decode(bytes.NewReader(file))
	for y, from := range map[int]int{49: 49, 50: 51, 51: 51, 52: 52, 98: 98, 99: 98} {
		if err != nil || got.At(9, y) != scene.At(9, from) {
			t.Fatalf("row %d is not row %d (%v)", y, from, err)
		}
	}
	for want, tiles := range map[string][]pictureTile{
		"ends before": {first},
		"leaves out":  {first, {tileOf(t, scene, 60, 100, 0), 60}},
		"not a PNG":   {first, {[]byte("<html>"), 50}},
	} {
		if _, err := joinTiles("png", 100, tiles...); !isKind(err, errCapture) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := joinTiles("jpeg", 65501); !isKind(err, errTooLarge) || !strings.Contains(asFailure(err).Hint, "png") {
		t.Errorf("a JPEG that is too tall: %v", err)
	}
}

// Whatever the standard library decodes comes out of a splice with the same pixels.
func FuzzSplice(f *testing.F) {
	scene := tileScene(rand.New(rand.NewPCG(9, 1)), 30, 400)
	for level := range 3 {
		f.Add(tileOf(f, scene, 0, 400, png.CompressionLevel(-level)))
	}
	f.Fuzz(func(t *testing.T, tile []byte) {
		deflateSkim(tile)
		size, err := png.DecodeConfig(bytes.NewReader(tile))
		if err != nil || size.Width*size.Height > 1e6 {
			return
		}
		file, joinErr := joinTiles("png", size.Height, pictureTile{tile, 0})
		if want, err := png.Decode(bytes.NewReader(tile)); err == nil && joinErr == nil &&
			size.ColorModel == color.RGBAModel {
			if got, err := png.Decode(bytes.NewReader(file)); err != nil || !bytes.Equal(pdfSamples(got), pdfSamples(want)) {
				t.Fatalf("the pixels differ (%v)", err)
			}
		}
	})
}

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
		if _, err := pngTestRead(file[:at]); err == nil || !strings.Contains(err.Error(), "PNG") {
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

func TestPNGReaderBoundsWhatItDecodesWhole(t *testing.T) {
	for depth, want := range map[byte]error{8: nil, 16: errPNGTooLarge} {
		file := pngTestChunk(pngTestHeader(2000, 20_000, depth, pngColourRGB, 0), "IDAT", nil)
		if _, err := newPNGReader(bytes.NewReader(file)); !errors.Is(err, want) {
			t.Errorf("%d bits: %v", depth, err)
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
