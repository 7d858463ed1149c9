// Browsers that the tests start themselves, and a view into them that does not go through the product.

package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

const inspectorOrigin = "http://inspector.test"

var inspectorFlags = []string{"--remote-debugging-port=0", "--remote-allow-origins=" + inspectorOrigin}

// startChromium starts a browser that can be inspected, with further variables and flags, and gives its profile.
func startChromium(t *testing.T, env []string, flags ...string) (profile string, stop func()) {
	profile, err := os.MkdirTemp(scratch, "profile")
	must(t, err)
	// Chromium's own trimmings take seconds of a processor that the tests need.
	lean := []string{"--user-data-dir=" + profile, "--animation-duration-scale=0", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup"}
	cmd := exec.Command("chromium", slices.Concat(lean, chromeFlags, inspectorFlags, flags, []string{"about:blank"})...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + profile}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	return profile, func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	}
}

// browserSocket waits until the browser on a profile listens, and gives the address of its own DevTools socket.
func browserSocket(t *testing.T, profile, scheme string) *url.URL {
	var lines []string
	eventually(t, "the browser listens", func() bool {
		data, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		lines = strings.Fields(string(data))
		return len(lines) == 2
	})
	return &url.URL{Scheme: scheme, Host: "127.0.0.1:" + lines[0], Path: lines[1]}
}

func devToolsPort(t *testing.T, profile string) string {
	return browserSocket(t, profile, "http").Port()
}

// inspector is a DevTools connection to one target.
type inspector struct {
	t      *testing.T
	socket *websocket.Conn
	lastID int
}

// inspect connects to the page or the worker whose address holds the given text, once there is one.
func (r *rig) inspect(address string) *inspector {
	r.t.Helper()
	socketURL := ""
	eventually(r.t, "a target has "+address, func() bool {
		response, err := http.Get("http://127.0.0.1:" + devToolsPort(r.t, r.profile) + "/json/list")
		must(r.t, err)
		defer func() { _ = response.Body.Close() }()
		var targets []result
		must(r.t, json.NewDecoder(response.Body).Decode(&targets))
		for _, target := range slices.Backward(targets) {
			if strings.Contains(target.str("url"), address) {
				socketURL = target.str("webSocketDebuggerUrl")
			}
		}
		return socketURL != ""
	})
	socket, err := websocket.Dial(socketURL, "", inspectorOrigin)
	must(r.t, err)
	r.t.Cleanup(func() { _ = socket.Close() })
	return &inspector{t: r.t, socket: socket}
}

// send makes a call without waiting, for one that ends the target.
func (i *inspector) send(method string, params args) {
	i.lastID++
	must(i.t, i.socket.SetDeadline(time.Now().Add(patience)))
	must(i.t, websocket.JSON.Send(i.socket, args{"id": i.lastID, "method": method, "params": params}))
}

func (i *inspector) call(method string, params args) result {
	i.t.Helper()
	i.send(method, params)
	for {
		var message result
		must(i.t, websocket.JSON.Receive(i.socket, &message))
		if message.num("id") == i.lastID {
			if message["error"] != nil {
				i.t.Fatalf("%s: %v", method, message)
			}
			return message["result"].(map[string]any)
		}
	}
}

// eval gives the value of an expression in the page's own world.
func (i *inspector) eval(expression string) any {
	i.t.Helper()
	res := i.call("Runtime.evaluate", args{"expression": expression, "returnByValue": true, "awaitPromise": true})
	if res["exceptionDetails"] != nil {
		i.t.Fatalf("%s: %v", expression, res)
	}
	return res.get("result.value")
}

// personsTab opens an address in a tab that the product holds nothing of, as a person's is.
func (r *rig) personsTab(address string) (int, *inspector) {
	r.t.Helper()
	id := r.run("tab", address).num("tabId")
	page := r.inspect(address)
	r.t.Cleanup(func() { _ = websocket.JSON.Send(page.socket, args{"id": -1, "method": "Page.close"}) })
	return id, page
}
