// The route over a browser's own DevTools connection, which the managed Chrome and any endpoint share.

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// cdpRoute gives each page target an integer id, and carries its calls over one connection.
type cdpRoute struct {
	link    *link
	browser *browser
	changed changeSignal // a target has gone

	mu        sync.Mutex
	targets   map[int]string          // tab to target id
	sessions  map[int]string          // tab to its session
	owners    map[string]int          // session, of a tab or of a frame in it, to tab
	downloads map[string]browserEvent // those under way
}

type cdpTarget struct {
	TargetID, Type, Subtype, URL, Title, OpenerID string
	EmbedderData                                  struct{ TabActive bool }
}

// connectCDP makes a browser of a DevTools connection, once it answers.
func connectCDP(ctx context.Context, l *link, routeName, label string) (*browser, error) {
	b := newBrowser(l, routeName, label, routeName)
	r := &cdpRoute{link: l, browser: b, targets: map[int]string{}, sessions: map[int]string{}, owners: map[string]int{},
		downloads: map[string]browserEvent{}}
	b.route, l.onEvent = r, r.handle
	go l.run()
	var about struct{ UserAgent string }
	err := l.call(ctx, "Browser.getVersion", nil, &about)
	if err == nil {
		err = l.call(ctx, "Target.setDiscoverTargets", object{"discover": true, "filter": []object{{"type": "page"}}}, nil)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	b.headless = strings.Contains(about.UserAgent, "Headless")
	b.drawsInSoftware = sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(l.ctx, time.Second)
		defer cancel()
		var info struct {
			GPU struct{ FeatureStatus map[string]string }
		}
		return l.call(ctx, "SystemInfo.getInfo", nil, &info) == nil && info.GPU.FeatureStatus["gpu_compositing"] == "disabled_software"
	})
	// A hosted browser may refuse this; downloads then go unreported.
	_ = l.call(ctx, "Browser.setDownloadBehavior", object{"behavior": "default", "eventsEnabled": true}, nil)
	return b, nil
}

// cdpTabID derives a tab's id from its target's, so that it means the same tab after the daemon restarts.
func cdpTabID(targetID string) int {
	id, _ := strconv.ParseInt(firstRunes(targetID, 7), 16, 32)
	return int(id)
}

// browserEventParams holds what the Target and Browser events say.
type browserEventParams struct {
	SessionID, TargetID                                    string
	GUID, FrameID, URL, SuggestedFilename, State, FilePath string
	TargetInfo                                             cdpTarget
}

// handle takes an event of the browser itself, or passes one on to its tab.
func (r *cdpRoute) handle(m linkMessage) {
	var about browserEventParams
	if m.Session == "" || strings.HasPrefix(m.Method, "Target.") || m.Method == "Page.downloadWillBegin" {
		_ = json.Unmarshal(m.Params, &about)
	}
	tab, session := r.ownerOf(m.Session)
	switch m.Method {
	case "Target.attachedToTarget":
		r.noteSession(about.SessionID, tab)
	case "Target.detachedFromTarget":
		if lost := r.forgetSession(about.SessionID); lost != 0 {
			r.browser.detached(lost, noTabFailure(lost))
		}
	case "Target.targetCreated":
		r.noteTarget(about.TargetInfo)
	case "Target.targetDestroyed":
		r.forgetTarget(about.TargetID)
	case "Page.downloadWillBegin":
		if p := r.browser.attachedPage(tab); p != nil && p.requestRules().unattended {
			goSafely(func() error {
				return r.link.call(r.link.ctx, "Browser.cancelDownload", object{"guid": about.GUID}, nil)
			})
		}
	case "Browser.downloadWillBegin":
		r.browser.announce(r.beginDownload(about))
	case "Browser.downloadProgress":
		if news := r.endDownload(about); news.Kind != "" {
			r.browser.announce(news)
		}
	}
	if tab != 0 {
		r.browser.deliver(tab, cdpEvent{session, m.Method, m.Params})
	}
}

// ownerOf gives the tab that a session belongs to, or 0, and the session as pages name it: "" for the tab's own.
func (r *cdpRoute) ownerOf(session string) (tab int, inTab string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tab = r.owners[session]
	if r.sessions[tab] == session {
		return tab, ""
	}
	return tab, session
}

func (r *cdpRoute) noteSession(session string, tab int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tab != 0 {
		r.owners[session] = tab
	}
}

// forgetSession gives the tab whose own session has ended, or 0 if it was a frame's.
func (r *cdpRoute) forgetSession(session string) (lost int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if owner := r.owners[session]; r.sessions[owner] == session {
		lost = owner
	}
	delete(r.owners, session)
	return lost
}

func (r *cdpRoute) noteTarget(created cdpTarget) {
	tab := cdpTabID(created.TargetID)
	r.mu.Lock()
	r.targets[tab] = created.TargetID
	r.mu.Unlock()
	if created.OpenerID != "" {
		r.browser.announce(browserEvent{Kind: "tab", Tab: tab, Opener: cdpTabID(created.OpenerID), URL: created.URL})
	}
}

func (r *cdpRoute) forgetTarget(target string) {
	r.mu.Lock()
	delete(r.targets, cdpTabID(target))
	r.mu.Unlock()
	r.changed.signal()
}

// targetOf gives a tab's target, or "" if there is no such tab.
func (r *cdpRoute) targetOf(tab int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets[tab]
}

func (r *cdpRoute) beginDownload(about browserEventParams) browserEvent {
	news := browserEvent{Kind: "download", Download: about.GUID, State: "started", URL: about.URL, Path: about.SuggestedFilename}
	if tab := cdpTabID(about.FrameID); r.targetOf(tab) != "" { // a top frame has its target's id
		news.Tab = tab
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.downloads[about.GUID] = news
	return news
}

// endDownload gives no news for a download that goes on.
func (r *cdpRoute) endDownload(about browserEventParams) (news browserEvent) {
	if about.State == "inProgress" {
		return news
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	news = r.downloads[about.GUID]
	delete(r.downloads, about.GUID)
	news.State, news.Path = "failed", cmp.Or(about.FilePath, news.Path)
	if about.State == "completed" {
		news.State = about.State
	}
	return news
}

// sharesTabs reports whether two connections lead to one browser.
func (r *cdpRoute) sharesTabs(other *cdpRoute) bool {
	r.mu.Lock()
	ours := slices.Collect(maps.Values(r.targets))
	r.mu.Unlock()
	other.mu.Lock()
	defer other.mu.Unlock()
	return slices.ContainsFunc(ours, func(target string) bool { return other.targets[cdpTabID(target)] == target })
}

func (r *cdpRoute) policy() routePolicy { return routePolicy{Drive: true} }

// dropSiteZoom cannot: DevTools has no call for a tab's zoom.
func (r *cdpRoute) dropSiteZoom(context.Context, int) (float64, error) { return 0, nil }

func (r *cdpRoute) hasDebuggingBar() bool { return false }

func (r *cdpRoute) editorLink() (*link, error) {
	return nil, fail(errNotSetUp, "The editor is part of the extension, and the browser %s has none.", r.browser.id).
		hint("Run `page-scanner install` and capture in your own browser.")
}

func (r *cdpRoute) listTabs(ctx context.Context) (tabList, error) {
	var all struct{ TargetInfos []cdpTarget }
	list := tabList{Windows: []windowInfo{}, Tabs: []tabInfo{}}
	if err := r.link.call(ctx, "Target.getTargets", object{"filter": []object{{"type": "page"}, {"type": "tab"}}}, &all); err != nil {
		return list, err
	}
	windowOf := func(target cdpTarget) int {
		var window struct{ WindowID int }
		_ = r.link.call(ctx, "Browser.getWindowForTarget", object{"targetId": target.TargetID}, &window)
		return window.WindowID
	}
	// Only the "tab" target that wraps a page says whether it is active, and only the address ties the two.
	active := map[int]string{}
	for _, target := range all.TargetInfos {
		if target.EmbedderData.TabActive {
			active[windowOf(target)] = target.URL
		}
	}
	for _, target := range all.TargetInfos {
		if target.Type != "page" || target.Subtype != "" || strings.HasPrefix(target.URL, "devtools:") {
			continue
		}
		tab := tabInfo{TabID: cdpTabID(target.TargetID), WindowID: windowOf(target), URL: target.URL, Title: target.Title}
		if url, ok := active[tab.WindowID]; ok && url == tab.URL {
			tab.Active = true
			delete(active, tab.WindowID)
		}
		list.Tabs = append(list.Tabs, tab)
		at := slices.IndexFunc(list.Windows, func(w windowInfo) bool { return w.WindowID == tab.WindowID })
		if at < 0 {
			at = len(list.Windows)
			list.Windows = append(list.Windows, windowInfo{WindowID: tab.WindowID, WindowType: "normal"})
		}
		list.Windows[at].TabCount++
	}
	return list, context.Cause(ctx)
}

func (r *cdpRoute) openTab(ctx context.Context, windowID int) (int, error) {
	if windowID != 0 {
		// DevTools cannot choose a window, so it has to be the only one.
		list, err := r.listTabs(ctx)
		if err != nil {
			return 0, err
		}
		if len(list.Windows) != 1 || list.Windows[0].WindowID != windowID {
			return 0, fail(errBadArgument, "This browser cannot open a tab in window %d.", windowID).
				hint("Leave windowId out; only the extension can choose among windows.")
		}
	}
	var created cdpTarget
	err := r.link.call(ctx, "Target.createTarget", object{"url": "about:blank", "background": true}, &created)
	if isKind(err, errProtocol) { // there is no window to put it in
		err = r.link.call(ctx, "Target.createTarget", object{"url": "about:blank", "background": true, "newWindow": true}, &created)
	}
	return cdpTabID(created.TargetID), err
}

// closeTab returns once the tab is gone, which is later than Chrome's answer.
func (r *cdpRoute) closeTab(ctx context.Context, tab int) error {
	target := r.targetOf(tab)
	if target == "" {
		return noTabFailure(tab)
	}
	// A tab that is closing already, as after Page.close, is unknown to Chrome a moment before the event says so.
	err := r.link.call(ctx, "Target.closeTarget", object{"targetId": target}, nil)
	if err != nil && !isGone(classifyRefusal("closing a tab", asFailure(err))) {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.link.ctx, cancel)()
	if r.changed.await(ctx, func() bool { return r.targetOf(tab) == "" }) || r.link.ctx.Err() != nil { // a browser ends with its last tab
		return nil
	}
	return context.Cause(ctx)
}

func (r *cdpRoute) attach(ctx context.Context, tab int) error {
	target := r.targetOf(tab)
	var attached struct{ SessionID string }
	err := r.link.call(ctx, "Target.attachToTarget", object{"targetId": target, "flatten": true}, &attached)
	if isKind(err, errProtocol) && r.targetOf(tab) != "" && !isGone(err) {
		return fail(errRestricted, "The browser does not lend tab %d: %s", tab, asFailure(err).Message).
			hint("If the policy DeveloperToolsAvailability is 2, no tab of this browser will work: set CHROME_PATH to another, " +
				"or ask whoever manages it.")
	}
	if isKind(err, errProtocol) {
		return noTabFailure(tab)
	}
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[tab], r.owners[attached.SessionID] = attached.SessionID, tab
	return nil
}

func (r *cdpRoute) detach(ctx context.Context, tab int) error {
	r.mu.Lock()
	session := r.sessions[tab]
	delete(r.sessions, tab)
	for id, owner := range r.owners {
		if owner == tab {
			delete(r.owners, id)
		}
	}
	r.mu.Unlock()
	if session == "" {
		return nil
	}
	return r.link.call(ctx, "Target.detachFromTarget", object{"sessionId": session}, nil)
}

func (r *cdpRoute) send(ctx context.Context, tab int, session, method string, params any) (json.RawMessage, error) {
	if session == "" {
		r.mu.Lock()
		session = r.sessions[tab]
		r.mu.Unlock()
	}
	if session == "" {
		return nil, noTabFailure(tab)
	}
	return r.link.request(ctx, session, method, params)
}

func (r *cdpRoute) loadScripts(ctx context.Context, load scriptLoad) (json.RawMessage, error) {
	var sources strings.Builder
	for _, script := range load.Scripts {
		sources.WriteString(scriptSource(script))
	}
	return r.send(ctx, load.Tab, load.Session, "Runtime.evaluate", object{"expression": sources.String(), "contextId": load.ContextID})
}

func (r *cdpRoute) callScript(ctx context.Context, call scriptCall) (json.RawMessage, error) {
	args := []any{object{"value": call.Script}, object{"value": call.Function}}
	for _, arg := range call.Args {
		args = append(args, arg)
	}
	return r.send(ctx, call.Tab, call.Session, "Runtime.callFunctionOn",
		object{"functionDeclaration": "scannerCall", "executionContextId": call.ContextID, "arguments": args, "awaitPromise": !call.NoWait})
}

func (r *cdpRoute) installScript(ctx context.Context, call scriptCall) (json.RawMessage, error) {
	source := mainWorldSource(call.Script) + "(" + string(call.Args[0].Value) + ")"
	return r.send(ctx, call.Tab, call.Session, "Page.addScriptToEvaluateOnNewDocument", object{"source": source, "runImmediately": true})
}

func (r *cdpRoute) allowPause(ctx context.Context, tab int, allowed bool) error {
	if !allowed {
		_, err := r.send(ctx, tab, "", "Debugger.disable", nil)
		return err
	}
	ignored := object{"patterns": []string{pauseIgnoredScripts}, "skipAnonymous": true}
	if _, err := r.send(ctx, tab, "", "Debugger.setBlackboxPatterns", ignored); err != nil {
		return err
	}
	_, err := r.send(ctx, tab, "", "Debugger.enable", nil)
	return err
}

// --- Giving the person their tab back when a popup takes its place, in a browser that has no extension to do so.

// popupRiseTime is how long after its creation a popup may still come to the front.
const popupRiseTime = time.Second

func (r *cdpRoute) noteFront(ctx context.Context) (putBack func()) {
	if r.browser.headless {
		return func() {}
	}
	before := r.tabTargets(ctx)
	return func() {
		ctx, cancel := context.WithTimeout(r.browser.ctx, pageAnswerTime)
		defer cancel()
		ticker := time.NewTicker(popupRiseTime / 20)
		defer ticker.Stop()
		for began := time.Now(); !r.putBack(ctx, before) && time.Since(began) < popupRiseTime; {
			<-ticker.C
		}
	}
}

// tabTargets tells for each tab whether it is the active one of its window.
func (r *cdpRoute) tabTargets(ctx context.Context) map[string]bool {
	var all struct{ TargetInfos []cdpTarget }
	_ = r.link.call(ctx, "Target.getTargets", object{"filter": []object{{"type": "tab"}}}, &all)
	active := map[string]bool{}
	for _, target := range all.TargetInfos {
		active[target.TargetID] = target.EmbedderData.TabActive
	}
	return active
}

// putBack activates the tabs that a new one has displaced, and reports whether there were any. It leaves a change
// among the old tabs alone, since that is the person's own.
func (r *cdpRoute) putBack(ctx context.Context, before map[string]bool) bool {
	var displaced []string
	risen := false
	for id, active := range r.tabTargets(ctx) {
		wasActive, old := before[id]
		if active && !old {
			risen = true
		}
		if wasActive && !active {
			displaced = append(displaced, id)
		}
	}
	return risen && slices.ContainsFunc(displaced, func(id string) bool {
		return r.link.call(ctx, "Target.activateTarget", object{"targetId": id}, nil) == nil
	})
}

// --- Calling the person in a browser that has no extension: a background tab of ours, which no page can reach.

func (r *cdpRoute) prompt(ctx context.Context, tab int, reason string) error {
	p, err := r.browser.open(ctx, 0)
	if err != nil {
		return err
	}
	// The person may take the tab for something else, and it is then theirs to keep.
	isOurs := func() bool { return p.top().url() == "about:blank" }
	defer func() {
		if isOurs() {
			r.browser.discard(p.tab)
		}
		p.release()
	}()
	for isOurs() {
		site := ""
		if asking := r.browser.attachedPage(tab); asking != nil {
			site = shorten(asking.top().url(), 200)
		}
		shown, _ := compactJSON(object{"reason": reason, "site": site})
		var pressed struct{ Result struct{ Value string } }
		err := p.call(ctx, "Runtime.evaluate",
			object{"expression": mainWorldSource("prompt") + "(" + string(shown) + ")", "awaitPromise": true}, &pressed)
		switch {
		case pressed.Result.Value == "done":
			return nil
		case pressed.Result.Value == "show":
			// The one place where a tab is raised, and only at the person's own click.
			if err := r.link.call(ctx, "Target.activateTarget", object{"targetId": r.targetOf(tab)}, nil); err != nil {
				return err
			}
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !isGone(err): // which is what a reload gives
			return promptClosed()
		}
	}
	return promptClosed()
}

func promptClosed() error {
	return fail(errStopped, "The person closed the request without pressing Done.").hint("Ask them how to go on.")
}
