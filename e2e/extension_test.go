// The person's own browser: what an agent gets from it, and what the person notices meanwhile.

package e2e

import (
	"crypto/rand"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// personsView is the focused window and the tab in front of each window, as X and Chromium have them.
func (r *rig) personsView(worker *inspector) string {
	return fmt.Sprint(xdotool(r.t, "getactivewindow"), worker.eval("chrome.tabs.query({active: true}).then(all => all.map(tab => tab.id))"))
}

// wantDetached checks that the extension's debugger is on no tab.
func wantDetached(worker *inspector) {
	worker.t.Helper()
	worker.until(`chrome.tabs.query({}).then(all => Promise.allSettled(all.map(tab => chrome.debugger.sendCommand({tabId: tab.id}, "Page.getNavigationHistory")))).then(all => all.every(one => one.reason))`)
}

// openByHand opens a background tab without the product, and gives its id once it has loaded.
func openByHand(worker *inspector, address string) int {
	worker.t.Helper()
	tab := int(worker.eval(fmt.Sprintf("chrome.tabs.create({url: %q, active: false}).then(tab => tab.id)", address)).(float64))
	worker.t.Cleanup(func() { worker.eval(fmt.Sprintf("chrome.tabs.remove(%d).catch(() => {})", tab)) })
	worker.until(fmt.Sprintf(`chrome.tabs.get(%d).then(tab => tab.status === "complete")`, tab))
	return tab
}

func (r *rig) markdownOf(where args) string {
	r.t.Helper()
	where["markdown"] = "only"
	return readFile(r.t, r.call("scan_page", where).str("path"))
}

func decodePNGFile(t *testing.T, path string) image.Image {
	picture, err := png.Decode(strings.NewReader(readFile(t, path)))
	must(t, err)
	return picture
}

// onHost gives a test site's address under a name of its own, since cookies and blocking go by name.
func onHost(address, host string) string { return strings.Replace(address, "127.0.0.1", host, 1) }

func TestExtensionCapturesSignedInPagesUnnoticed(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	var mu sync.Mutex
	signedOut := 0
	bank := onHost(serve(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, err := request.Cookie("session")
		switch {
		case request.URL.Path == "/login":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, request, "/account", http.StatusFound)
		case request.URL.Path == "/statement":
			w.Header().Set("Content-Disposition", "attachment")
		case request.URL.Path == "/broken":
			panic(http.ErrAbortHandler)
		case err == nil:
			_, _ = fmt.Fprint(w, `<body style="background:#0f0"><h1>Balance of Ada</h1>`)
		default:
			mu.Lock()
			defer mu.Unlock()
			signedOut++
		}
	}), "signed-in.test")
	tab := openByHand(worker, bank+"/login")
	tabs := r.tabAddresses()
	capture := func(where args) {
		view := r.personsView(worker)
		where["markdown"] = "inline"
		res := r.call("scan_page", where)
		wantAll(t, pdfText(t, res.str("path")), "Balance of Ada")
		wantAll(t, res.str("markdown"), "# Balance of Ada")
		where["format"] = "png"
		if red, green, _, _ := decodePNGFile(t, r.call("scan_page", where).str("path")).At(300, 300).RGBA(); red != 0 || green != 0xffff {
			t.Errorf("%v: the picture is not of the signed-in page", where)
		}
		if now := r.personsView(worker); now != view {
			t.Errorf("%v: the person's view went from %s to %s", where, view, now)
		}
	}
	capture(args{"url": bank + "/account"})
	capture(args{"tabId": tab})
	r.fails("IS_DOWNLOAD", "scan_page", args{"url": bank + "/statement"})
	wantAll(t, r.fails("NAVIGATION_FAILED", "scan_page", args{"url": bank + "/broken"}).str("message"), "EMPTY_RESPONSE")

	first := int(worker.eval("chrome.windows.getLastFocused().then(window => window.id)").(float64))
	active := xdotool(t, "getactivewindow")
	cover := int(worker.eval(`chrome.windows.create({url: "about:blank", state: "maximized"}).then(window => window.id)`).(float64))
	worker.until(fmt.Sprintf("chrome.windows.get(%d).then(window => window.focused)", cover))
	eventually(t, "the window manager agrees", func() bool { now := xdotool(t, "getactivewindow"); return now != "" && now != active })
	capture(args{"tabId": tab})
	worker.eval(fmt.Sprintf(`chrome.windows.update(%d, {state: "minimized"})`, first))
	capture(args{"url": bank + "/account", "windowId": first})
	worker.until(fmt.Sprintf(`chrome.windows.get(%d).then(window => window.state === "minimized")`, first))
	worker.eval(fmt.Sprintf(`chrome.windows.update(%d, {state: "normal", focused: true}).then(() => chrome.windows.remove(%d))`, first, cover))
	r.fails("BAD_ARGUMENT", "scan_page", args{"url": bank, "windowId": 1})

	wantDetached(worker)
	eventually(t, "no tab is left behind", func() bool { return fmt.Sprint(r.tabAddresses()) == fmt.Sprint(tabs) })
	if mu.Lock(); signedOut > 0 {
		t.Errorf("%d requests came without the cookie", signedOut)
	}
}

func TestExtensionCarriesMoreThanOneNativeFrame(t *testing.T) {
	r := onRoute(t, "extension")
	// Noise does not compress, so the picture is as large as its pixels.
	noise := image.NewNRGBA(image.Rect(0, 0, 1400, 1000))
	_, _ = rand.Read(noise.Pix)
	for i := 3; i < len(noise.Pix); i += 4 {
		noise.Pix[i] = 255
	}
	address := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/noise.png" {
			_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(w, noise)
			return
		}
		_, _ = fmt.Fprint(w, `<!doctype html><body style="margin:0;height:17000px;background:url(noise.png)">`)
	})
	path := r.call("scan_page", args{"url": address, "format": "png"}).str("path")
	info, err := os.Stat(path)
	must(t, err)
	picture := decodePNGFile(t, path)
	if info.Size() <= 64<<20 || picture.Bounds().Dy() != 17000 {
		t.Fatalf("the picture has %d bytes and %v", info.Size(), picture.Bounds())
	}
	for y := range 17000 {
		red, green, blue, _ := picture.At(y%1400, y).RGBA()
		if want := noise.NRGBAAt(y%1400, y%1000); [3]uint8{uint8(red), uint8(green), uint8(blue)} != [3]uint8{want.R, want.G, want.B} {
			t.Fatalf("row %d differs", y)
		}
	}
	// One message each way that is too long for a frame, with characters that a piece must not split.
	r.call("navigate", args{"url": serveHTML(t, "<p>Text")})
	if got := r.call("evaluate", args{"expression": fmt.Sprintf("%q === 'é😀'.repeat(3e5)", strings.Repeat("é😀", 3e5))}); got["result"] != true {
		t.Errorf("the long script arrived changed: %v", got)
	}
	r.run("navigate", site+"/extension/vault/menu.html")
	if got := r.run("evaluate", "'é😀'.repeat(1e6)").str("result"); got != strings.Repeat("é😀", 1e6) {
		t.Errorf("the long result arrived changed, with %d bytes", len(got))
	}
	r.run("tab-close")
	r.call("tab_close", nil)
}

func TestExtensionNamesTabsThatItCannotUse(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	for address, cause := range map[string]string{
		"chrome://version":                 "chrome: pages",
		extensionOrigin + "/settings.html": "an extension's pages",
	} {
		wantAll(t, r.fails("RESTRICTED_PAGE", "scan_page", args{"tabId": openByHand(worker, address)}).str("message"), cause)
	}
	pdf := readFile(t, r.call("scan_page", args{"url": serveHTML(t, "<p>Printed")}).str("path"))
	viewer := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, pdf) })
	for _, where := range []args{{"url": viewer}, {"tabId": openByHand(worker, viewer)}} {
		text, failed := r.mcp().start("scan_page", where).wait()
		if !failed || !strings.Contains(text, "PDF") {
			t.Errorf("the PDF viewer gave %s", text)
		}
	}
	r.fails("NO_TAB", "scan_page", args{"tabId": 1})

	asked := make(chan struct{}, 8)
	stalled := serve(t, func(_ http.ResponseWriter, request *http.Request) { asked <- struct{}{}; <-request.Context().Done() })
	call := r.mcp().start("scan_page", args{"url": serveHTML(t, `<title>Doomed</title><img src="`+stalled+`">`)})
	<-asked
	worker.until(`chrome.tabs.query({title: "Doomed"}).then(([tab]) => tab && chrome.tabs.remove(tab.id).then(() => true))`)
	text, _ := call.wait()
	wantAll(t, text, `"NO_TAB"`)
}

func TestExtensionRecoversSleepingAndInspectedTabs(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	address := serveHTML(t, "<p>Still here")
	discarded := worker.eval(fmt.Sprintf("chrome.tabs.discard(%d).then(tab => tab.id)", openByHand(worker, address+"/discarded")))
	wantAll(t, r.markdownOf(args{"tabId": discarded}), "Still here")
	worker.eval(fmt.Sprintf("chrome.tabs.remove(%.0f)", discarded))

	frozen := openByHand(worker, address+"/frozen")
	page := r.inspect("/frozen")
	page.eval(`document.body.append("Unsaved")`)
	page.call("Page.setWebLifecycleState", args{"state": "frozen"})
	worker.until(fmt.Sprintf("chrome.tabs.get(%d).then(tab => tab.frozen)", frozen))
	wantAll(t, r.markdownOf(args{"tabId": frozen}), "Unsaved")

	inspected := openByHand(worker, address+"/inspected")
	browser := r.inspectBrowser()
	tools := browser.call("Target.openDevTools", args{"targetId": r.inspect("/inspected").targetID()})
	wantAll(t, pdfText(t, r.call("scan_page", args{"tabId": inspected}).str("path")), "Still here")
	browser.call("Target.closeTarget", args{"targetId": tools.str("targetId")})
}

func TestExtensionStopsWhenThePersonCancels(t *testing.T) {
	r := onRoute(t, "extension")
	worker, settings := r.worker(), r.settings()
	asked := make(chan string, 64)
	stalled := serve(t, func(_ http.ResponseWriter, request *http.Request) {
		asked <- request.URL.Path
		<-request.Context().Done()
	})
	var urls []string
	for n := range 12 {
		urls = append(urls, fmt.Sprint(stalled, "/", n))
	}
	tabs := r.tabAddresses()
	settings.call("Page.bringToFront", nil)
	call := r.mcp().start("scan_page", args{"urls": urls})
	<-asked
	eventually(t, "Cancel is pressed", func() bool {
		xdotool(t, "mousemove", "--window", xdotool(t, "getactivewindow"), "1415", "115", "click", "1") // the bar's own button
		return settings.eval(`activity.textContent.includes("stopped by you")`) == true
	})
	text, _ := call.wait()
	wantAll(t, text, "STOPPED_BY_PERSON")
	wantNone(t, text, `"ok":true`, "TIMEOUT")
	if len(asked) > 5 {
		t.Errorf("the batch went on to %d more pages", len(asked))
	}
	wantDetached(worker)
	if now := r.tabAddresses(); fmt.Sprint(now) != fmt.Sprint(tabs) {
		t.Errorf("the tabs went from %v to %v", tabs, now)
	}
	eventually(t, "a later call works", func() bool {
		_, failed := r.mcp().start("scan_page", args{"url": "about:blank", "markdown": "only"}).wait()
		return !failed
	})
}

func TestExtensionGroupsTabsAndPutsThePersonBack(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	address := serveHTML(t, `<a href="/next" target="_blank">Tab</a> <button onclick="open('/small', '', 'width=300,height=300')">Window</button>
		<a href="data:text/plain,saved" download="saved.txt">Save</a><script>onbeforeunload = event => event.preventDefault()</script>`)
	tabs, view := r.tabAddresses(), r.personsView(worker)
	r.call("navigate", args{"url": address + "/start"})
	worker.until(`chrome.tabGroups.query({title: "Page Scanner", color: "green"}).then(([group]) => group && chrome.tabs.query({groupId: group.id})).then(all => all?.some(tab => tab.url.endsWith("/start")))`)
	for selector, path := range map[string]string{"text=Tab": "/next", "text=Window": "/small"} {
		wantAll(t, r.text("click", args{"selector": selector}), path)
		eventually(t, "the person has their tab back after "+path, func() bool {
			return strings.HasPrefix(r.personsView(worker), strings.TrimSuffix(view, "]"))
		})
		worker.eval(fmt.Sprintf(`chrome.tabs.query({url: "http://*%s"}).then(([tab]) => chrome.tabs.remove(tab.id))`, "/"+path[1:]))
	}
	wantAll(t, r.text("click", args{"selector": "text=Save"}), filepath.Join(r.user, "Downloads", "saved.txt"))
	r.call("tab_close", nil)
	if now := r.tabAddresses(); fmt.Sprint(now) != fmt.Sprint(tabs) || r.personsView(worker) != view {
		t.Errorf("the tabs went from %v to %v, and the view from %s to %s", tabs, now, view, r.personsView(worker))
	}
}

func TestExtensionCallsThePersonToATab(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	r.call("navigate", args{"url": serveHTML(t, "<title>Needs you</title>")})
	call := r.mcp().start("wait_for_human", args{"reason": "Sign in, please"})
	r.pressNotification(0)
	worker.until(`chrome.tabs.query({active: true, title: "Needs you"}).then(all => all.length === 1)`)
	r.pressNotification(1)
	text, _ := call.wait()
	wantAll(t, text, `"ready"`)
	worker.until("chrome.notifications.getAll().then(all => Object.keys(all).length === 0)")
	r.call("tab_close", nil)
}

func TestExtensionKeepsBlockedSitesFromAgents(t *testing.T) {
	r := onRoute(t, "extension")
	worker, settings := r.worker(), r.settings()
	requests := make(chan string, 64)
	bank := onHost(serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/favicon.ico" {
			requests <- request.URL.Path
		}
		_, _ = fmt.Fprint(w, "<title>Vault</title><p>Secret balance")
	}), "my.bank.test")
	portal := serveHTML(t, `<p>Portal <a href="`+bank+`/link">Bank</a><iframe src="`+bank+`/frame"></iframe>`)
	redirect := serve(t, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, bank+"/led", http.StatusFound)
	})
	open, framing := openByHand(worker, bank+"/open"), openByHand(worker, portal)
	r.call("tab_switch", args{"id": open})
	settings.enter("#blocked", " HTTPS://www.Bank.test/login \r\n\nno!site\n")
	t.Cleanup(func() { settings.enter("#blocked", "") })
	settings.until(`chrome.storage.local.get().then(({blocked}) => String(blocked) === "bank.test")`)
	wantAll(t, fmt.Sprint(settings.eval(`document.getElementById("blocked-problem").textContent`)), "no!site")
	wantDetached(worker)
	for len(requests) > 0 {
		<-requests
	}

	r.fails("NOT_ALLOWED", "get_content", nil)
	wantNone(t, r.text("list_tabs", nil), "bank.test", "Vault")
	for _, where := range []args{{"tabId": open}, {"tabId": framing}, {"url": bank}, {"url": redirect}, {"url": strings.Replace(bank, "bank.test", "BANK.test.", 1)}} {
		r.fails("NOT_ALLOWED", "scan_page", where)
	}
	wantAll(t, r.markdownOf(args{"url": portal}), "Portal")
	wantAll(t, r.markdownOf(args{"url": onHost(serveHTML(t, "<p>Other"), "notbank.test") + "/?bank.test"}), "Other")
	// Within another site's frame, either the request is stopped or the tab is refused.
	ad := onHost(serveHTML(t, `<iframe src="`+onHost(serveHTML(t, "Secret balance"), "bank.test")+`"></iframe>`), "ad.test")
	text, _ := r.mcp().start("scan_page", args{"url": serveHTML(t, `<iframe src="`+ad+`"></iframe>`), "markdown": "inline"}).wait()
	if wantNone(t, text, "Secret"); parse(text)["error"] != "NOT_ALLOWED" {
		wantNone(t, pdfText(t, parse(text).str("path")), "Secret")
	}
	r.call("tab_open", args{"url": portal + "/driven"})
	wantAll(t, r.text("evaluate", args{"expression": fmt.Sprintf(`fetch(%q, {mode: "no-cors"}).then(() => "sent", () => "stopped")`, bank)}), "stopped")
	r.fails("NOT_ALLOWED", "click", args{"selector": "text=Bank"})
	r.call("tab_close", nil)
	if len(requests) > 0 {
		t.Errorf("the blocked site was asked for %s", <-requests)
	}
}

func TestExtensionWorksBesideAPasswordManager(t *testing.T) {
	r := newRig(t)
	vault, _ := filepath.Abs("pages/extension/vault")
	t.Cleanup(r.openPersonsBrowser(vault))
	settings := r.settings()
	settings.press("[value=drive]")
	r.connectByHelper(settings)
	worker := r.worker()
	form := serveHTML(t, `<h1>Sign in</h1><input aria-label="User"><button onclick="this.after('Hello ' + document.querySelector('input').value)">Go</button>
		<div><template shadowrootmode="closed">Widget of the page</template></div>`)
	// A heartbeat that is only late is no reason to touch the page.
	r.call("navigate", args{"url": form + "/?plain"})
	plain := r.inspect("?plain")
	plain.eval(`changes = 0; new MutationObserver(() => changes++).observe(document, {childList: true, subtree: true})`)
	worker.eval("for (const until = Date.now() + 1300; Date.now() < until; );")
	if changes := plain.eval("changes"); changes != 0.0 {
		t.Errorf("the page was changed %v times", changes)
	}
	for _, root := range []string{"bare", "closed"} {
		wantAll(t, pdfText(t, r.call("scan_page", args{"url": form + "/?load-" + root}).str("path")), "Sign in", "Widget of the page")
		r.call("navigate", args{"url": form + "/?focus-" + root})
		r.call("fill", args{"selector": "input", "value": "Ada"})
		r.call("click", args{"selector": "button"})
		wantAll(t, r.text("get_content", nil), "Hello Ada", "Widget of the page")
	}
	// The person gets their menu back.
	page := r.inspect("focus-closed")
	r.mcp().close()
	r.client = nil
	page.call("Page.bringToFront", nil)
	page.until(`document.querySelector("vault-menu") !== null`)

	menu := r.inspect("/menu.html").eval("location.href").(string)
	r.fails("RESTRICTED_PAGE", "scan_page", args{"tabId": openByHand(worker, menu)})
	held := openByHand(worker, form+"/?load-closed")
	wantAll(t, r.fails("RESTRICTED_PAGE", "scan_page", args{"tabId": held}).String(), "another extension", "settings")
	r.allow(settings, "#sites", `{origins: ["<all_urls>"]}`)
	wantAll(t, r.markdownOf(args{"tabId": held}), "Sign in", "Widget of the page")
	page = r.inspect("load-closed")
	page.call("Page.bringToFront", nil)
	page.until(`document.querySelector("vault-menu") !== null`)
}

func TestExtensionSettingsPageIsAccessible(t *testing.T) {
	r := onRoute(t, "extension")
	r.call("list_tabs", nil)
	settings := r.settings()
	settings.call("Page.bringToFront", nil)
	settings.until(`activity.textContent.includes("Listed the tabs")`)
	settings.eval(readFile(t, "node_modules/axe-core/axe.min.js"))
	settings.eval(`pairing.hidden = false`)
	defer settings.eval(`pairing.hidden = true`)
	for _, scheme := range []string{"dark", "light"} {
		settings.call("Emulation.setEmulatedMedia", args{"features": []args{{"name": "prefers-color-scheme", "value": scheme}}})
		if found := settings.eval("axe.run().then(({violations}) => violations.map(({id, nodes}) => id + nodes[0].html).join())"); found != "" {
			t.Errorf("%s: %v", scheme, found)
		}
	}
}
