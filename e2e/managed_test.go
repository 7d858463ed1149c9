// A Chrome under an organisation's policies, one that is debugged by the person's leave, and one whose
// notifications are hidden.

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// underPolicy gives a folder with a `chromium` that alone sees the policies, in a mount namespace of its own.
func underPolicy(t *testing.T, policies string) string {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "etc/policies/managed"), 0o777))
	must(t, os.WriteFile(filepath.Join(dir, "etc/policies/managed/test.json"), []byte(policies), 0o666))
	chromium, err := exec.LookPath("chromium")
	must(t, err)
	// Chrome holds an extension's debugging to the policies by a feature that Chromium leaves off.
	script := fmt.Sprintf(`#!/bin/sh
exec unshare --map-root-user --mount sh -c 'mount --bind "$0" /etc/chromium && exec "$@"' %q %q \
	--enable-features=ExtensionDebuggerStrictPolicyRestrictions "$@"
`, filepath.Join(dir, "etc"), chromium)
	must(t, os.WriteFile(filepath.Join(dir, "chromium"), []byte(script), 0o700))
	return dir
}

func TestAPolicyThatStopsTheManagedChromeIsNamed(t *testing.T) {
	for policy, value := range map[string]string{"RemoteDebuggingAllowed": "false", "HeadlessMode": "2", "DeveloperToolsAvailability": "2"} {
		t.Run(policy, func(t *testing.T) {
			r := newRig(t)
			r.env = append(r.env, "CHROME_PATH="+filepath.Join(underPolicy(t, fmt.Sprintf(`{%q: %s}`, policy, value)), "chromium"))
			refusal, code := r.cli("scan", serveHTML(t, "<p>Text"))
			if code == 0 || refusal.str("hint") == "" || !strings.Contains(refusal.String(), policy) {
				t.Errorf("exit %d: %v", code, refusal)
			}
		})
	}
}

// connectUnderPolicy presses Connect for the helper, and then takes the way that is left: a port and a token.
func connectUnderPolicy(t *testing.T, policies string, told ...string) *rig {
	r := newRig(t)
	t.Setenv("PATH", underPolicy(t, policies)+":"+os.Getenv("PATH"))
	t.Cleanup(r.openPersonsBrowser())
	settings := r.settings()
	r.allow(settings, "#connect", `{permissions: ["nativeMessaging"]}`)
	for _, words := range told {
		settings.showsState(words)
	}
	r.connectByPort(settings)
	return r
}

// connectByPort leaves it to the next call to start the daemon, which an extension cannot do through a port.
func (r *rig) connectByPort(settings *inspector) {
	pairing := r.run("pair", "--no-wait")
	settings.press("[value=port]")
	settings.until(`!pairing.hidden && document.getElementById("connect").textContent === "Connect"`)
	settings.enter("#port", fmt.Sprint(pairing.num("port")))
	settings.enter("#token", pairing.str("token"))
	settings.press("#connect")
}

func TestAPolicyThatStopsTheHelperIsNamed(t *testing.T) {
	r := connectUnderPolicy(t, `{"NativeMessagingUserLevelHosts": false}`, "NativeMessagingUserLevelHosts", "page-scanner pair")
	wantAll(t, r.run("tabs").str("browserId"), "chrome-")
}

func TestAPolicyThatStopsTheExtensionIsNamed(t *testing.T) {
	r := connectUnderPolicy(t, `{"DisableScreenshots": true}`, "restricted by policy", `"own"`)
	refusal, _ := r.cli("scan", serveHTML(t, "<p>Text"))
	wantAll(t, refusal.String(), "DisableScreenshots", "no tab of this browser", "`own`")
}

// Allowing debugging at chrome://inspect takes a click in Chrome's own dialog for each connection. So a proxy gives
// a real browser that port's manners: no /json, and one path.
func TestThePortOfAChromeThatWasAllowedByThePerson(t *testing.T) {
	socket := browserSocket(t, onRoute(t, "cdp").profile, "http")
	proxy := &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL = socket }}
	endpoint := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/devtools/browser" {
			proxy.ServeHTTP(w, request)
		} else {
			http.NotFound(w, request)
		}
	})
	port := endpoint[strings.LastIndex(endpoint, ":")+1:]
	scanned := newRig(t).run("scan", serveHTML(t, "<p>By leave"), "--host", "127.0.0.1", "--port", port)
	wantAll(t, pdfText(t, scanned.str("path")), "By leave")
}

func TestTheToolbarButtonCallsThePersonToo(t *testing.T) {
	r := onRoute(t, "extension")
	worker := r.worker()
	r.call("navigate", args{"url": serveHTML(t, "<title>Waits for you</title>")})
	call := r.mcp().start("wait_for_human", args{"reason": "Sign in <b>now</b>"})
	worker.until(`chrome.action.getBadgeText({}).then(text => text === "?")`)
	worker.eval(`chrome.action.getPopup({}).then(url => chrome.tabs.create({url, active: false}))`)
	list := r.inspect(extensionOrigin + "/waiting.html")
	list.until(`document.querySelector("main p")?.textContent === "Sign in <b>now</b>"`)
	list.press("button")
	worker.until(`chrome.tabs.query({active: true, title: "Waits for you"}).then(all => all.length === 1)`)
	list.send("Runtime.evaluate", args{"expression": `document.querySelector(".primary").click()`})
	text, _ := call.wait()
	wantAll(t, text, `"ready"`)
	worker.until(`Promise.all([chrome.action.getBadgeText({}), chrome.action.getPopup({})]).then(both => both.join("") === "")`)
	r.call("tab_close", nil)
}
