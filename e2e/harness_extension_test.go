// The extension route: a visible Chromium under Xvfb and a window manager, with the extension that install wrote,
// connected by pressing Connect on its settings page.

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/websocket"
)

const extensionOrigin = "chrome-extension://jpnklmnakemlpfkjgkmpbbfehkhlcplp"

func init() {
	routes["extension"] = func(t *testing.T, r *rig) {
		teardowns = append(teardowns, r.openPersonsBrowser())
		settings := r.settings()
		settings.press("[value=drive]")
		r.connectByHelper(settings)
	}
}

var sharedDisplay string

// display gives the DISPLAY variable of an X server with a window manager, which lasts for the run.
func display(t *testing.T) string {
	if sharedDisplay != "" {
		return sharedDisplay
	}
	start := func(cmd *exec.Cmd) {
		must(t, cmd.Start())
		teardowns = append(teardowns, func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() })
	}
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1600x1200x24", "-nolisten", "tcp", "-noreset")
	stdout, err := server.StdoutPipe()
	must(t, err)
	start(server)
	number, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	sharedDisplay = "DISPLAY=:" + strings.TrimSpace(number)
	manager := exec.Command("openbox", "--sm-disable")
	manager.Env = []string{sharedDisplay, "HOME=" + scratch}
	start(manager)
	eventually(t, "the window manager runs", func() bool { return xdotool(t, "get_num_desktops") != "" })
	return sharedDisplay
}

// xdotool acts as the person's hands. It gives what the command printed, which is nothing if it failed.
func xdotool(t *testing.T, arguments ...string) string {
	path, err := exec.LookPath("xdotool")
	must(t, err)
	cmd := exec.Command(path, arguments...)
	cmd.Env = []string{display(t)}
	printed, _ := cmd.Output()
	return strings.TrimSpace(string(printed))
}

// openPersonsBrowser installs into a new profile and starts a visible Chromium on it, with our extension and those
// in the given folders. A rig that has a profile starts that again.
func (r *rig) openPersonsBrowser(extensions ...string) (stop func()) {
	if r.profile == "" {
		var err error
		r.profile, err = os.MkdirTemp(scratch, "person")
		must(r.t, err)
		// Whoever loads an unpacked extension has turned this on, and Chromium reloads none without it.
		must(r.t, os.Mkdir(filepath.Join(r.profile, "Default"), 0o700))
		must(r.t, os.WriteFile(filepath.Join(r.profile, "Default", "Preferences"), []byte(`{"extensions":{"ui":{"developer_mode":true}}}`), 0o600))
		r.run("install", "--browser-dir", r.profile)
	}
	_ = os.Remove(filepath.Join(r.profile, "DevToolsActivePort"))
	env := []string{display(r.t), "HOME=" + r.user, "LANG=C.UTF-8", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	_, stop = startChromium(r.t, env, "--user-data-dir="+r.profile, "--window-size=1448,1100", "--window-position=0,0",
		"--hide-crash-restore-bubble", "--enable-unsafe-swiftshader", "--test-type", // no bar that warns of --no-sandbox
		"--load-extension="+strings.Join(append(extensions, filepath.Join(r.home, "extension")), ","))
	return stop
}

// settings gives the extension's settings page, which opens by itself after the first start.
func (r *rig) settings() *inspector {
	page := r.inspect(extensionOrigin + "/settings.html")
	page.until(`document.getElementById("phase")?.textContent > ""`)
	return page
}

// worker gives the extension's service worker, for asking Chrome what the person would see.
func (r *rig) worker() *inspector {
	worker := r.inspect(extensionOrigin + "/worker.js")
	worker.until("Boolean(globalThis.chrome?.tabs)")
	return worker
}

// inspectBrowser gives a connection to the browser itself.
func (r *rig) inspectBrowser() *inspector {
	socket, err := websocket.Dial(browserSocket(r.t, r.profile, "ws").String(), "", inspectorOrigin)
	must(r.t, err)
	r.t.Cleanup(func() { _ = socket.Close() })
	return &inspector{t: r.t, socket: socket}
}

func (i *inspector) targetID() string {
	return i.call("Target.getTargetInfo", nil).str("targetInfo.targetId")
}

// until waits for an expression to be true.
func (i *inspector) until(expression string) {
	i.t.Helper()
	eventually(i.t, expression, func() bool { return i.eval(expression) == true })
}

// press clicks an element as a person does.
func (i *inspector) press(selector string) {
	i.call("Runtime.evaluate", args{"expression": fmt.Sprintf("document.querySelector(%q).click()", selector), "userGesture": true})
}

// enter types into a field of the settings page, and leaves it.
func (i *inspector) enter(selector, text string) {
	i.eval(fmt.Sprintf(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("change", {bubbles: true}))`, selector, text))
}

// showsState waits until the settings page says so.
func (i *inspector) showsState(text string) {
	i.t.Helper()
	i.until(fmt.Sprintf(`document.querySelector("[role=status]").textContent.includes(%q)`, text))
}

// connectByHelper presses Connect for the first time.
func (r *rig) connectByHelper(settings *inspector) {
	r.allow(settings, "#connect", `{permissions: ["nativeMessaging"]}`)
	settings.showsState("Connected")
}

// allow presses what asks for a permission, and then Allow in Chromium's own dialog.
func (r *rig) allow(settings *inspector, selector, permission string) {
	allowed := func() bool { return settings.eval("chrome.permissions.contains("+permission+")") == true }
	focused := func() bool { return settings.eval("document.hasFocus()") == true }
	eventually(r.t, permission+" is allowed", func() bool {
		settings.call("Page.bringToFront", nil)
		eventually(r.t, "the settings have the focus", focused)
		settings.press(selector)
		eventually(r.t, "the dialog is open", func() bool { return !focused() || allowed() })
		eventually(r.t, "the dialog is answered", func() bool {
			if focused() || allowed() {
				return true
			}
			// The dialog ignores a press within half a second of its opening, or of another press. Tab leads to Allow.
			xdotool(r.t, "sleep", "0.6", "key", "Tab", "space", "sleep", "0.1")
			return false
		})
		return allowed()
	})
}

// pressNotification waits for the extension's notification and presses a button: 0 is "Show the tab", 1 is "Done".
// The desktop draws notifications, so the press is handed to the extension as Chromium would hand it.
func (r *rig) pressNotification(button int) {
	worker := r.worker()
	worker.until("chrome.notifications.getAll().then(all => Object.keys(all).length > 0)")
	worker.eval(fmt.Sprintf("chrome.notifications.getAll().then(all => chrome.notifications.onButtonClicked.dispatch(Object.keys(all)[0], %d))", button))
}
