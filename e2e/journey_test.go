// A whole errand in a visible browser, during which the person keeps their window and their tab.

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// serveOffice serves a site with a sign-in, then a human check, then a form whose answer can be downloaded.
func serveOffice(t *testing.T) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		has := func(name string) bool { _, err := r.Cookie(name); return err == nil }
		grant := func(name string) {
			http.SetCookie(w, &http.Cookie{Name: name, Value: "1", HttpOnly: true})
			http.Redirect(w, r, "/claims", http.StatusSeeOther)
		}
		_, port, _ := strings.Cut(r.Host, ":") // cookies do not tell ports apart
		user, human := "user"+port, "human"+port
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch {
		case r.FormValue("user") == "ada" && r.FormValue("password") == "hunter2":
			grant(user)
		case !has(user):
			_, _ = io.WriteString(w, `<form method=post><label>User <input name=user></label>
				<label>Password <input name=password type=password></label><button>Sign in</button></form>`)
		case r.URL.Path == "/passed":
			grant(human)
		case !has(human):
			_, _ = io.WriteString(w, `<form action=/passed><div class=h-captcha><button>I am human</button></div></form>`)
		case r.URL.Path == "/receipt":
			w.Header().Set("Content-Disposition", `attachment; filename="receipt.txt"`)
			_, _ = io.WriteString(w, "Received.")
		case r.Method == http.MethodPost:
			file, _, err := r.FormFile("proof")
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			proof, _ := io.ReadAll(file)
			_, _ = fmt.Fprintf(w, `<p>Filed %s for %s with %s.</p><a href=/receipt>Receipt</a> <a href=/terms target=_blank>Terms</a>`,
				r.FormValue("kind"), r.FormValue("amount"), proof)
		default:
			_, _ = io.WriteString(w, `<form method=post enctype=multipart/form-data><label>Amount <input name=amount></label>
				<label>Kind <select name=kind><option>Food<option>Travel</select></label>
				<label>Proof <input name=proof type=file></label><button>Send</button></form>`)
		}
	})
}

// visibleRig is onRoute with a browser that is on the screen. The person's rig is that already.
func visibleRig(t *testing.T, shared *rig) *rig {
	if shared.route == "extension" {
		return shared
	}
	r := newRig(t)
	r.route, r.env = shared.route, append(r.env, display(t))
	if r.route == "own" {
		routes["own"](t, r)
		r.run("open")
	} else {
		var stop func()
		r.profile, stop = startChromium(t, []string{display(t)})
		t.Cleanup(stop)
		r.env = append(r.env, "CHROME_HOST=127.0.0.1", "CHROME_PORT="+devToolsPort(t, r.profile))
	}
	// Over DevTools, only its address tells the active tab from another blank one.
	r.inspect("about:blank").call("Page.navigate", args{"url": site + "/drive/pane.html"})
	return r
}

func TestAnErrandLeavesThePersonUndisturbed(t *testing.T) {
	other := exec.Command("xmessage", "-title", "elsewhere", "The person's own work")
	other.Env = []string{display(t)}
	must(t, other.Start())
	t.Cleanup(func() { _ = other.Process.Kill(); _ = other.Wait() })
	elsewhere := ""
	eventually(t, "the other window is open", func() bool { elsewhere = xdotool(t, "search", "--name", "elsewhere"); return elsewhere != "" })
	eachRoute(t, func(t *testing.T, r *rig) {
		r = visibleRig(t, r)
		office := serveOffice(t)
		must(t, os.WriteFile(filepath.Join(r.dir, "ticket.txt"), []byte("a ticket"), 0o600))
		activeTabs := func() (ids []int) {
			for _, tab := range r.call("list_tabs", nil).list("tabs") {
				if tab["active"] == true {
					ids = append(ids, tab.num("tabId"))
				}
			}
			return ids
		}
		eventually(t, "the browser has a window", func() bool { return len(activeTabs()) > 0 })
		persons := activeTabs()
		eventually(t, "the person is at their other window", func() bool {
			xdotool(t, "windowactivate", elsewhere)
			return xdotool(t, "getactivewindow") == elsewhere
		})
		undisturbed := func(after string) {
			t.Helper()
			if window, tabs := xdotool(t, "getactivewindow"), activeTabs(); window != elsewhere || !slices.Equal(tabs, persons) {
				t.Fatalf("after %s the window is %s and the tabs are %v, not %s and %v", after, window, tabs, elsewhere, persons)
			}
		}
		do := func(tool string, a args) string {
			t.Helper()
			reply := r.text(tool, a)
			undisturbed(fmt.Sprint(tool, a))
			return reply
		}

		do("navigate", args{"url": office})
		do("fill", args{"selector": "text=User", "value": "ada"})
		do("fill", args{"selector": "text=Password", "value": "hunter2"})
		wantAll(t, do("press_key", args{"key": "Enter"}), "human_verification_needed", "hcaptcha")
		wait := r.mcp().start("wait_for_human", args{"reason": "Pass the check"})
		awaitPrompt(t, r.mcp())
		undisturbed("calling the person")
		r.inspect(office).press("button")
		wantStatus(t, wait, "ready")

		do("fill", args{"selector": "text=Amount", "value": "42"})
		do("click", args{"selector": "[name=amount]", "button": "right"})
		do("click", args{"selector": "select"})
		do("fill", args{"selector": "text=Kind", "value": "Travel"})
		chooser := parse(do("click", args{"selector": "[name=proof]"})).str("fileChooser")
		do("fill", args{"selector": chooser, "value": "ticket.txt"})
		do("screenshot", nil)
		wantAll(t, do("click", args{"selector": "text=Send"}), `"navigated":true`)
		wantAll(t, do("get_content", nil), "Filed Travel for 42 with a ticket.")
		saved := parse(do("click", args{"selector": "text=Receipt"})).list("downloads")
		if len(saved) != 1 || readFile(t, saved[0].str("path")) != "Received." {
			t.Errorf("downloads: %v", saved)
		}

		// Chrome itself raises its window for a popup. The person's tab is put back.
		popups := parse(r.click("text=Terms")).list("newTabs")
		eventually(t, "the person has their tab back", func() bool { return slices.Equal(activeTabs(), persons) })
		if len(popups) != 1 {
			t.Fatalf("new tabs: %v", popups)
		}
		r.call("tab_close", args{"id": popups[0].num("id")})
		r.call("tab_close", nil)
	})
}
