// The driving tools: actions have their effect or say why not, and replies say what followed.

package e2e

import (
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func (r *rig) visit(page string) result {
	r.t.Helper()
	return r.call("navigate", args{"url": site + "/drive/" + page})
}

func (r *rig) click(selector string) string {
	r.t.Helper()
	return r.text("click", args{"selector": selector})
}

func (r *rig) fill(selector, value string) string {
	r.t.Helper()
	return r.text("fill", args{"selector": selector, "value": value})
}

// wantValue checks an expression's value, as fmt prints it.
func (r *rig) wantValue(expression, want string) {
	r.t.Helper()
	if got := fmt.Sprint(r.call("evaluate", args{"expression": expression})["result"]); got != want {
		r.t.Errorf("%s:\n got %s\nwant %s", expression, got, want)
	}
}

// refIn gives the first ref after a text in a snapshot or an error.
func refIn(t *testing.T, text, after string) string {
	t.Helper()
	match := regexp.MustCompile(regexp.QuoteMeta(after) + `.*?\[(e\d+)\]`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no ref after %q in: %s", after, text)
	}
	return match[1]
}

func withoutRefs(outline string) string {
	_, lines, _ := strings.Cut(outline, "\n")
	return regexp.MustCompile(` \[e\d+\]`).ReplaceAllString(lines, "")
}

func TestEveryKindOfSelectorReachesItsElement(t *testing.T) {
	eachRoute(t, func(t *testing.T, r *rig) {
		r.visit("targets.html")
		outline := r.text("snapshot", nil)
		point := r.call("evaluate", args{"expression": "(b => `${b.x + 5},${b.y + 5}`)($('#plain').getBoundingClientRect())"}).str("result")
		for _, c := range [][2]string{
			{point, "click Plain"},
			{"#plain", "click Plain"},
			{"text=save", "click Save"},
			{"text=draft", "click Save draft"},
			{`role=button[name="Save"]`, "click Save"},
			{"text=Close panel", "click ×"},
			{refIn(t, outline, `clickable "Scripted"`), "click Scripted"},
			{"open-box .inner", "click In open root"},
			{"text=In closed root", "closed root click"},
			{"xpath=//tr[td='Grace']//button/text()", "click Edit"},
			{"#far", "click Far"},
			{"#pay", "paid"},
			{"#plain", "click Plain"},
			{"role=button[name=Pay]", "paid"},
			{refIn(t, outline, `button "Pay"`), "paid"},
		} {
			want := `{"status":"ok"}`
			if c[0] == "text=draft" {
				want = `{"status":"ok","matched":"button \"Save draft\""}`
			}
			if reply := r.click(c[0]); reply != want {
				t.Errorf("%s: %s", c[0], reply)
			}
			r.wantValue("while (!seen.length) await new Promise(setTimeout); seen.splice(0).join(' ')", c[1])
		}
		r.fill("text=Card", "4242")
		r.wantValue("while (!seen.length) await new Promise(setTimeout); seen.splice(0)", "[card 4242]")
		r.call("drag", args{"from": "#box", "to": "#bin"})
		r.call("drag", args{"from": "#knob", "to": "#bin"})
		r.wantValue("seen.filter(s => !s.startsWith('click'))", "[dropped the box released on bin]")
	})
}

func TestPointerActionsWaitAndScroll(t *testing.T) {
	r := onRoute(t, "cdp")
	r.visit("targets.html")
	r.call("click", args{"selector": "#plain", "count": 2})
	r.call("click", args{"selector": "#plain", "button": "right"})
	r.call("hover", args{"selector": "#menu"})
	r.click("text=Item")
	r.wantValue("seen.splice(0)", "[click Plain click Plain dblclick Plain contextmenu Plain click Item]")
	r.wantValue("$('#slider').style.left = '300px'", "300px")
	r.click("#slider")
	r.wantValue("setTimeout(() => { $('#off').disabled = false }, 150); seen.splice(0)[0]", "at 300px")
	r.click("#off")
	r.wantValue("$('#bar').hidden = false", "false")
	r.click("#far")
	r.wantValue("seen", "[click Off click Far]")

	r.visit("pane.html")
	wantAll(t, r.text("scroll", args{"direction": "down", "amount": 300}), `"position":300`)
	r.call("scroll", args{"direction": "bottom", "selector": "nav"})
	wantAll(t, r.text("scroll", args{"direction": "down", "selector": "nav"}), "Nothing moved")
	r.call("resize", args{"width": 500, "height": 400})
	r.wantValue("[innerWidth, innerHeight, document.querySelector('main').scrollTop, document.querySelector('nav').scrollTop > 1500]", "[500 400 300 true]")
}

func TestAnActionThatCannotHappenSaysWhy(t *testing.T) {
	r := onRoute(t, "cdp")
	// Each of these waits its five seconds, so they wait side by side.
	waits := map[[2]string]pending{}
	for selector, want := range map[string]string{"#under": "covered by div#lid", "#off": "is disabled",
		"#unseen": "not visible", "#absent": "Nothing on the page matches"} {
		client := r.serve()
		client.call("navigate", args{"url": site + "/drive/targets.html"})
		waits[[2]string{selector, want}] = client.start("click", args{"selector": selector})
	}
	r.visit("targets.html")
	candidates := r.fails("AMBIGUOUS_ELEMENT", "click", args{"selector": ".edit"}).str("message")
	ref := refIn(t, candidates, `button.edit "Edit"`)
	r.click(ref)
	for _, selector := range []string{"div[", "", "text=", "role=button[colour=red]", "xpath=//["} {
		r.fails("BAD_ARGUMENT", "click", args{"selector": selector})
	}
	r.fails("BAD_ARGUMENT", "press_key", args{"key": "Entre"})
	r.fails("NOT_ALLOWED", "navigate", args{"url": "javascript:alert(1)"})
	r.fails("NOT_ALLOWED", "tab_open", args{"url": "file://" + r.dir})
	r.fails("NOT_ACTIONABLE", "fill", args{"selector": "#plain", "value": "text"})
	r.fails("TIMEOUT", "wait_for", args{"selector": "#unseen", "timeout": 50})
	r.fails("NO_ELEMENT", "dialog", args{"accept": true})
	r.fails("NAVIGATION_FAILED", "go_back", nil)
	r.wantValue("seen", "[click Edit]")
	r.visit("form.html")
	r.text("snapshot", nil)
	wantAll(t, r.fails("NO_ELEMENT", "click", args{"selector": ref}).str("message"), "stale")
	for c, call := range waits {
		text, failed := call.wait()
		if !failed || !strings.Contains(text, c[1]) {
			t.Errorf("%s: want %q, got %s", c[0], c[1], text)
		}
		wantAll(t, call.client.text("evaluate", args{"expression": "seen"}), `{"result":[]}`)
	}
}

func TestFillSetsEveryControl(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		must(t, os.WriteFile(filepath.Join(r.dir, "a.txt"), []byte("héllo"), 0o600))
		r.visit("form.html")
		replies := ""
		for _, c := range [][2]string{
			{"text=Name", `Zoë "<b>" 😀`}, {"text=Password", "hunter2"}, {"textarea", "one\ntwo"}, {"text=Phone", "5551234"},
			{"text=Keys only", "ab"}, {"text=Count", "1.5"}, {"text=Day", "2031-02-03"}, {"text=Volume", "7"},
			{"[name=country]", "japan"}, {"[name=toppings]", "Ham, Kale"}, {"#terms", "true"}, {"#terms", "true"},
			{"[name=size]", "Large"}, {"[name=file]", "a.txt"}, {"#browse", "a.txt"}, {"#fruit", "Pear"},
		} {
			replies += r.fill(c[0], c[1])
		}
		wantAll(t, replies, `"value":"(555) 1234"`)
		r.wantValue("[...new FormData(document.forms[0]).values()].map(v => v.name ?? v).join('|')",
			"Zoë \"<b>\" 😀|hunter2|one\ntwo||(555) 1234|ab|Fixed|1.5|2031-02-03|7|jp|Ham|Kale|on|l|a.txt")
		r.wantValue("fields.file.files[0].type + await fields.file.files[0].text()", "text/plainhéllo")
		outline := r.text("snapshot", nil)
		wantNone(t, replies+outline+r.text("get_content", nil), "hunter2")
		wantAll(t, withoutRefs(outline), `textbox "Password" password value="••••"`, `checkbox "I agree" checked`,
			"group \"Size\"\n  radio \"Small\"\n  radio \"Large\" checked", `combobox "Fruit" value="Pear"`, `textbox "Short"`,
			`combobox "Country" value="Japan" options=["None","France","Japan"]`, `status "Chose a.txt"`)

		chooser := parse(r.click("#browse")).str("fileChooser")
		r.fill(chooser, "a.txt")
		r.fails("NOT_ALLOWED", "fill", args{"selector": "[name=file]", "value": filepath.Join(r.home, "config.json")})
		wantAll(t, r.fails("BAD_ARGUMENT", "fill", args{"selector": "[name=country]", "value": "Peru"}).str("hint"), "France")
		for name, value := range map[string]string{"day": "3 Feb", "volume": "11", "count": "many", "terms": "perhaps"} {
			r.fails("BAD_ARGUMENT", "fill", args{"selector": "[name=" + name + "]", "value": value})
		}
		wantAll(t, r.fails("NOT_ACTIONABLE", "fill", args{"selector": "[name=short]", "value": "abcdef"}).str("message"), `"abc"`)
		r.fill("text=Name", "")
		wantAll(t, r.click("text=Send"), `The form refuses input \"Name\"`)
		for _, key := range []string{"a", "Control+a", "Shift+b", "c", "ArrowLeft", "?", "Enter"} {
			r.call("press_key", args{"key": key})
		}
		r.wantValue("[fields.name.value, document.title]", "[B?c Sent]")
	})
}

func TestWidgetsThatAPageBuildsItself(t *testing.T) {
	r := onRoute(t, "cdp")
	r.visit("widgets.html")
	for _, c := range [][2]string{{"text=Email", "a@b"}, {"text=City", "Oslo"}, {"text=New password", "hunter2"}, {"text=Size", "Large"},
		{"text=Extras", "Egg, Kale"}, {"#town", "Rome"}, {"text=Volume", "6"}, {"#fruit", "Pear"}, {"#code", "a\nb"},
		{"text=Read", "true"}, {"text=Reply", "Thanks"}} {
		if reply := r.fill(c[0], c[1]); reply != `{"status":"ok"}` {
			t.Errorf("%s: %s", c[0], reply)
		}
	}
	wantAll(t, r.fill("#find", "ro"), "Suggestions are open")
	r.click("#pulse")
	r.wantValue("[...new FormData(document.forms[0]).values(), volume.ariaValueNow, fruit.innerText, lines.innerText, changes, pulse.nextSibling]",
		"[a@b Oslo hunter2 l egg kale ro 6 Pear a\nb 1 Pressed]")
	wantAll(t, r.fails("NOT_ACTIONABLE", "fill", args{"selector": "#volume", "value": "20"}).str("message"), `"9"`)
	outline := withoutRefs(r.text("snapshot", nil))
	wantAll(t, outline, `error "Give an address."`, `checkbox "Read" checked`, `textbox "Reply" value="Thanks"`)
	wantNone(t, outline, "hunter2", "Folded", "Drawer", "Erased")
	r.call("wait_for", args{"selector": "text=Folded", "gone": true})
}

func TestAPictureThatHangsDoesNotHoldUpAPage(t *testing.T) {
	hangs := serve(t, func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	r := onRoute(t, "cdp")
	wantAll(t, r.text("navigate", args{"url": serveHTML(t, "<title>Slow</title><img src="+hangs+">")}), `"title":"Slow"`, "not loaded")
	r.wantValue("document.readyState", "interactive") // it was left to load, not stopped
}

func TestFillReachesTheStateOfFrameworks(t *testing.T) {
	r := onRoute(t, "cdp")
	r.visit("apps.html")
	for _, c := range [][2]string{{"#r-text", "new"}, {"#r-day", "2031-02-03"}, {"#r-pick", "b"}, {"#r-on", "true"},
		{"#lazy", "lazily"}, {"#pick", "b"}, {"#editor", "First\nSecond"}} {
		r.fill(c[0], c[1])
	}
	r.wantValue("[...document.querySelectorAll('output')].map(o => o.textContent)", "[new 2031-02-03 b true stuck lazily b]")
	r.wantValue("quill.getText()", "First\nSecond\n")
	r.fails("NOT_ACTIONABLE", "fill", args{"selector": "#r-stuck", "value": "moved"})
	r.fill("#editor", "")
	r.wantValue("quill.getText()", "\n")
	wantAll(t, r.text("snapshot", nil), `clickable "Reset all"`)
}

func TestRepliesSayWhatFollowed(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		r.visit("effects.html")
		wantAll(t, r.text("logs", nil), `warning: careful {\"count\":2}`, "error: Uncaught Error: broken script")
		r.call("wait_for", nil)
		wantAll(t, r.text("logs", args{"kind": "network"}), "/drive/missing.json 404 fetch")
		wantAll(t, r.click("#push"), `"navigated":true`, "?view=2")
		wantAll(t, r.click("#next"), "form.html", `"title":"Form"`)
		wantAll(t, r.text("go_back", nil), "?view=2", `"title":"Effects"`)

		wantAll(t, r.click("#ask"), `"dialog":{"type":"prompt","message":"Your name?"`)
		r.fails("DIALOG_OPEN", "click", args{"selector": "#next"})
		r.fails("DIALOG_OPEN", "snapshot", nil)
		r.call("dialog", args{"accept": true, "text": "Ada"})
		r.wantValue("document.title", "Ada")
		r.click("#twice")
		wantAll(t, r.text("dialog", args{"accept": true}), `"message":"Done"`)
		r.call("dialog", args{"accept": true})

		downloads := parse(r.click("#save")).list("downloads")
		if len(downloads) != 1 || readFile(t, downloads[0].str("path")) != "saved" {
			t.Errorf("downloads: %v", downloads)
		}
		r.click("#later")
		r.call("wait_for", args{"selector": "#late"})
		r.call("wait_for", args{"selector": "#later", "gone": true})

		popups := parse(r.click("#popup")).list("newTabs")
		if len(popups) != 1 {
			t.Fatalf("new tabs: %v", popups)
		}
		wantAll(t, r.text("tab_switch", args{"id": popups[0].num("id")}), "frame.html")
		r.call("tab_close", nil)

		r.click("#guard")
		wantAll(t, r.visit("form.html").String(), `"type":"beforeunload"`, "effects.html")
		r.call("dialog", args{"accept": false})
		wantAll(t, r.click("#next"), `"type":"beforeunload"`)
		wantAll(t, r.text("dialog", args{"accept": true}), `"title":"Form"`)

		r.visit("effects.html")
		// On a loaded machine the request may outlast the click's reply; the next one then tells.
		wantAll(t, r.click("#fetch")+r.text("wait_for", args{"selector": "#pay"}), `"title":"Frame"`)
		r.visit("effects.html")
		wantAll(t, r.click("#broken"), "did not load")
		wantAll(t, r.text("navigate", args{"url": serveHTML(t, "<script>alert('Hello')</script>")}), `"message":"Hello"`)
		wantAll(t, r.visit("form.html").String(), `"title":"Form"`)
	})
}

func TestSnapshotOutlinesWhatAPersonSees(t *testing.T) {
	r := onRoute(t, "cdp")
	r.visit("targets.html")
	first := r.text("snapshot", nil)
	const want = `heading "Targets"
button "Plain"
button "Save"
button "Save draft"
button "Close panel"
button "Off" disabled
button "Under"
button "Edit" in "Ada"
button "Edit" in "Grace"
clickable "Scripted"
hoverable "Menu"
button "Slider"
button "In open root"
button "In closed root"
clickable "Box"
clickable "Knob"
iframe "Other site"
  textbox "Card"
  button "Pay"
button "Far"`
	if got := withoutRefs(first); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if again := r.text("snapshot", nil); again != first {
		t.Errorf("the refs changed:\n%s", again)
	}
	r.wantValue("$('#off').disabled = false; $('#plain').remove()", "<nil>")
	if got := withoutRefs(r.text("snapshot", args{"changed": true})); got != "- button \"Plain\"\n+ button \"Off\"" {
		t.Errorf("changed: %s", got)
	}
	wantNone(t, r.text("snapshot", args{"selector": "table"}), "Save")
	r.call("navigate", args{"url": serveHTML(t, strings.Repeat("<a href=/>Link</a> ", 5100))})
	long := r.text("snapshot", nil)
	path := regexp.MustCompile(`/\S+\.txt`).FindString(long)
	if len(long) > 1300 || !strings.Contains(readFile(t, path), "100 more lines left out") {
		t.Errorf("a long snapshot: %s", long)
	}
	r.call("navigate", args{"url": serveHTML(t, strings.Repeat("<a href=/>Link</a> ", 12_000))})
	path = regexp.MustCompile(`/\S+\.txt`).FindString(r.text("snapshot", nil))
	wantAll(t, readFile(t, path), "(at least 5000 more lines left out")
	// Text that repeats a control's name is dropped after the walk, so what is left of a stopped walk may fit.
	r.call("navigate", args{"url": serveHTML(t, strings.Repeat("<p>Go</p><button>Go</button><p>Go</p>", 5000))})
	path = regexp.MustCompile(`/\S+\.txt`).FindString(r.text("snapshot", args{"text": true}))
	wantAll(t, readFile(t, path), "(some more lines left out")
}

func TestSnapshotSeesListenersAndLeavesTheHeapSound(t *testing.T) {
	r := onRoute(t, "cdp")
	address := serveHTML(t, `<p id=a>Light</p><p id=b></p><script>a.onclick = () => {};
		b.attachShadow({mode: "open"}).innerHTML = "<span>Shadow</span>"; b.shadowRoot.firstChild.onclick = () => {}</script>`)
	r.call("navigate", args{"url": address})
	for range 4 {
		wantAll(t, r.text("snapshot", nil), `clickable "Light"`, `clickable "Shadow"`)
		// Enough garbage for several collections of the young generation.
		r.wantValue("for (let i = 0; i < 4e6; i++) globalThis.litter = [i, {}]; litter.length", "2")
	}
}

func TestEvaluateGivesJSONOrAClearError(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		r.visit("pane.html")
		for expression, want := range map[string]string{
			"1 + 1": "2", "'é<'": `"é<"`, "undefined": "null", "NaN": `"NaN"`, "{b: 1, a: [2n]}": `{"b":1,"a":["2"]}`,
			"const x = 3; x": "3", "await Promise.resolve(4)": "4", "Promise.resolve({})": "{}", "() => document.title": `"Pane"`,
			"new Map([['k', new Set([1])]])": `{"k":[1]}`, "document.querySelectorAll('body > *').length": "2",
		} {
			if got := r.text("evaluate", args{"expression": expression}); got != `{"result":`+want+"}" {
				t.Errorf("%s: %s", expression, got)
			}
		}
		for expression, want := range map[string]string{"throw new Error('boom')": "boom", "1 +": "SyntaxError",
			"Promise.reject('no')": "no", "window": "circular", "['x'.repeat(17 << 20)]": "16 MiB"} {
			wantAll(t, r.fails("SCRIPT_ERROR", "evaluate", args{"expression": expression}).str("message"), want)
		}
		for _, expression := range []string{"for (;;);", "new Promise(() => {})"} {
			r.fails("TIMEOUT", "evaluate", args{"expression": expression, "timeout": 200})
			r.wantValue("document.title", "Pane")
		}
		if long := r.call("evaluate", args{"expression": "'x'.repeat(20000)"}); len(readFile(t, long.str("resultPath"))) != 20000 {
			t.Errorf("a long result: %v", long)
		}
		wantAll(t, r.text("evaluate", args{"expression": "location.href = 'form.html'"}), `"title":"Form"`)

		r.call("tab_open", args{"url": onHost(site, "stuck.test") + "/drive/pane.html"})
		stuck := r.fails("TIMEOUT", "evaluate", args{"expression": "await new Promise(setTimeout); for (;;);", "timeout": 1000})
		if r.route == "extension" {
			wantAll(t, stuck.str("hint"), "tab_close")
		} else {
			r.wantValue("document.title", "Pane")
		}
		r.call("tab_close", nil)
		r.wantValue("document.title", "Form")
	})
}

func TestReadingAPage(t *testing.T) {
	r := onRoute(t, "cdp")
	var html strings.Builder
	for i := range 300 {
		fmt.Fprintf(&html, `<p class="n%d">Paragraph número %d.</p>`, i/2, i)
	}
	r.call("navigate", args{"url": serveHTML(t, html.String())})
	preview := r.text("get_content", nil)
	whole := readFile(t, regexp.MustCompile(`/\S+\.md`).FindString(preview))
	wantAll(t, whole, "Paragraph número 299.")
	wantAll(t, preview, "next offset: 1000")
	if rest := r.text("get_content", args{"offset": 1000, "max_length": 100000}); rest != string([]rune(whole)[1000:]) {
		t.Errorf("reading on gave: %.100s", rest)
	}
	if got := r.text("get_content", args{"selector": ".n1"}); got != "Paragraph número 2.\n\nParagraph número 3." {
		t.Errorf("two matches gave: %s", got)
	}
	r.call("resize", args{"width": 600, "height": 400})
	heights := func(a args) int {
		file, err := os.Open(r.call("screenshot", a).str("path"))
		must(t, err)
		defer func() { _ = file.Close() }()
		picture, _, err := image.DecodeConfig(file)
		must(t, err)
		return picture.Height
	}
	got := []int{heights(nil), heights(args{"path": "view.jpg"}), heights(args{"full_page": true}), heights(args{"selector": "text=número 250"})}
	if got[0] != 400 || got[1] != 400 || got[2] < 6000 || got[3] > 30 {
		t.Errorf("the pictures' heights are %v", got)
	}
	r.fails("BAD_ARGUMENT", "screenshot", args{"path": "view.webp"})
}

func TestEachClientHasItsOwnTab(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		persons, view := r.personsTab(site + "/drive/pane.html?persons")
		other := r.serve()
		other.call("navigate", args{"url": site + "/drive/frame.html?other"})
		r.visit("form.html")
		opened := r.call("tab_open", args{"url": site + "/drive/pane.html"}).num("id")
		wantAll(t, other.text("evaluate", args{"expression": "document.title"}), "Frame")
		current := slices.DeleteFunc(r.call("tab_list", nil).list("tabs"), func(tab result) bool { return tab["current"] != true })
		if len(current) != 1 || current[0].num("id") != opened {
			t.Errorf("current: %v", current)
		}
		r.fails("NOT_ALLOWED", "tab_close", args{"id": persons})
		r.fails("NO_TAB", "tab_switch", args{"id": 1})
		r.call("tab_close", nil)
		r.wantValue("document.title", "Form")

		r.call("tab_switch", args{"id": persons})
		view.send("Page.close", nil)
		eventually(t, "the tab has closed", func() bool { return !strings.Contains(r.text("tab_list", nil), "?persons") })
		r.fails("NO_TAB", "snapshot", nil)
		r.visit("form.html")
		if other.close(); r.route != "extension" {
			eventually(t, "a headless tab closes with its client", func() bool { return !strings.Contains(r.text("tab_list", nil), "?other") })
		}
	})
}

func TestALostDaemonIsNotMistakenForABlankPage(t *testing.T) {
	r := newRig(t)
	port := devToolsPort(t, onRoute(t, "cdp").profile)
	r.env = append(r.env, "CHROME_HOST=127.0.0.1", "CHROME_PORT="+port)
	kept, _ := onRoute(t, "cdp").personsTab(site + "/drive/form.html?kept")
	r.call("tab_switch", args{"id": kept})
	own := r.serve()
	own.call("navigate", args{"url": site + "/drive/form.html", "browserId": "own"})
	r.run("stop")
	r.wantValue("location.search", "?kept")
	own.fails("NO_TAB", "get_content", nil)
}

func TestStepsAndCommands(t *testing.T) {
	r := onRoute(t, "cdp")
	step := func(tool string, a args) args { return args{"tool": tool, "args": a} }
	results := r.call("steps", args{"steps": []args{step("navigate", args{"url": site + "/drive/form.html"}),
		step("fill", args{"selector": "text=Name", "value": "Ada"}), step("snapshot", nil)}}).list("results")
	wantAll(t, results[2].str("snapshot"), `value="Ada"`)
	failed := r.fails("BAD_ARGUMENT", "steps", args{"steps": []args{step("fill", args{"selector": "text=Name", "value": "Bo"}),
		step("scan_page", nil), step("fill", args{"selector": "text=Name", "value": "Cy"})}})
	wantAll(t, failed.str("message"), "Step 2 of 3 (scan_page)")
	r.wantValue("fields.name.value", "Bo")

	r.run("navigate", site+"/drive/form.html")
	r.run("navigate", site+"/drive/pane.html", "--session", "second")
	r.run("fill", "text=Name", "Shell")
	if stdout, stderr, _ := r.shell("evaluate", "fields.name.value"); stdout != "Shell\n" {
		t.Errorf("evaluate printed %q, %s", stdout, stderr)
	}
	if _, code := r.cli("click", "e999999"); code != 1 {
		t.Errorf("a stale ref exits with %d", code)
	}
	r.run("tab-close")
	r.run("tab-close", "--session", "second")
}

func TestASlowServerOrAFileEndsAClickProperly(t *testing.T) {
	r := onRoute(t, "cdp")
	asked, answer := make(chan bool, 1), make(chan bool)
	address := serve(t, func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/file":
			w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
		case "/slow":
			asked <- true
			<-answer
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, `<html><a href=/file>Same</a> <a href=/file target=_blank>Blank</a> <a href=/slow>Slow</a>`)
	})
	r.call("navigate", args{"url": address})
	for _, reply := range []string{r.click("text=Same"), r.click("text=Blank"), r.text("navigate", args{"url": address + "/file"})} {
		wantAll(t, reply, `"downloads":[{"state":"completed"`, "report")
		wantNone(t, reply, "newTabs")
	}
	click := r.mcp().start("click", args{"selector": "text=Slow"})
	<-asked
	close(answer)
	reply, _ := click.wait()
	wantAll(t, reply, "/slow", `"httpStatus":404`)
}
