// screenshot: its pixels are those of a click, its labels sit on their controls, and it can come back inline.

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"strings"
	"testing"

	"golang.org/x/net/websocket"
)

// boxOfColor gives the box around the pixels that pass a test.
func boxOfColor(picture image.Image, is func(color.RGBA) bool) (box image.Rectangle) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if is(color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)) {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

func TestScreenshotPixelsAreThoseOfAClick(t *testing.T) {
	const page = `<button style="position:absolute;left:300px;top:200px;width:16px;height:16px;border:0;background:#0f0"
		onclick="window.hits = (window.hits ?? 0) + 1"></button>`
	r := onRoute(t, "extension")
	tab := r.call("navigate", args{"url": onHost(serveHTML(t, page), "zoomed.test")}).num("tabId")
	clickWhatIsSeen := func(hits string) {
		t.Helper()
		picture := decodePNGFile(t, r.call("screenshot", nil).str("path"))
		box := boxOfColor(picture, func(c color.RGBA) bool { return c.G > 200 && c.R < 100 })
		r.click(fmt.Sprintf("%d,%d", (box.Min.X+box.Max.X)/2, (box.Min.Y+box.Max.Y)/2))
		r.wantValue("window.hits", hits)
	}
	for i, zoom := range []float64{1.5, 0.67} {
		r.worker().eval(fmt.Sprintf("chrome.tabs.setZoom(%d, %g)", tab, zoom))
		eventually(t, "the page is zoomed", func() bool {
			return strings.Contains(r.text("evaluate", args{"expression": fmt.Sprintf("Math.abs(devicePixelRatio - %g) < 0.01", zoom)}), "true")
		})
		clickWhatIsSeen(fmt.Sprint(i + 1))
		if size := decodePNGFile(t, r.call("screenshot", args{"selector": "button"}).str("path")).Bounds().Size(); size != image.Pt(16, 16) {
			t.Errorf("at a zoom of %g the button is %v", zoom, size)
		}
	}
	r.worker().eval(fmt.Sprintf("chrome.tabs.setZoom(%d, 0)", tab))
	r.call("emulate", args{"device": "phone"})
	clickWhatIsSeen("3")
}

// inlineShot gives a screenshot's result and the image that came with it.
func inlineShot(t *testing.T, r *rig, a args) (result, image.Image) {
	t.Helper()
	a["inline"] = true
	content := r.mcp().start("screenshot", a).message().list("result.content")
	if len(content) != 2 || content[1]["type"] != "image" {
		t.Fatalf("the reply is %.500s", fmt.Sprint(content))
	}
	data, err := base64.StdEncoding.DecodeString(content[1].str("data"))
	must(t, err)
	picture, format, err := image.Decode(bytes.NewReader(data))
	must(t, err)
	if content[1]["mimeType"] != "image/"+format || len(content[1].str("data")) > 1e6 {
		t.Errorf("a %s of %d bytes is called %v", format, len(data), content[1]["mimeType"])
	}
	return parse(content[0].str("text")), picture
}

func TestScreenshotLabelsAndInline(t *testing.T) {
	const style = `<style>body { margin: 0 } button, iframe, div { position: absolute; border: 0; background: #eee; width: 100px; height: 30px }</style>`
	frame := otherOrigin(serveHTML(t, style+`<button style="left:20px;top:40px" aria-label="Inner"></button>`))
	address := serveHTML(t, style+`<button style="left:50px;top:50px" aria-label="Seen"></button>
		<button style="left:50px;top:150px" aria-label="Covered"></button><div style="left:40px;top:140px;width:120px;height:50px"></div>
		<iframe src="`+frame+`" style="left:300px;top:100px;width:200px;height:100px"></iframe>
		<button style="left:50px;top:2400px" aria-label="Far"></button>`)
	isMark := func(c color.RGBA) bool { return max(c.R, c.G, c.B)-min(c.R, c.G, c.B) > 100 }
	eachCarrier(t, func(t *testing.T, r *rig) {
		r.call("navigate", args{"url": address})
		r.call("resize", args{"width": 800, "height": 600})
		res, inline := inlineShot(t, r, args{"labels": true})
		file := decodePNGFile(t, res.str("path"))
		// From the tag above the first button to the far corner of the one in the frame.
		if want := image.Rect(50, 32, 420, 170); res.num("labels") != 2 || res["scale"] != nil ||
			boxOfColor(file, isMark) != want || boxOfColor(inline, isMark) != want {
			t.Errorf("%v: the marks cover %v in the file and %v inline", res, boxOfColor(file, isMark), boxOfColor(inline, isMark))
		}
		if left := boxOfColor(decodePNGFile(t, r.call("screenshot", nil).str("path")), isMark); !left.Empty() {
			t.Errorf("a mark stayed at %v", left)
		}

		res, inline = inlineShot(t, r, args{"labels": true, "full_page": true})
		file = decodePNGFile(t, res.str("path"))
		scale, _ := res["scale"].(float64)
		if boxOfColor(file, isMark).Max.Y != 2430 || inline.Bounds().Dy() > 1568 || inline.Bounds().Dy() != int(2430*scale) {
			t.Errorf("%v: the marks end at %v, and the image is %v", res, boxOfColor(file, isMark).Max, inline.Bounds())
		}
	})
}

func TestScreenshotOfNoiseStillFitsInline(t *testing.T) {
	r := onRoute(t, "cdp")
	r.call("navigate", args{"url": serveHTML(t, `<canvas id=c width=1400 height=900></canvas><script>
		const dots = new ImageData(1400, 900); dots.data.forEach((_, i) => { dots.data[i] = i % 4 === 3 ? 255 : Math.random() * 256 });
		c.getContext("2d").putImageData(dots, 0, 0)</script>`)})
	inlineShot(t, r, args{})
}

// Chrome may leave a background tab's screenshot unanswered until a screencast starts. It cannot be made to, so a relay
// before a real one holds each screenshot back for that long.
func TestStalledScreenshotIsFreed(t *testing.T) {
	profile, stop := startChromium(t, nil, "--headless")
	t.Cleanup(stop)
	socket := browserSocket(t, profile, "ws")
	chrome, err := websocket.Dial(socket.String(), "", inspectorOrigin)
	must(t, err)
	relay := serve(t, websocket.Server{Handler: func(product *websocket.Conn) {
		go func() {
			var answer string
			for websocket.Message.Receive(chrome, &answer) == nil {
				_ = websocket.Message.Send(product, answer)
			}
		}()
		var request, held string
		for websocket.Message.Receive(product, &request) == nil {
			if strings.Contains(request, `"Page.captureScreenshot"`) {
				held = request
				continue
			}
			_ = websocket.Message.Send(chrome, request)
			if held != "" && strings.Contains(request, `"Page.startScreencast"`) {
				_ = websocket.Message.Send(chrome, held)
				held = ""
			}
		}
	}}.ServeHTTP)
	page := serveHTML(t, `<body style="margin: 0; height: 3000px"><h1>Tall</h1>`)
	scanned := newRig(t).run("scan", page, "--format", "png", "--cdp", "ws"+strings.TrimPrefix(relay, "http")+socket.Path)
	if height := loadPNG(t, scanned.str("path")).Bounds().Dy(); height < 3000 {
		t.Errorf("the picture is %d px tall", height)
	}
}
