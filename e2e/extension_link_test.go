// The extension's link: both ways of connecting, restarts, and what it lets a daemon do.

package e2e

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// connections counts how often an extension has connected.
func (r *rig) connections() int {
	return strings.Count(readFile(r.t, filepath.Join(r.home, "daemon.log")), "is connected")
}

func TestExtensionFromAnEmptyHomeThroughRestarts(t *testing.T) {
	r := makeRig(t, "Zoë's home")
	r.dir = t.TempDir()
	t.Cleanup(r.stop)
	stopBrowser := r.openPersonsBrowser()
	t.Cleanup(func() { stopBrowser() })
	settings := r.settings()
	settings.showsState("Not connected")
	wantAll(t, r.fails("NOT_SET_UP", "list_tabs", args{"waitSeconds": 0}).str("hint"), "Connect", "own")
	r.stop()
	r.connectByHelper(settings)
	// Nothing of it needs the binary that ran install, which may have moved.
	if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", r.daemonPID())); program != filepath.Join(r.home, "bin", "page-scanner") {
		t.Errorf("the helper started %s", program)
	}
	wantAll(t, r.run("doctor").String(), "a vector PDF", "through chrome-")
	id := r.call("list_tabs", nil).str("browserId")

	address := serveHTML(t, `<body style="color:#123456"><h1>Inbox</h1><button onclick="this.remove()">Delete</button>`)
	tab := r.run("tab", address).num("tabId")
	r.call("tab_switch", args{"id": tab})
	for tool, given := range map[string]args{"click": {"selector": "button"}, "evaluate": {"expression": "1"},
		"navigate": {"url": address}, "press_key": {"key": "Enter"}, "tab_close": nil} {
		wantAll(t, r.fails("NOT_ALLOWED", tool, given).String(), "capture only")
	}
	wantAll(t, r.text("snapshot", nil), `button "Delete"`)
	wantAll(t, r.text("get_content", args{"selector": "h1"}), "# Inbox")
	decodePNGFile(t, r.call("screenshot", args{"selector": "button"}).str("path"))
	r.call("check_page_status", nil)
	wantAll(t, pdfText(t, r.call("scan_page", args{"tabId": tab, "redact": []string{"h1"}}).str("path")), "Delete")
	wantAll(t, readFile(t, filepath.Join(r.call("extract_design", args{"crawl": address, "minUses": 1}).str("directory"), "tokens.css")), "#123456")

	stalled, asked := stalledSite(t)
	call := r.mcp().start("scan_page", args{"url": stalled})
	await(t, "the page is requested", asked)
	settings.press("#connect")
	settings.showsState("Not connected")
	text, _ := call.wait()
	wantAll(t, text, "BROWSER_GONE")
	wantDetached(settings)
	settings.until(fmt.Sprintf("chrome.tabs.query({}).then(all => Math.max(...all.map(tab => tab.id)) === %d)", tab)) // the scan's has closed
	r.fails("NO_BROWSER", "list_tabs", args{"waitSeconds": 0.5})

	comesBackAfter := func(what string, cause func()) {
		before := r.connections()
		cause()
		eventually(t, "it is back after "+what, func() bool {
			text, _ := r.mcp().start("list_tabs", args{"waitSeconds": 1}).wait()
			return r.connections() > before && parse(text)["browserId"] == id
		})
	}
	comesBackAfter("Connect", func() {
		terminal := exec.CommandContext(t.Context(), "script", "-qec", "timeout --foreground 100 "+binary+" install", "/dev/null")
		terminal.Env = r.env
		shown, err := terminal.StdoutPipe()
		must(t, err)
		must(t, terminal.Start())
		last := ""
		for lines := bufio.NewScanner(shown); lines.Scan(); {
			if last = lines.Text(); strings.HasPrefix(last, "Waiting for the browser") {
				settings.press("#connect")
			}
		}
		wantAll(t, last, "Connected: Chrome ("+id+")")
		must(t, terminal.Wait())
	})
	comesBackAfter("a new token", func() { r.run("pair", "--rotate") })
	comesBackAfter("a killed daemon", func() { must(t, syscall.Kill(r.daemonPID(), syscall.SIGKILL)) })
	comesBackAfter("stop", func() {
		r.stop()
		if settings.showsState("Ready"); r.run("status")["daemon"] != nil {
			t.Error("the helper started the daemon that the person had stopped")
		}
	})
	r.call("tab_switch", args{"id": tab})
	comesBackAfter("the worker's end", func() {
		settings.call("ServiceWorker.enable", nil)
		settings.call("ServiceWorker.stopAllWorkers", nil)
	})
	wantDetached(settings)
	comesBackAfter("a restart of the browser, with an older extension", func() {
		pid := chromePID(t, r.profile)
		r.inspectBrowser().send("Browser.close", nil)
		eventually(t, "the browser has closed", func() bool { return !lives(pid) })
		stopBrowser()
		r.stop()
		for _, path := range []string{filepath.Join(r.home, "install.json"), filepath.Join(r.home, "extension", "manifest.json")} {
			older := regexp.MustCompile(`"[\d.]+\+\w+"`).ReplaceAllString(readFile(t, path), `"0.9.0+00"`)
			must(t, os.WriteFile(path, []byte(older), 0o600))
		}
		before := r.connections()
		stopBrowser = r.openPersonsBrowser()
		eventually(t, "the helper has started the daemon", func() bool { return r.connections() > before })
	})
	if status := r.run("status"); !strings.HasPrefix(status.list("browsers")[0].str("version"), status.str("version")+"+") {
		t.Errorf("the extension was not refreshed: %v", status)
	}
}

func TestExtensionByPortBesideAnotherProfile(t *testing.T) {
	first := onRoute(t, "extension")
	second := *first
	second.profile = t.TempDir() // install has not seen it, so it has no helper
	t.Cleanup(second.openPersonsBrowser())
	settings := second.settings()
	t.Cleanup(func() {
		settings.press("[value=helper]")
		eventually(t, "the first profile is alone", func() bool { _, code := first.cli("tabs"); return code == 0 })
	})
	pairing := first.run("pair")
	// A field whose text is not stored yet keeps it when another setting is stored.
	settings.eval(`token.value = "on its way"`)
	settings.enter("#name", " Work ")
	settings.press("[value=port]")
	settings.until("!pairing.hidden")
	wantEqual(t, "the token's field", settings.eval("token.value"), any("on its way"))
	settings.enter("#port", strconv.Itoa(pairing.num("port")))
	settings.enter("#token", " "+pairing.str("token")+" ")
	waiting := first.mcp().start("list_tabs", args{"browserId": "work", "waitSeconds": 60})
	settings.press("#connect")
	text, _ := waiting.wait()
	wantAll(t, text, `"label":"Work"`)
	wantAll(t, first.fails("NO_BROWSER", "list_tabs", nil).str("message"), `"Work"`, `"Chrome"`)

	address := serveHTML(t, "<title>Only at work</title><p>By port")
	window := second.worker().eval(`chrome.windows.create({url: "about:blank"}).then(window => window.id)`)
	older := parse(text).list("windows")[0].num("windowId")
	tab := first.run("tab", address, "--browser", "Work", "--window", strconv.Itoa(older)).num("tabId")
	wantAll(t, first.text("list_tabs", args{"browserId": "Work"}), fmt.Sprintf(`"tabId":%d,"windowId":%d,`, tab, older), fmt.Sprintf("%.0f", window))
	wantNone(t, first.text("list_tabs", args{"browserId": "Chrome"}), "Only at work")
	wantAll(t, first.markdownOf(args{"tabId": tab, "browserId": "Work"}), "By port")

	token := first.run("pair", "--rotate").str("token")
	settings.showsState("does not hold this token")
	eventually(t, "only the helper is back", func() bool {
		text, _ := first.mcp().start("list_tabs", nil).wait()
		return parse(text)["label"] == "Chrome"
	})
	settings.enter("#token", token)
	first.call("list_tabs", args{"browserId": "Work"})
}

// standIn plays the daemon, to ask of the extension what the real one never does.
type standIn struct {
	t      *testing.T
	socket *websocket.Conn
	lines  *json.Decoder
	lastID int
	events []result
}

func (d *standIn) send(message args) {
	must(d.t, json.NewEncoder(d.socket).Encode(message))
}

// read gives nil once the extension has hung up.
func (d *standIn) read() (message result) {
	_ = d.lines.Decode(&message)
	return message
}

// greet answers the hello with the proof that a token gives, and gives the extension's answer.
func (d *standIn) greet(token, port string) result {
	mac := hmac.New(sha256.New, []byte(token))
	_, _ = fmt.Fprintf(mac, "daemon\nextension\n%s\nours\n%s", d.read().str("nonce"), port)
	d.send(args{"nonce": "ours", "proof": fmt.Sprintf("%x", mac.Sum(nil)), "error": args{"message": "Planted"}})
	return d.read()
}

// ask gives the reply to a request. One for a session is a DevTools call.
func (d *standIn) ask(session, method string, params args) result {
	d.lastID++
	d.send(args{"id": d.lastID, "sessionId": session, "method": method, "params": params})
	for message := d.read(); message != nil; message = d.read() {
		if message["method"] == nil && message.num("id") == d.lastID {
			return message
		}
		d.events = append(d.events, message)
	}
	d.t.Fatalf("%s got no reply", method)
	return nil
}

func TestExtensionHoldsItsOwnAgainstADaemon(t *testing.T) {
	r := newRig(t)
	t.Cleanup(r.openPersonsBrowser())
	settings := r.settings()
	dialed := make(chan *standIn, 64)
	port := strings.TrimPrefix(serve(t, websocket.Handler(func(socket *websocket.Conn) {
		_ = socket.SetDeadline(time.Now().Add(patience))
		dialed <- &standIn{t: t, socket: socket, lines: json.NewDecoder(socket)}
		<-t.Context().Done()
	}).ServeHTTP), "http://127.0.0.1:")
	next := func() *standIn {
		eventually(t, "the extension dials", func() bool { return len(dialed) > 0 })
		return <-dialed
	}

	// The settings as the first release stored them, but for the port.
	released := parse(readFile(t, "../testdata/released/extension-settings-1.json"))
	released["port"], _ = strconv.Atoi(port)
	settings.eval("chrome.storage.local.set(" + released.String() + ")")
	if answer := next().greet("another token", port); answer != nil {
		t.Errorf("a listener without the token was told %v", answer)
	}
	settings.showsState("does not hold this token")
	settings.until(fmt.Sprintf(`[...document.forms[0].elements].filter(field => /radio|checkbox/.test(field.type) ? field.checked : field.value)
		.map(field => field.value).join() === "Work,port,%s,%s,drive,bank.example\nmail.example,ads,chat"`, port, released["token"]))
	d := next()
	wantNone(t, d.greet(released.str("token"), port).String(), released.str("token"))
	d.send(args{"ok": true})
	hello := d.read()
	wantAll(t, hello.String(), `"id":"chrome-0a1b2c"`, `"name":"Work"`, `"drive":true`, `"hide":["ads","chat"]`)
	d.send(args{"id": hello["id"], "result": args{"reloadFor": ""}})
	d.send(args{"id": d.read()["id"], "result": args{}})
	settings.press("[value=capture]")
	wantAll(t, d.read().String(), `"drive":false`)

	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=SECRET")
		w.Header().Set("X-Token", "SECRET")
		_, _ = fmt.Fprint(w, `<!doctype html><title>Untouched</title><script>
			fetch("/api", {method: "POST", body: "SECRET", headers: {Authorization: "SECRET"}}).then(() => confirm("Delete all?"))</script>`)
	})
	attach := func(tab int) (session string) {
		wantNone(t, d.ask("", "attach", args{"tabId": tab}).String(), "error")
		return fmt.Sprint(tab, "/")
	}
	refused := func(session, method string, params args) {
		t.Helper()
		if reply := d.ask(session, method, params); reply.str("error.error") != "NOT_ALLOWED" && reply.str("error.error") != "RESTRICTED_PAGE" {
			t.Errorf("%s %v gave %v", method, params, reply)
		}
	}
	tab := openByHand(settings, serveHTML(t, "<title>Untouched</title>"))
	persons := attach(tab)
	for _, method := range []string{"Runtime.evaluate", "Runtime.callFunctionOn", "Input.insertText", "Page.addScriptToEvaluateOnNewDocument",
		"Page.reload", "Page.navigate", "Page.handleJavaScriptDialog", "Page.bringToFront", "DOM.setAttributeValue", "Network.getCookies",
		"Fetch.enable", "Fetch.fulfillRequest", "Network.loadNetworkResource"} {
		refused(persons, method, args{"url": address})
	}
	refused("", "closeTab", args{"tabId": tab})
	frame := d.ask(persons, "Page.getFrameTree", args{}).str("result.frameTree.frame.id")
	world := d.ask(persons, "Page.createIsolatedWorld", args{"frameId": frame}).num("result.executionContextId")
	script := func(name, function any, given ...args) args {
		return args{"tabId": tab, "contextId": world, "script": name, "function": function, "args": append([]args{}, given...)}
	}
	refused("", "loadScripts", args{"tabId": tab, "contextId": world, "scripts": []string{"base", "../worker"}})
	d.ask("", "loadScripts", args{"tabId": tab, "contextId": world, "scripts": []string{"base", "layout", "act"}})
	for _, call := range []args{script("act", "fill"), script("layout", "setAttribute"), script("base", "addSheet"), script([]string{"act"}, "fill")} {
		refused("", "callScript", call)
	}
	wantAll(t, d.ask("", "callScript", script("base", "describe", args{"unserializableValue": "document.title = 'Ran'"})).String(), "Untouched")

	own := attach(d.ask("", "openTab", args{}).num("result.tabId"))
	for _, url := range []string{"javascript:1", " JavaScript:1", "data:text/html,1", "view-source:" + address, "chrome://settings",
		extensionOrigin + "/settings.html", "https://chromewebstore.google.com/", "https://user@www.BANK.example./", "blob:https://mail.example/1"} {
		refused(own, "Page.navigate", args{"url": url})
	}
	d.ask(own, "Page.enable", args{})
	d.ask(own, "Network.enable", args{})
	d.ask(own, "Page.navigate", args{"url": address})
	for !strings.Contains(fmt.Sprint(d.events), "Page.javascriptDialogOpening") {
		event := d.read()
		if d.events = append(d.events, event); event == nil {
			t.Fatal("no dialog opened")
		}
	}
	settings.until("chrome.tabGroups.query({}).then(all => all.length === 0)") // these settings turn grouping off
	refused(own, "Page.handleJavaScriptDialog", args{"accept": true})
	wantNone(t, d.ask(own, "Page.handleJavaScriptDialog", args{"accept": false}).String(), "error")
	wantAll(t, fmt.Sprint(d.events), `"method":"POST"`, "Network.responseReceived")
	wantNone(t, fmt.Sprint(d.events), "SECRET", "U0VDUkVU")
}
