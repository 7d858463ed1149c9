// scan_page and the scan and verify commands: their arguments, batches, bad pages, and leaving no trace.

package e2e

import (
	"fmt"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func privatePage() string { return site + "/capture/private.html" }

func filesIn(t *testing.T, dir string) (names []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	}))
	return names
}

func TestScanRealPages(t *testing.T) {
	r := onRoute(t, "own")
	res := r.run("scan", site+"/doc/python3.11/html/library/functions.html", "--markdown", "beside")
	for _, text := range []string{pdfText(t, res.str("path")), readFile(t, res.str("markdownPath"))} {
		wantAll(t, text, "The Python interpreter has a number of functions", "Note that the parser only accepts")
	}
	if res["mode"] != "vector" || res["selectableText"] != true || res.str("page.language") != "en" || res["truncated"] != nil {
		t.Errorf("%.600s", res)
	}
	wantAll(t, output(t, "pdfinfo", res.str("path")), "(A4)", "Built-in Functions")
	wantAll(t, output(t, "pdfinfo", "-url", res.str("path")), site+"/doc/python3.11/html/library/stdtypes.html")
}

func TestScanRedacts(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		res := r.call("scan_page", args{"url": privatePage(), "redact": []string{".private"}, "markdown": "beside",
			"integrity": true, "pageSize": "auto"})
		path := res.str("path")
		texts := []string{pdfText(t, path), readFile(t, res.str("markdownPath"))}
		for _, text := range texts {
			wantAll(t, text, "Account of", "today", "Balance", "Shadowed", "Framed")
		}
		objects := output(t, "qpdf", "--json", path)
		for _, text := range append(texts, objects, res.String(), readFile(t, path+".integrity.json")) {
			wantNone(t, strings.ToLower(text), "secret", "m0001")
		}
		look := renderPDF(t, path, res.num("width"))
		if red, _, _, _ := look.At(300, 40).RGBA(); red != 0 || len(squaresIn(look)) != 20 {
			t.Error("the name or a picture is not blacked out")
		}
		before := filesIn(t, r.dir)
		r.fails("NO_ELEMENT", "scan_page", args{"url": privatePage(), "redact": []string{".private", ".absent"}})
		if after := filesIn(t, r.dir); !slices.Equal(before, after) {
			t.Errorf("files were written: %v", after)
		}
	})
}

func TestScanArguments(t *testing.T) {
	r := onRoute(t, "own")
	one := r.call("scan_page", args{"url": privatePage(), "selector": "article", "markdown": "inline", "pageSize": "auto"})
	for _, text := range []string{pdfText(t, one.str("path")), one.str("markdown")} {
		wantMarkers(t, "the element", markersIn(text), 11, 30)
		wantNone(t, text, "Balance", "Last words")
	}
	shot := r.call("scan_page", args{"url": privatePage(), "selector": "article", "outputPath": "element.png"})
	if picture := loadPNG(t, shot.str("path")); picture.Bounds().Dx() != 400 || len(squaresIn(picture)) != 20 {
		t.Errorf("%v for %s", picture.Bounds(), shot)
	}

	dark := r.call("scan_page", args{"url": privatePage(), "colorScheme": "dark", "captureWidth": "a4"})
	wantAll(t, pdfText(t, dark.str("path")), "Narrow layout")
	if red, _, _, _ := renderPDF(t, dark.str("path"), 200).At(180, 150).RGBA(); red != 0 || dark.num("width") != 697 {
		t.Errorf("not dark, or not as wide as the sheet: %s", dark)
	}

	var sizes []int
	for _, quality := range []string{"0.1", "1"} {
		data := readFile(t, r.run("scan", privatePage(), "--out", "page.JPG", "--quality", quality).str("path"))
		_, err := jpeg.Decode(strings.NewReader(data))
		must(t, err)
		sizes = append(sizes, len(data))
	}
	if sizes[0] >= sizes[1] {
		t.Errorf("JPEGs of %v bytes", sizes)
	}

	text := r.run("scan", privatePage(), "--out", "notes/page.md")
	wantAll(t, readFile(t, filepath.Join(r.dir, "notes/page.md")), "---\ntitle: ", "Last words")
	if text.str("path") != text.str("markdownPath") || len(filesIn(t, filepath.Join(r.dir, "notes"))) != 1 {
		t.Error(text)
	}

	video := serveHTML(t, `<video poster="`+site+`/capture/six.svg" width="20" height="20"></video>`)
	for handling, squares := range map[string]int{"frame": 1, "blank": 0} {
		res := r.call("scan_page", args{"url": video, "videoHandling": handling, "format": "png"})
		if got := squaresIn(loadPNG(t, res.str("path"))); len(got) != squares {
			t.Errorf("%s shows %v", handling, got)
		}
	}

	r.fails("NO_ELEMENT", "scan_page", args{"url": privatePage(), "selector": "#absent"})
	for _, bad := range []args{{"selector": "p["}, {"redact": []string{"p["}}, {"tabId": 1}, {"captureWidth": "wide"},
		{"outputPath": "a.webp"}, {"outputPath": "a.png", "format": "pdf"}, {"outputPath": "a.md", "markdown": "beside"},
		{"fileName": "../{name}"}, {"fileName": "{title}"}, {"outputPath": "a.pdf", "fileName": "b"}} {
		bad["url"] = privatePage()
		r.fails("BAD_ARGUMENT", "scan_page", bad)
	}
	r.fails("NOT_ALLOWED", "scan_page", args{"url": "file://" + filepath.Join(r.dir, "notes/page.md")})
}

func TestScanBatch(t *testing.T) {
	eachRoute(t, func(t *testing.T, r *rig) {
		server := serve(t, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			switch request.URL.Path {
			case "/download":
				w.Header().Set("Content-Disposition", "attachment")
			case "/gone":
				w.WriteHeader(http.StatusGone)
			case "/onward":
				_, _ = fmt.Fprint(w, `<meta http-equiv="refresh" content="0; url=/landed">`)
				return
			}
			_, _ = fmt.Fprintf(w, `<title>../CON: a/b?</title>Page %s`, request.URL.Path)
		})
		tabs := r.tabAddresses()
		list := strings.Join([]string{"\ufeffURL", server + "/one", "", "# a note", `"` + server + `/download"`, server + "/gone ",
			"http://", server + "/onward"}, "\r\n")
		must(t, os.WriteFile(filepath.Join(r.dir, "list.csv"), []byte(list), 0o600))
		res, code := r.cli("scan", "--urls", "list.csv", "--out", "all", "--name", "{host}/{n}-{name}")
		results := res.list("results")
		if code != 1 || res.num("written") != 3 || res.num("failed") != 2 || results[1].str("error.code") != "IS_DOWNLOAD" ||
			results[2].num("httpStatus") != 410 || results[3].str("error.code") != "BAD_ARGUMENT" {
			t.Fatalf("exit %d: %s", code, res)
		}
		wantAll(t, pdfText(t, results[4].str("path")), "Page /landed")
		want := []string{"127.0.0.1/1-CON-a-b.pdf", "127.0.0.1/3-CON-a-b.pdf", "127.0.0.1/5-CON-a-b.pdf"}
		if got := filesIn(t, filepath.Join(r.dir, "all")); !slices.Equal(got, want) {
			t.Errorf("wrote %v", got)
		}
		if got := r.tabAddresses(); !slices.Equal(got, tabs) {
			t.Errorf("tabs were %v and are %v", tabs, got)
		}
	})
}

// A batch goes from page to page in one tab, and no page may be the worse for the one before.
func TestScanBatchLoadsEachPageAfresh(t *testing.T) {
	server := serveHTML(t, `<body><script>
		document.write("Page " + location.pathname + location.hash + " finds " + sessionStorage.length + window.name + ".");
		if (location.pathname === "/stores") sessionStorage.seen = 1;
		if (location.pathname === "/names") window.name = "named";
		if (location.pathname === "/clings") onbeforeunload = () => "Stay";
		if (history.length > 2) document.write(" Not the first.")</script>`)
	var urls []string
	for _, path := range []string{"/stores", "/names", "/clings", "/plain", "/plain#part"} {
		urls = append(urls, slices.Repeat([]string{server + path}, 4)...)
	}
	overRoutes(t, "cdp", func(t *testing.T, r *rig) {
		res := r.call("scan_page", args{"urls": urls, "markdown": "only"})
		all := ""
		for i, page := range res.list("results") {
			text := readFile(t, page.str("path"))
			wantAll(t, text, "Page "+strings.TrimPrefix(urls[i], server)+" finds 0.")
			all += text
		}
		wantAll(t, all, "Not the first.")
	})
}

func TestScanOfAPageThatLoopsForEver(t *testing.T) {
	r := newRig(t)
	stuck := serveHTML(t, `<body onload="setTimeout(() => { for (;;); })">Stuck`)
	if res, code := r.cli("scan", stuck, "--timeout", "2"); code != 1 || res["error"] != "TIMEOUT" || filesIn(t, r.dir) != nil {
		t.Errorf("exit %d: %s", code, res)
	}
	wantAll(t, pdfText(t, r.run("scan", privatePage()).str("path")), "Last words")
	wantNone(t, fmt.Sprint(r.tabAddresses()), stuck)
}

func TestScanOfAPageThatNeverFinishesLoading(t *testing.T) {
	r := newRig(t)
	server := serve(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprint(w, strings.Repeat("<p>The first part</p>", 100))
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	call := r.mcp().start("scan_page", args{"url": server})
	t.Parallel() // other tests run during its 30 s
	text, _ := call.wait()
	wantAll(t, text, `"reasons":["loading"]`)
	wantAll(t, pdfText(t, parse(text).str("path")), "The first part")
}

func TestScanSurvivesBadPagesAndDisks(t *testing.T) {
	r := onRoute(t, "own")
	tabs := r.tabAddresses()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	must(t, os.WriteFile(filepath.Join(r.dir, "file"), nil, 0o600))
	fails := func(name, words string, arguments ...string) {
		t.Helper()
		res, code := r.cli(append([]string{"scan"}, arguments...)...)
		if code != 1 || res["error"] != name || res.str("hint") == "" || !strings.Contains(res.str("message"), words) {
			t.Errorf("%v: exit %d: %s", arguments, code, res)
		}
	}
	fails("NAVIGATION_FAILED", "does not resolve", "http://nowhere.invalid/")
	fails("NAVIGATION_FAILED", "certificate", untrusted.URL)
	fails("IS_DOWNLOAD", "PDF file", serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "%PDF-1.4") }))
	fails("WRITE_FAILED", "not a directory", privatePage(), "--out", "file/page.pdf")

	crashing := r.command("scan", site+"/capture/feed.html?endless", "--json")
	var said strings.Builder
	crashing.Stdout = &said
	must(t, crashing.Start())
	page := r.inspect("?endless")
	page.until("scrollY > 0")
	page.send("Page.crash", nil)
	_ = crashing.Wait()
	wantAll(t, said.String(), "TAB_CRASHED", `"hint"`)

	// A limit on the size of the daemon's files stops a write halfway, as a full disk does.
	daemon := fmt.Sprint(r.run("status").num("daemon.pid"))
	output(t, "prlimit", "--pid", daemon, "--fsize=2000:")
	for _, format := range []string{"pdf", "png", "jpeg"} {
		fails("WRITE_FAILED", "Cannot write", privatePage(), "--format", format)
	}
	output(t, "prlimit", "--pid", daemon, "--fsize=unlimited:")

	if files, now := filesIn(t, r.dir), r.tabAddresses(); len(files) != 1 || !slices.Equal(now, tabs) {
		t.Errorf("left the files %v and the tabs %v", files, now)
	}
	wantAll(t, pdfText(t, r.run("scan", privatePage()).str("path")), "Last words")
}

func TestVerify(t *testing.T) {
	r := onRoute(t, "own")
	r.run("scan", privatePage(), "--out", "page.pdf", "--integrity", "--markdown", "beside")
	if sum := output(t, "sha256sum", filepath.Join(r.dir, "page.pdf")); r.run("verify", "page.pdf").str("sha256") != sum[:64] {
		t.Errorf("the hash is not %s", sum)
	}
	r.run("verify", "page.md")
	must(t, os.WriteFile(filepath.Join(r.dir, "other.pdf"), []byte("%PDF"), 0o600))
	for want, words := range map[int][]string{1: {"--record", "page.pdf.integrity.json"}, 2: {"--record", "page.md"}} {
		if res, code := r.cli(append([]string{"verify", "other.pdf"}, words...)...); code != want || res["ok"] != false {
			t.Errorf("%v: exit %d: %s", words, code, res)
		}
	}
}

// pageState is all that a scan could leave changed in a tab.
const pageState = `JSON.stringify([document.documentElement.outerHTML, document.adoptedStyleSheets.length, innerWidth, ` +
	`scrollY, [...document.querySelectorAll("*")].map((e) => e.scrollTop).join(), document.activeElement.localName, ` +
	`matchMedia("(prefers-color-scheme: dark)").matches, performance.timeOrigin])`

func TestScanLeavesNoTrace(t *testing.T) {
	eachRoute(t, func(t *testing.T, r *rig) {
		pages := map[string]string{"private.html": `document.querySelector("input").focus(), scrollTo(0, 333)`}
		if r.route == "own" {
			pages["shell-flex.html"] = `document.querySelector("nav").scrollTop = 222`
			pages["fixed.html"] = `scrollTo(0, 1111)`
			pages["recycled.html"] = `pooled.scrollTop = 600, pooled.onscroll(), new Promise(function drawn(done) {
				slow.textContent ? done() : setTimeout(drawn, 20, done) })`
		}
		for name, use := range pages {
			tab, page := r.personsTab(site + "/capture/" + name)
			eventually(t, "the page has loaded", func() bool { return page.eval(`document.readyState + !!window.marker`) == "completetrue" })
			page.eval(use)
			before := page.eval(pageState)
			unchanged := func(after string) {
				t.Helper()
				defer func() {
					if t.Failed() {
						t.Logf("%s was\n%s\nand is\n%s", name, before, page.eval(pageState))
					}
				}()
				eventually(t, name+" is as it was after "+after, func() bool { return page.eval(pageState) == before })
			}
			r.call("scan_page", args{"tabId": tab, "colorScheme": "dark", "captureWidth": 900, "redact": []string{"i"}})
			unchanged("a PDF")
			if name == "private.html" {
				page.eval(`onresize = () => document.body.classList.add("resized")`)
				r.call("scan_page", args{"tabId": tab, "format": "png"})
				unchanged("a PNG")
				r.fails("NO_ELEMENT", "scan_page", args{"tabId": tab, "redact": []string{"h1", "#absent"}})
				unchanged("an error")
			}
		}
	})
}

func TestInterruptedScanLeavesNoTrace(t *testing.T) {
	r := onRoute(t, "cdp")
	tab, page := r.personsTab(site + "/capture/feed.html?endless")
	const state = `[scrollY, document.adoptedStyleSheets.length, document.querySelectorAll("[style*=important]").length].join()`
	eventually(t, "the page has loaded", func() bool { return page.eval(`scrollTo(0, 50), `+state) == "50,0,0" })
	for _, interrupt := range []func(pending){pending.cancel, func(pending) {
		must(t, syscall.Kill(parse(readFile(t, filepath.Join(r.home, "daemon.json"))).num("pid"), syscall.SIGKILL))
	}} {
		call := r.mcp().start("scan_page", args{"tabId": tab})
		eventually(t, "the scan is scrolling", func() bool { return page.eval(`scrollY > 1000`) == true })
		interrupt(call)
		eventually(t, "the page is as it was", func() bool { return page.eval(state) == "50,0,0" })
	}
}

func TestCallsOnOneTabTakeTurns(t *testing.T) {
	r := onRoute(t, "cdp")
	tab, page := r.personsTab(site + "/capture/shell-flex.html")
	page.until(`document.readyState === "complete" && !!window.marker`)
	before := page.eval(pageState)
	narrow := r.serve().start("scan_page", args{"tabId": tab, "captureWidth": 800, "outputPath": "narrow.pdf"})
	wide := r.serve().start("scan_page", args{"tabId": tab, "captureWidth": 1200, "outputPath": "wide.pdf"})
	for width, call := range map[int]pending{800: narrow, 1200: wide} {
		text, _ := call.wait()
		if parse(text).num("width") != width {
			t.Fatalf("want a width of %d: %s", width, text)
		}
		wantMarkers(t, text, markersIn(pdfText(t, parse(text).str("path"))), 1, markedPages["shell-flex.html"])
	}
	eventually(t, "the tab is as it was", func() bool { return page.eval(pageState) == before })
}
