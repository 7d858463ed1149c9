package e2e

import (
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func diffBox(r result) image.Rectangle {
	return image.Rect(0, 0, r.num("width"), r.num("height")).Add(image.Pt(r.num("x"), r.num("y")))
}

// diffTab opens a page. edit runs a function of pages/diff/edits.js, and shoot captures the page as it stands.
func diffTab(r *rig, address string) (edit func(string, ...any) image.Rectangle, shoot func(name string) string) {
	id, page := r.personsTab(site + address)
	page.until(`document.readyState === "complete" && document.fonts.status === "loaded"`)
	page.eval(`void window.jQuery?.([window, document]).off("resize scroll")`) // or the dashboard would make edits of its own
	edit = func(format string, values ...any) image.Rectangle {
		box, _ := page.eval(`import("/diff/edits.js").then((edits) => edits.` + fmt.Sprintf(format, values...) + `)`).(map[string]any)
		return diffBox(box)
	}
	return edit, func(name string) string {
		return r.call("scan_page", args{"tabId": id, "outputPath": name}).str("path")
	}
}

func TestDiffBannerAndWord(t *testing.T) {
	r := onRoute(t, "own")
	edit, shoot := diffTab(r, "/doc/python3.11/html/library/json.html")
	before := shoot("before.png")
	if same := r.call("diff_captures", args{"oldPath": before, "newPath": shoot("again.png")}); same.get("changed") != false || same.get("path") != nil {
		t.Fatalf("an unedited page: %v", same)
	}
	banner := edit("banner()")
	d := r.call("diff_captures", args{"oldPath": before, "newPath": shoot("banner.png")})
	if regions := d.list("regions"); len(regions) != 1 || regions[0].str("type") != "inserted" || diffBox(regions[0]) != banner ||
		d.get("changedFraction").(float64) >= 0.02 || filepath.Base(d.str("path")) != "banner.diff.png" {
		t.Fatalf("a banner at %v: %v", banner, d)
	}
	outlined, err := png.Decode(strings.NewReader(readFile(t, d.str("path"))))
	must(t, err)
	if red, green, _, _ := outlined.At(600, banner.Max.Y+3).RGBA(); red != 0 || green == 0 || outlined.Bounds().Dy() != d.num("new.height") {
		t.Errorf("no green outline under the banner, in a picture of %v", outlined.Bounds())
	}
	word := edit(`reword("div.body p", 0.9)`)
	stdout, _, code := r.shell("diff", before, shoot("word.png"), "--out", "marked.png")
	wantAll(t, stdout, "inserted", "\nchanged", "marked.png")
	d, _ = r.cli("diff", before, "word.png")
	if regions := d.list("regions"); code != 1 || len(regions) != 2 || !diffBox(regions[1]).Overlaps(word) {
		t.Errorf("a word at %v: exit %d, %v", word, code, d)
	}
}

func TestDiffFindsRandomEdits(t *testing.T) {
	r := onRoute(t, "own")
	for address, selector := range map[string]string{
		"/doc/python3.11/html/library/getopt.html":   "div.body section > p",
		"/npm/startbootstrap-sb-admin-2/tables.html": "tbody tr",
	} {
		edit, shoot := diffTab(r, address)
		before := shoot("0.png")
		for i, kind := range []string{"retype", "copy", "recolour", "remove", "reword", "nudge"} {
			at := rand.New(rand.NewPCG(7, uint64(i))).Float64()
			box, after := edit("%s(%q, %v)", kind, selector, at), shoot(fmt.Sprint(i+1, ".png"))
			d := r.call("diff_captures", args{"oldPath": before, "newPath": after})
			found := slices.ContainsFunc(d.list("regions"), func(region result) bool { return diffBox(region).Overlaps(box.Inset(-8)) })
			astray := slices.ContainsFunc(d.list("regions"), func(region result) bool { return !diffBox(region).Overlaps(box.Inset(-40)) })
			if found != (kind != "nudge") || astray || d.get("changedFraction").(float64) > 0.08 {
				t.Errorf("%s: %s at %v: %v", address, kind, box, d)
			}
			before = after
		}
	}
}

func TestDiffTextOfPDFs(t *testing.T) {
	r := onRoute(t, "own")
	for _, name := range []string{"3", "4"} {
		page := serveHTML(t, "<title>Shop</title><h1>Shop</h1><h2>Prices</h2><p>Tea costs "+name+" euros.")
		r.call("scan_page", args{"url": page, "outputPath": name + ".pdf", "markdown": "beside"})
	}
	d := r.call("diff_captures", args{"oldPath": "3.pdf", "newPath": "4.pdf"})
	if d.str("kind") != "text" || d.num("added") != 1 || d.num("removed") != 1 || d.get("sameAddress") != false || d.str("old.captured") == "" {
		t.Error(d)
	}
	wantAll(t, d.str("unified"), "@@ ## Prices\n", "\n-Tea costs 3 euros.\n+Tea costs 4 euros.\n")
}

func TestDiffFiles(t *testing.T) {
	r := newRig(t)
	var picture strings.Builder
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 50, 50))))
	whole, long := picture.String(), strings.Repeat("A line of the long page.\n", 2000)
	for name, content := range map[string]string{"a.md": "---\nsource: x\n---\n\n# A\n\né\n", "bom.md": "\ufeff# A\r\n\r\né\r\n",
		"wide.md": "\xff\xfe#\x00 \x00A\x00\n\x00\n\x00\xe9\x00", "long.md": long, "a.png": whole, "b.png": whole, "cut.png": whole[:len(whole)-20],
		"empty.png": "", "photo.png": "\xff\xd8\xff\xe0", "a.pdf": "%PDF-1.4", "lone.pdf": "%PDF-1.4",
		"huge.png":        whole[:16] + "\x00\x01\x00\x00\x00\x01\x00\x00" + whole[24:],
		"one/tokens.json": `{"ink": {"$type": "number", "$value": 1}}`, "two/tokens.json": `{"ink": {"$type": "number", "$value": 2}}`} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
	}
	files, _ := os.ReadDir(r.dir)
	for line, want := range map[string]struct {
		code int
		says string
	}{
		"a.md bom.md": {0, "No changes."}, "a.md wide.md": {0, "No changes."}, "a.png b.png --out c.png": {0, "No changes."},
		"a.md long.md": {1, "\n-# A\n"}, "one two/tokens.json": {1, "ink"},
		"a.md a.png": {2, "is text and"}, "a.md gone.md": {2, "no such file"}, "a.pdf lone.pdf": {2, "--markdown beside"},
		"a.png photo.png": {2, "is a JPEG"}, "a.png cut.png": {2, "cut off"}, "empty.png a.png": {2, "is not a PNG"},
		"a.png huge.png": {2, "over the limit"}, "a.png b.png --out ./a.png": {2, "is one of the two"},
		"a.png b.png --out c.jpg": {2, "End its name in .png"}, ". .": {2, "tokens.json"},
	} {
		if stdout, stderr, code := r.shell(strings.Fields("diff " + line)...); code != want.code || !strings.Contains(stdout+stderr, want.says) {
			t.Errorf("diff %s: exit %d, %s", line, code, stdout+stderr)
		}
	}
	if after, _ := os.ReadDir(r.dir); len(after) != len(files) {
		t.Errorf("files were written: %v", after)
	}
	d := r.call("diff_captures", args{"oldPath": "a.md", "newPath": "long.md"})
	if len(d.str("unified")) > 1100 || strings.Count(readFile(t, d.str("unifiedPath")), "\n+A line") != 2000 {
		t.Errorf("a long patch: %v", d)
	}
	if _, err := os.Stat(filepath.Join(r.home, "daemon.json")); err == nil {
		t.Error("comparing started the daemon")
	}
}
