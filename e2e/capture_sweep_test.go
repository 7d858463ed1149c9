// What a sweep and a pause must not do to a person's tab, and what the check says of pages that cannot be had whole.

package e2e

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"
)

// loadedTab opens a marked page as a person's tab.
func loadedTab(r *rig, name string) (int, *inspector) {
	tab, page := r.personsTab(site + "/capture/" + name)
	page.until(`document.readyState === "complete" && Boolean(window.marker)`)
	return tab, page
}

func wantReasons(t *testing.T, scanned result, reasons ...string) {
	t.Helper()
	if got, _ := scanned.get("truncated.reasons").([]any); fmt.Sprint(got) != fmt.Sprint(reasons) {
		t.Errorf("want truncated for %v: %.600s", reasons, scanned)
	}
}

func TestScanKeepsWhatWasTyped(t *testing.T) {
	overRoutes(t, "extension", func(t *testing.T, r *rig) {
		tab, page := loadedTab(r, "editing.html")
		// A field outside the list is in no danger, and holds nothing up.
		page.eval(`search.value = "a query"`)
		whole := r.call("scan_page", args{"tabId": tab, "markdown": "only"})
		wantReasons(t, whole)
		wantAll(t, readFile(t, whole.str("path")), "M0100", "M0250")

		page.eval(`pane.scrollTop = 1500, pane.onscroll(), note53.focus(), window.edited = note53`)
		page.call("Input.insertText", args{"text": "half a thought"})
		for _, format := range []string{"pdf", "png"} {
			scanned := r.call("scan_page", args{"tabId": tab, "format": format})
			wantReasons(t, scanned, "typed")
			if format == "pdf" {
				wantAll(t, pdfText(t, scanned.str("path")), "half a thought", "M0053", "M0250")
			}
			const state = `[edited.isConnected, edited.value, document.activeElement.id, pane.scrollTop].join()`
			if got := page.eval(state); got != "true,half a thought,note53,1500" {
				t.Errorf("after a %s the row is %v", format, got)
			}
		}
	})
}

// No scroll position says where a pane that follows the wheel is, or a chat that has loaded more above.
func TestSweepBringsEveryPaneBack(t *testing.T) {
	const inView = `[...document.querySelectorAll(".pane, .chat")].map((pane) => {
		const { x, y } = pane.getBoundingClientRect();
		const row = document.elementFromPoint(x + 30, y + 110);
		return row.textContent + Math.round(row.getBoundingClientRect().top);
	}).join()`
	r := onRoute(t, "cdp")
	for name, use := range map[string]string{"wheel.html": "0", "screens.html": "0", "chats.html": "sliding.scrollTop = growing.scrollTop = 333"} {
		tab, page := loadedTab(r, name)
		page.eval(use)
		before := page.eval(inView)
		scanned := r.call("scan_page", args{"tabId": tab, "markdown": "beside"})
		wantReasons(t, scanned)
		wantMarkers(t, name, markersIn(pdfText(t, scanned.str("path"))), 1, markedPages[name])
		if after := page.eval(inView); after != before {
			t.Errorf("%s showed %v and shows %v", name, before, after)
		}
	}
}

func TestSweepOfAnEditorThatColoursLateAndFloatsAHeading(t *testing.T) {
	r := onRoute(t, "cdp")
	tab, page := r.personsTab(site + "/capture/code-pane.html")
	page.until(`window.longestStep === 0`)
	scanned := r.call("scan_page", args{"tabId": tab, "markdown": "only"})
	wantReasons(t, scanned)
	text := readFile(t, scanned.str("path"))
	if lines, headings := strings.Count(text, "Line"), strings.Count(text, "Section"); lines != 300 || headings != 0 {
		t.Errorf("the Markdown has %d lines of 300, and %d floating headings among them", lines, headings)
	}
	if step := page.eval("longestStep").(float64); step < 200 {
		t.Errorf("a pane of 400 px was gone through by steps of %v px", step)
	}
}

func TestPageIsHeldStillAndGoesOn(t *testing.T) {
	overRoutes(t, "extension", func(t *testing.T, r *rig) {
		tab, page := loadedTab(r, "restless.html")
		first := r.call("scan_page", args{"tabId": tab, "outputPath": "first.png"})
		wantSquares(t, "the picture", loadPNG(t, first.str("path")), 60)
		second := r.call("scan_page", args{"tabId": tab, "outputPath": "second.png"})
		if _, code := r.cli("diff", first.str("path"), second.str("path")); code != 0 {
			t.Error("the page differs from itself")
		}
		wantMarkers(t, "the PDF", markersIn(pdfText(t, r.call("scan_page", args{"tabId": tab}).str("path"))), 1, 60)
		if heard := page.eval(`heard.length`); heard != 0.0 {
			t.Errorf("the page heard of %v prints", heard)
		}
		page.until(fmt.Sprintf("ticks > %v", page.eval("ticks")))
		page.until(`document.getAnimations().every((each) => each.playState === "running" && each.playbackRate === 1)`)
	})
}

func TestOpenMenusStayWithTheirButtons(t *testing.T) {
	r := onRoute(t, "cdp")
	tab, page := r.personsTab(serveHTML(t, `<script src="`+site+`/capture/markers.js"></script><div style="height: 2500px"></div>
		<button popovertarget="anchored" style="anchor-name: --a" data-markers="1"></button>
		<button id="opener" style="margin-left: 400px" data-markers="3"></button>
		<div popover="manual" id="anchored" style="position-anchor: --a; position-area: bottom; margin: 0" data-markers="2"></div>
		<div role="menu" id="placed" style="position: fixed; left: 480px" data-markers="4"></div><div style="height: 1500px"></div>`))
	page.until(`document.readyState === "complete" && Boolean(window.marker)`)
	page.call("Page.bringToFront", nil)
	page.eval(`scrollTo(0, 2200), new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))`)
	page.eval(`anchored.showPopover(), placed.style.top = document.getElementById("opener").getBoundingClientRect().bottom + "px"`)
	picture := loadPNG(t, r.call("scan_page", args{"tabId": tab, "format": "png"}).str("path"))
	printed := renderPDF(t, r.call("scan_page", args{"tabId": tab, "pageSize": "auto"}).str("path"), picture.Bounds().Dx())
	for name, each := range map[string]image.Image{"the picture": picture, "the PDF": printed} {
		squares := wantSquares(t, name, each, 4)
		for _, button := range []int{1, 3} {
			if below := slices.Concat(squares[button+1], []image.Point{{}})[0].Y - squares[button][0].Y; below < 10 || below > 50 {
				t.Errorf("in %s a menu is %d px below its button", name, below)
			}
		}
	}
}

// Each page loses something in a way that the sweep cannot mend, or only looks as if it did.
func TestCheckNamesWhatIsMissingAndNothingElse(t *testing.T) {
	const lines = `const lines = (from, count) => Array.from({length: count}, (_, i) => "<div style='height: 30px'>Line" + (from + i) + "</div>").join("");`
	const pane = `<div id="pane" style="height: 300px; overflow: auto"><div id="list" style="height: 3000px"></div></div>`
	pages := []struct{ reason, html string }{
		{"rows", `<table aria-rowcount="500"><tr aria-rowindex="1"><td>Only<tr aria-rowindex="2"><td>these</table>`},
		{"rows", `<ul><li aria-setsize="90" aria-posinset="1">One<li aria-setsize="90" aria-posinset="2">Two</ul>`},
		{"columns", `<table aria-colcount="30"><tr><td aria-colindex="1">One<td aria-colindex="2">Two</table>`},
		// A pane that takes only a person's wheel, and a scroller that moves a drawing.
		{"clipped", `<div style="height: 300px; overflow: hidden"><div id="list" style="height: 9000px"></div></div>
			<script>list.innerHTML = lines(0, 12)</script>`},
		{"clipped", pane + `<script>list.innerHTML = "<canvas height=300 style='position: sticky; top: 0'></canvas>"</script>`},
		// A list that stops drawing halfway.
		{"rows", pane + `<script>(pane.onscroll = () => {
			const first = Math.min(30, Math.floor(pane.scrollTop / 30));
			list.innerHTML = "<div style='height: " + first * 30 + "px'></div>" + lines(first, 11) })()</script>`},
		// Text that is there only while it is on screen, in a way that is no row's and no entrance's.
		{"text", `<div style="height: 2000px"></div><div id="shy" style="height: 90px"></div><div style="height: 2000px"></div><style id="rule"></style>
			<script>shy.innerHTML = lines(0, 3); new IntersectionObserver(([{ isIntersecting }]) => {
				rule.textContent = isIntersecting ? "" : "#shy > * { visibility: hidden }"; shy.title = isIntersecting }).observe(shy)</script>`},
		{"frame", `<h1>Invoice</h1><iframe id="held"></iframe><script>
			held.src = URL.createObjectURL(new Blob(["%PDF-1.4"], { type: "application/pdf" }))</script>`},
		// Whole: live figures, a teaser, tabs, a carousel that turns by itself, and a pane with empty room.
		{"", `<div id="figures"></div><div style="height: 3000px"></div><script>
			let n = 0; setInterval(() => [...figures.children].forEach((row) => (row.textContent = "Price " + n++)), 150);
			figures.innerHTML = lines(0, 12)</script>`},
		{"", `<div id="teaser" style="max-height: 300px; overflow: hidden"></div><button>More</button><script>teaser.innerHTML = lines(0, 60)</script>`},
		{"", `<div role="tablist"><button role="tab">A</button><button role="tab">B</button></div>
			<section role="tabpanel"><h1>First</h1></section><section role="tabpanel" hidden><h1>Second</h1></section>`},
		{"", `<div style="overflow: hidden"><div id="track" style="display: flex"></div></div><div style="height: 3000px"></div><script>
			track.innerHTML = [0, 5, 10].map((n) => "<div class='slide' style='flex: none; width: 100%'>" + lines(n, 5) + "</div>").join("");
			let at = 0; setInterval(() => (track.style.translate = (++at % 3) * -100 + "%"), 200)</script>`},
		{"", pane + `<script>list.innerHTML = lines(0, 2)</script>`},
	}
	var urls []string
	for _, page := range pages {
		urls = append(urls, serveHTML(t, "<!doctype html><script>"+lines+"</script>"+page.html))
	}
	for i, scanned := range onRoute(t, "own").call("scan_page", args{"urls": urls}).list("results") {
		t.Run(fmt.Sprint(i, pages[i].reason), func(t *testing.T) {
			wantReasons(t, scanned, strings.Fields(pages[i].reason)...)
			message := scanned.str("truncated.message")
			if wantNone(t, message, "Line"); pages[i].reason != "" && pages[i].reason != "frame" {
				wantAll(t, message, "px from the top")
			}
			if scanned["ok"] != true || scanned.num("height") > 5000 {
				t.Errorf("%.600s", scanned)
			}
		})
	}
}
