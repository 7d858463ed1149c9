// A connected browser, whichever route reaches it, and the tabs that we hold in it.

package main

import (
	"context"
	"encoding/json"
	"iter"
	"sync"
	"sync/atomic"
)

// route is what a way of reaching a browser provides. Code above it never asks which one it has.
// A route reports back through its browser's deliver, detached, announce and end.
type route interface {
	listTabs(ctx context.Context) (tabList, error)
	// openTab opens about:blank in the background, in the given window unless that is 0.
	openTab(ctx context.Context, windowID int) (int, error)
	closeTab(ctx context.Context, tab int) error
	attach(ctx context.Context, tab int) error
	detach(ctx context.Context, tab int) error
	// send carries one DevTools call to a tab, or to the session of a cross-origin frame in it.
	send(ctx context.Context, tab int, session, method string, params any) (json.RawMessage, error)
	// loadScripts evaluates files of extension/inpage in a world, in order, and gives Runtime.evaluate's result.
	loadScripts(ctx context.Context, load scriptLoad) (json.RawMessage, error)
	// callScript runs scannerCall in a world, and gives Runtime.callFunctionOn's result.
	callScript(ctx context.Context, call scriptCall) (json.RawMessage, error)
	// installScript has extension/mainworld/<Script>.js run in a session's documents, and in those to come. It gives
	// Page.addScriptToEvaluateOnNewDocument's result.
	installScript(ctx context.Context, call scriptCall) (json.RawMessage, error)
	// allowPause has Chrome honour the debugger statement in pause.js, or no longer, which lets a paused page go on.
	allowPause(ctx context.Context, tab int, allowed bool) error
	// dropSiteZoom shows a tab of ours at the browser's default zoom, and gives that; or 0 if it cannot.
	dropSiteZoom(ctx context.Context, tab int) (float64, error)
	// prompt shows the person a reason to come to a tab, until they press Done (nil) or ctx ends.
	prompt(ctx context.Context, tab int, reason string) error
	// noteFront notes which tabs the person has in front. putBack is for when a page has opened a popup since.
	noteFront(ctx context.Context) (putBack func())
	// extraBrowsers connects to up to count further browsers behind the same address, for the caller to end.
	extraBrowsers(ctx context.Context, count int) iter.Seq[*browser]
	// editorLink gives the link to the editor, which is part of the extension.
	editorLink() (*link, error)
	// hasDebuggingBar reports whether Chrome shows a bar while we are attached, which makes its windows lower.
	hasDebuggingBar() bool
	policy() routePolicy
}

// routePolicy is what the person chose for a browser.
type routePolicy struct {
	Drive bool     `json:"drive"`
	Hide  []string `json:"hide"` // the clutter to hide by default; nil for no choice
}

type scriptLoad struct {
	Tab       int      `json:"tabId"`
	Session   string   `json:"session,omitempty"`
	ContextID int      `json:"contextId"`
	Scripts   []string `json:"scripts"`
}

type scriptCall struct {
	Tab       int              `json:"tabId"`
	Session   string           `json:"session,omitempty"`
	ContextID int              `json:"contextId"`
	Script    string           `json:"script"`
	Function  string           `json:"function,omitempty"`
	Args      []scriptArgument `json:"args,omitempty"`
	NoWait    bool             `json:"noWait,omitempty"` // for a promise: none settles in a paused page
}

// scriptArgument is JSON, or a node in the page.
type scriptArgument struct {
	Value  json.RawMessage `json:"value,omitempty"`
	Handle nodeHandle      `json:"objectId,omitempty"`
}

type tabList struct {
	Windows []windowInfo `json:"windows"`
	Tabs    []tabInfo    `json:"tabs"`
}

type windowInfo struct {
	WindowID   int    `json:"windowId"`
	Focused    bool   `json:"focused"`
	WindowType string `json:"windowType"`
	TabCount   int    `json:"tabCount"`
}

type tabInfo struct {
	TabID    int    `json:"tabId"`
	WindowID int    `json:"windowId"`
	URL      string `json:"url"`
	Title    string `json:"title"`
	Active   bool   `json:"active"`
	// Discarded says that Chrome has thrown the page away to save memory. Only the extension sees such tabs.
	Discarded bool `json:"discarded,omitempty"`
}

// browserEvent is a tab that a page opened, or a download that began or ended.
type browserEvent struct {
	Kind     string `json:"kind"`     // "tab", "download", or "blocked" for a popup that was closed for its site
	Tab      int    `json:"tabId"`    // the new tab, or the one that downloads; 0 if unknown
	Opener   int    `json:"openerId"` // the tab that opened it
	URL      string `json:"url"`
	Download string `json:"download"` // an id that stays the same through a download
	State    string `json:"state"`    // "started", "completed" or "failed"
	Path     string `json:"path"`     // on the browser's machine; just a name until the download completes
}

// browserCaptureLimit is how many addresses one browser loads for capture at once. Further ones queue in order.
const browserCaptureLimit = 8

// browser is one connected browser.
type browser struct {
	route     route
	id        string
	label     string
	routeName string // "extension", "own" or "cdp"
	headless  bool
	managed   bool   // the daemon has started it, and can start it again in another mode
	version   string // of the extension
	endpoint  string // the address that it was reached at, which may hold a token

	// drawsInSoftware, if set, reports whether no graphics card limits the size of a screenshot.
	drawsInSoftware func() bool

	captures semaphore
	driven   atomic.Bool // an agent has had a current tab in it, and may have signed in there

	ctx    context.Context // ends with the connection
	end    context.CancelCauseFunc
	events listeners[browserEvent]

	mu    sync.Mutex
	pages map[int]*page
}

// newBrowser makes a browser that lives as long as its link. The caller sets its route.
func newBrowser(l *link, id, label, routeName string) *browser {
	return &browser{id: id, label: label, routeName: routeName, managed: routeName == "own", ctx: l.ctx, end: l.end, pages: map[int]*page{},
		captures: make(semaphore, browserCaptureLimit)}
}

// watch hears of popups and downloads until stop is called.
func (b *browser) watch(listen func(browserEvent)) (stop func()) { return b.events.add(listen) }

func (b *browser) announce(event browserEvent) {
	_ = safely(func() error { b.events.emit(event); return nil }) // safely has logged it
}

// extraBrowsers connects to up to count further browsers behind this one's address, for the caller to end.
func (b *browser) extraBrowsers(ctx context.Context, count int) iter.Seq[*browser] {
	return b.route.extraBrowsers(ctx, count)
}

// listTabs gives the windows and tabs. Chrome titles a page that has no title with its address.
func (b *browser) listTabs(ctx context.Context) (tabList, error) {
	list, err := b.route.listTabs(ctx)
	for i, tab := range list.Tabs {
		list.Tabs[i].URL, list.Tabs[i].Title = withoutCredentials(tab.URL), withoutCredentials(tab.Title)
	}
	return list, err
}

func (b *browser) attachedPage(tab int) *page {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pages[tab]
}

// deliver takes a DevTools event from the route. An event that we cannot handle costs its own tab, and no other.
func (b *browser) deliver(tab int, event cdpEvent) {
	p := b.attachedPage(tab)
	if p == nil {
		return
	}
	if err := safely(func() error { p.handle(event); return nil }); err != nil {
		p.end(err)
	}
}

// detached takes word from the route that a tab is no longer ours. Calls on it fail with the cause.
func (b *browser) detached(tab int, cause error) {
	if p := b.attachedPage(tab); p != nil {
		p.end(cause)
	}
}

func noTabFailure(tab int) *failure {
	return fail(errNoTab, "There is no tab %d; it may have been closed.", tab).hint("List the tabs for the current ids.")
}

// open opens a blank tab in the background and attaches to it.
func (b *browser) open(ctx context.Context, windowID int) (*page, error) {
	// A cancel must not lose the id of a tab that the browser goes on to open.
	opening, cancel := context.WithTimeout(context.WithoutCancel(ctx), pageAnswerTime)
	defer cancel()
	tab, err := b.route.openTab(opening, windowID)
	if err != nil {
		return nil, err
	}
	p, err := b.attach(ctx, tab)
	if err != nil {
		b.discard(tab)
	}
	return p, err
}

// discard closes a tab of ours, also after a cancel.
func (b *browser) discard(tab int) {
	ctx, cancel := cleanupContext()
	defer cancel()
	_ = b.route.closeTab(ctx, tab)
}

// attach gives the page of a tab. Callers share it, and each releases or closes it once.
func (b *browser) attach(ctx context.Context, tab int) (*page, error) {
	for {
		b.mu.Lock()
		p := b.pages[tab]
		fresh := p == nil
		if fresh {
			p = newPage(b, tab)
			b.pages[tab] = p
			go p.live()
		}
		ready := p.ready
		if p.ctx.Err() != nil && !fresh {
			ready = nil // it is on its way out: wait for that, then attach afresh
		} else {
			p.users++
		}
		b.mu.Unlock()
		select {
		case <-ready:
			return p, nil
		case <-p.gone:
			if ready != nil {
				return nil, context.Cause(p.ctx)
			}
		case <-ctx.Done():
			if ready != nil {
				p.release()
			}
			return nil, context.Cause(ctx)
		}
	}
}
