// The route through the extension in the person's own browser, and the daemon's end of the link to it.

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log"
	"strconv"
	"strings"
	"sync/atomic"
)

// extensionRoute passes each call on. What may be done is decided at the other end, in extension/policy.js.
type extensionRoute struct {
	link    *link
	browser *browser
	chosen  atomic.Pointer[routePolicy]
}

// extensionHello is the extension's first request.
type extensionHello struct {
	Protocol int
	ID       string
	Name     string
	Version  string // absent in 1.0.0
	Build    string // of the files that it was loaded from, if install wrote them
	routePolicy
}

// serveExtension answers an extension, and lends its browser to calls until the link ends.
// The editor's requests, which run tools, go to editor.
func serveExtension(peer bridgePeer, pool *browserPool, installedBuild string,
	editor func(ctx context.Context, b *browser, method string, params json.RawMessage) (any, error)) {
	l := newLink(peer.wire, fail(errBrowserGone, "The person's browser disconnected.").
		hint("Repeat the call when the Page Scanner extension's settings say Connected."))
	r := &extensionRoute{link: l, browser: newBrowser(l, "", "", "extension")}
	r.browser.route, l.onEvent = r, r.handle
	var greeted, lent atomic.Bool
	l.onRequest = func(ctx context.Context, method string, params json.RawMessage) (any, error) {
		switch {
		case method == "hello" && !greeted.Swap(true):
			return r.greet(params, installedBuild)
		case method == "lend" && r.chosen.Load() != nil && !lent.Swap(true):
			_, err := updateConfig(ctx, func(cfg *config) { cfg.Connected = true })
			log.Printf("the browser %s (%q) is connected", r.browser.id, r.browser.label)
			pool.addExtension(r.browser)
			return nil, err
		case (method == "editorCapture" || method == "editorExport") && r.chosen.Load() != nil:
			return editor(ctx, r.browser, method, params)
		}
		return nil, fail(errVersion, "page-scanner %s has no %q for the extension.", version, method).hint("Update page-scanner.")
	}
	l.run()
}

// greet tells the extension whether newer files are waiting for it. The helper shook hands with its own protocol
// number, so the extension's is checked here.
func (r *extensionRoute) greet(params json.RawMessage, installedBuild string) (any, error) {
	var hello extensionHello
	if err := json.Unmarshal(params, &hello); err != nil {
		return nil, err
	}
	answer := object{"version": version, "reloadFor": ""}
	if hello.Build != "" && hello.Build != installedBuild {
		answer["reloadFor"] = installedBuild
	}
	r.browser.id, r.browser.label = shorten(hello.ID, 40), shorten(hello.Name, 60)
	r.browser.version = shorten(cmp.Or(hello.Build, hello.Version, "1.0.0"), 40)
	if hello.Protocol == bridgeProtocol {
		r.chosen.Store(&hello.routePolicy)
	} else if answer["reloadFor"] == "" {
		older := "page-scanner"
		if hello.Protocol < bridgeProtocol {
			older = "the extension"
		}
		return nil, fail(errVersion, "The extension and page-scanner %s do not match.", version).hint("Update %s.", older)
	}
	return answer, nil
}

func (r *extensionRoute) handle(m linkMessage) {
	switch m.Method {
	case "policy":
		var chosen routePolicy
		if json.Unmarshal(m.Params, &chosen) == nil {
			r.chosen.Store(&chosen)
		}
	case "announce":
		var news browserEvent
		if json.Unmarshal(m.Params, &news) == nil {
			r.browser.announce(news)
		}
	case "detached":
		var lost struct {
			TabID int
			Cause json.RawMessage
		}
		if json.Unmarshal(m.Params, &lost) == nil {
			r.browser.detached(lost.TabID, parseFailure(lost.Cause))
		}
	default:
		number, session, _ := strings.Cut(m.Session, "/")
		tab, _ := strconv.Atoi(number)
		r.browser.deliver(tab, cdpEvent{session, m.Method, m.Params})
	}
}

func (r *extensionRoute) policy() routePolicy { return *r.chosen.Load() }

func (r *extensionRoute) listTabs(ctx context.Context) (list tabList, err error) {
	err = r.link.call(ctx, "listTabs", nil, &list)
	return list, err
}

func (r *extensionRoute) openTab(ctx context.Context, windowID int) (int, error) {
	var opened tabInfo
	err := r.link.call(ctx, "openTab", object{"windowId": windowID}, &opened)
	return opened.TabID, err
}

func (r *extensionRoute) closeTab(ctx context.Context, tab int) error {
	return r.link.call(ctx, "closeTab", object{"tabId": tab}, nil)
}

// checkExtensionVersion refuses an older release's extension, whose in-page scripts would give wrong answers. One that
// was loaded from install's folder has reloaded by now.
func checkExtensionVersion(label, itsVersion string) error {
	if !versionNewer(version, itsVersion) {
		return nil
	}
	return fail(errVersion, "The extension in %s is version %s, and page-scanner is %s.", label, itsVersion, version).
		hint("Run `page-scanner install`, and in chrome://extensions load the folder that it names, or a new copy of it.")
}

func (r *extensionRoute) attach(ctx context.Context, tab int) error {
	if err := checkExtensionVersion(r.browser.label, r.browser.version); err != nil {
		return err
	}
	return r.link.call(ctx, "attach", object{"tabId": tab}, nil)
}

func (r *extensionRoute) detach(ctx context.Context, tab int) error {
	return r.link.call(ctx, "detach", object{"tabId": tab}, nil)
}

func (r *extensionRoute) send(ctx context.Context, tab int, session, method string, params any) (json.RawMessage, error) {
	return r.link.request(ctx, fmt.Sprintf("%d/%s", tab, session), method, params)
}

func (r *extensionRoute) loadScripts(ctx context.Context, load scriptLoad) (json.RawMessage, error) {
	return r.link.request(ctx, "", "loadScripts", load)
}

func (r *extensionRoute) callScript(ctx context.Context, call scriptCall) (json.RawMessage, error) {
	return r.link.request(ctx, "", "callScript", call)
}

func (r *extensionRoute) installScript(ctx context.Context, call scriptCall) (json.RawMessage, error) {
	return r.link.request(ctx, "", "installScript", call)
}

func (r *extensionRoute) allowPause(ctx context.Context, tab int, allowed bool) error {
	return r.link.call(ctx, "allowPause", object{"tabId": tab, "allowed": allowed}, nil)
}

func (r *extensionRoute) dropSiteZoom(ctx context.Context, tab int) (float64, error) {
	var result struct{ Zoom float64 }
	err := r.link.call(ctx, "dropSiteZoom", object{"tabId": tab}, &result)
	return result.Zoom, err
}

func (r *extensionRoute) prompt(ctx context.Context, tab int, reason string) error {
	return r.link.call(ctx, "prompt", object{"tabId": tab, "reason": shorten(reason, 300)}, nil)
}

// noteFront has nothing to do: the extension puts the person's tab back by itself.
func (r *extensionRoute) noteFront(context.Context) (putBack func()) { return func() {} }

func (r *extensionRoute) extraBrowsers(context.Context, int) iter.Seq[*browser] {
	return func(func(*browser) bool) {}
}

func (r *extensionRoute) editorLink() (*link, error) { return r.link, nil }

func (r *extensionRoute) hasDebuggingBar() bool { return true }
