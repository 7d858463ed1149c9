package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// checkNativeRoundTrip checks that a line arrives whole, in frames that Chrome takes.
func checkNativeRoundTrip(t *testing.T, line string) {
	var frames bytes.Buffer
	port := nativePort{iotest.HalfReader(&frames), &frames}
	if err := port.writeLine([]byte(line)); err != nil {
		t.Fatal(err)
	}
	var got []byte
	for frames.Len() > 0 {
		size := binary.NativeEndian.Uint32(frames.Bytes())
		piece, err := port.readPiece()
		if got = append(got, piece...); err != nil || size > 1<<20 {
			t.Fatalf("a frame of %d bytes: %v", size, err)
		}
	}
	if utf8.ValidString(line) && string(got) != line+"\n" {
		t.Fatalf("%d bytes arrived changed, as %d", len(line)+1, len(got))
	}
}

func TestNativeFramesCarryAnyLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	characters := []string{"a", "é", "€", "😀", "\x01", `"`, `\`, "<", "\u2028"}
	for _, character := range characters {
		for shift := range 4 { // so that each byte of it comes to the end of a piece
			checkNativeRoundTrip(t, strings.Repeat(" ", shift)+strings.Repeat(character, 2*nativePieceSize/len(character)))
		}
	}
	for range 20 {
		var line strings.Builder
		for range random.IntN(nativePieceSize) {
			line.WriteString(characters[random.IntN(len(characters))])
		}
		checkNativeRoundTrip(t, line.String())
	}
}

func nativeFrame(size uint32, content string) []byte {
	return append(binary.NativeEndian.AppendUint32(nil, size), content...)
}

func TestBadNativeFramesAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		frame []byte
		want  error // nil for any
	}{
		"oversized":     {nativeFrame(nativeFrameLimit+1, ""), errMessageTooLong},
		"cut short":     {nativeFrame(9, `"abc"`), io.ErrUnexpectedEOF},
		"half a length": {[]byte{1, 0}, io.ErrUnexpectedEOF},
		"empty":         {nativeFrame(0, ""), nil},
		"no string":     {nativeFrame(2, "{}"), nil},
	} {
		if _, err := (nativePort{in: bytes.NewReader(test.frame)}).readPiece(); err == nil || test.want != nil && !errors.Is(err, test.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzNativeFrames(f *testing.F) {
	f.Add(nativeFrame(9, `"é\n\"!"`))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkNativeRoundTrip(t, string(data))
		if piece, err := (nativePort{in: bytes.NewReader(data)}).readPiece(); err == nil && !utf8.Valid(piece) {
			t.Errorf("%q gave %q", data, piece)
		}
	})
}
