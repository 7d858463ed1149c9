// Hiding clutter: the cases in pages/checks/clutter.html, late arrivals, and real consent widgets.

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// checkCase is one page of a file in pages/checks.
type checkCase struct{ name, want string }

var checkArticle = "<main><h1>Rivers</h1>" + strings.Repeat("<p>The river runs past the old mill and on through the meadows, "+
	"where herons stand in the shallows and wait for the evening to bring the fish up.</p>", 35) + "</main>"

// serveCases serves each case of a file under its name, followed by some further HTML.
func serveCases(t *testing.T, file, further string) (origin string, cases []checkCase) {
	text, shared := readFile(t, "pages/checks/"+file), readFile(t, "pages/checks/shared.html")
	marker := regexp.MustCompile(`<!-- case: (\S+) =>(.*?)-->`)
	bodies, pages := marker.Split(text, -1)[1:], map[string]string{}
	for i, match := range marker.FindAllStringSubmatch(text, -1) {
		pages["/"+match[1]] = bodies[i]
		if !strings.HasPrefix(match[1], "frame") {
			cases = append(cases, checkCase{match[1], strings.TrimSpace(match[2])})
		}
	}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		other := otherOrigin("http://" + r.Host)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, shared+strings.NewReplacer("{{article}}", checkArticle, "{{other}}", other,
			"{{packed}}", base64.RawURLEncoding.EncodeToString([]byte(other+"/a")),
			"{{picture}}", "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==").Replace(pages[r.URL.Path])+further)
	}), cases
}

func otherOrigin(origin string) string { return strings.Replace(origin, "127.0.0.1", "other.test", 1) }

// hiddenCounts writes a capture's counts as a case does.
func hiddenCounts(res result) string {
	var counts []string
	for _, kind := range []string{"ads", "chat", "consent", "overlays"} {
		if n := res.num("hidden." + kind); n > 0 {
			counts = append(counts, fmt.Sprintf("%s=%d", kind, n))
		}
	}
	return strings.Join(counts, " ")
}

// withoutClutter makes a case look as it should once its clutter, backdrops, blur and scroll locks are gone.
const withoutClutter = `<style>[data-gone=""], #r::before, body::after { display: none !important }
[data-gone="in place"] { visibility: hidden }
html, body, #w { filter: none !important; overflow: visible !important; position: static !important }</style>`

func TestClutterCases(t *testing.T) {
	origin, cases := serveCases(t, "clutter.html", "")
	clean, _ := serveCases(t, "clutter.html", withoutClutter)
	eachRoute(t, func(t *testing.T, r *rig) {
		// The routes differ only in how they reach frames and closed shadow roots.
		cases := slices.DeleteFunc(slices.Clone(cases), func(c checkCase) bool {
			return r.route != "own" && !strings.Contains(c.name, "frame") && !strings.Contains(c.name, "closed")
		})
		scan := func(origin string, cases []checkCase, hide ...string) map[string]result {
			results := map[string]result{}
			for some := range slices.Chunk(cases, 50) {
				var urls []string
				for _, c := range some {
					urls = append(urls, origin+"/"+c.name)
				}
				for i, res := range r.call("scan_page", args{"urls": urls, "format": "png", "hide": append([]string{}, hide...)}).list("results") {
					results[some[i].name] = res
				}
			}
			return results
		}
		got := scan(origin, cases, "ads", "chat", "consent", "overlays")
		want := scan(clean, slices.DeleteFunc(slices.Clone(cases), func(c checkCase) bool { return c.want == "" || r.route != "own" }))
		for _, c := range cases {
			if got[c.name]["ok"] != true || hiddenCounts(got[c.name]) != c.want {
				t.Errorf("%s: want %q hidden: %s", c.name, c.want, got[c.name])
			} else if want[c.name] != nil && readFile(t, got[c.name].str("path")) != readFile(t, want[c.name].str("path")) {
				t.Errorf("%s does not look like the page without its clutter", c.name)
			}
		}
	})
}

func TestClutterHidesOnlyTheKindsAskedFor(t *testing.T) {
	origin, _ := serveCases(t, "clutter.html", "")
	res := onRoute(t, "own").call("scan_page", args{"url": origin + "/all-kinds", "hide": []string{"consent"}, "markdown": "inline"})
	if got := hiddenCounts(res); got != "consent=1" {
		t.Errorf("hid %q", got)
	}
	wantAll(t, res.str("markdown"), "Subscribe to our newsletter", "Buy")
	wantNone(t, res.str("markdown"), "We use cookies")
}

func TestClutterThatArrivesLateIsCountedOnceAndPutBack(t *testing.T) {
	origin, _ := serveCases(t, "clutter.html", `<script>addEventListener("scroll", () => document.body.insertAdjacentHTML("beforeend",
		'<div class="modal">Get our newsletter <button>Go</button></div>'), { once: true })</script><div style="height:3000px"></div>`)
	r := onRoute(t, "own")
	tab, page := r.personsTab(origin + "/consent-modal-locked")
	res := r.call("scan_page", args{"tabId": tab})
	if got := hiddenCounts(res); got != "consent=1 overlays=1" {
		t.Errorf("hid %q", got)
	}
	wantNone(t, pdfText(t, res.str("path")), "Privatsphäre", "newsletter")
	if styled := page.eval(`document.querySelectorAll("[style]").length + document.adoptedStyleSheets.length`); styled != 1.0 {
		t.Errorf("%v styles are left, where the page has one", styled)
	}
}

// A real widget, whose backdrop is a pseudo-element and whose scroll lock is marked important.
func TestClutterRealConsentWidget(t *testing.T) {
	plain := "<!doctype html>" + checkArticle
	page := plain + fmt.Sprintf(`<link rel="stylesheet" href="%[1]s.css"><script src="%[1]s.umd.js"></script>
		<script>CookieConsent.run({ hideFromBots: false, disablePageInteraction: true, categories: { necessary: {} }, language: {
		default: "el", translations: { el: { consentModal: { description: "Γεια σας", acceptAllBtn: "Ναι" } } } } })</script>`,
		site+"/npm/vanilla-cookieconsent/dist/cookieconsent")
	r := onRoute(t, "own")
	got := r.call("scan_page", args{"url": serveHTML(t, page), "format": "png"})
	want := r.call("scan_page", args{"url": serveHTML(t, plain), "format": "png"})
	if hiddenCounts(got) != "consent=1" || readFile(t, got.str("path")) != readFile(t, want.str("path")) {
		t.Errorf("it does not look like the page without the widget: %v", got)
	}
}
