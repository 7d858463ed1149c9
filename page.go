// One attached tab: its DevTools sessions, their calls, events and errors, and the settings that hold for it.

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// --- One attached tab: DevTools calls and events, dialogs, turns, and waking it in the background.

const (
	pageAnswerTime = 20 * time.Second        // for a page to answer a call that does no work
	repaintStep    = 200 * time.Millisecond  // by which the pauses between forced repaints grow
	stallTime      = 1200 * time.Millisecond // a screenshot that takes longer may have stalled
	pageLoadTime   = 30 * time.Second
	pageHeartbeat  = time.Second     // renews the lease in base.js
	pageAwakeTime  = 3 * time.Second // a page goes on drawing this long after a turn, for what the turn set off
)

// cdpEvent is a DevTools event from a tab, or from the session of a cross-origin frame in it.
type cdpEvent struct {
	Session string
	Method  string
	Params  json.RawMessage
}

// pageDialog is an alert, a confirm, a prompt or a beforeunload question.
type pageDialog struct {
	Type          string `json:"type"`
	Message       string `json:"message"`
	DefaultPrompt string `json:"defaultPrompt,omitempty"`
}

// page is an attached tab.
type page struct {
	browser    *browser
	tab        int
	ctx        context.Context // ends when the tab is no longer ours; the cause says why
	end        context.CancelCauseFunc
	ready      chan struct{}
	gone       chan struct{}
	users      int // guarded by browser.mu
	tabLock    semaphore
	events     listeners[cdpEvent]
	changed    changeSignal // after each event
	awake      bool         // guarded by tabLock, as is sleepTimer
	sleepTimer *time.Timer

	paused          atomic.Bool // its scripts, while it is drawn
	refusedDownload atomic.Bool
	challenged      sync.Map     // the requests that have been given a password
	refsUsed        atomic.Int64 // by snapshots and selectors, over all frames and documents
	// mayRequest, if set before blockDialogsAndDownloads, is asked before the tab requests a document, after a redirect too.
	mayRequest func(url string) bool

	mu           sync.Mutex
	topFrame     *frame
	frames       map[frameKey]*frame
	sessions     map[string]*frameSession
	dialog       *pageDialog
	unblocked    context.Context // ends when a dialog opens, since no script runs until it is answered
	block        context.CancelCauseFunc
	nav          navigation
	rules        requestRules
	sessionSteps map[string]sessionStep
	screen       object
	preferences  mediaPreferences
}

func newPage(b *browser, tab int) *page {
	p := &page{browser: b, tab: tab, ready: make(chan struct{}), gone: make(chan struct{}), tabLock: make(semaphore, 1),
		frames: map[frameKey]*frame{}, sessions: map[string]*frameSession{"": {}}, sessionSteps: map[string]sessionStep{}}
	p.ctx, p.end = context.WithCancelCause(b.ctx)
	p.unblocked, p.block = context.WithCancelCause(p.ctx)
	return p
}

// live attaches, and detaches when the page ends.
func (p *page) live() {
	ctx, cancel := p.answerContext(context.Background())
	err := safely(func() error {
		if err := p.browser.route.attach(ctx, p.tab); err != nil {
			return err
		}
		return p.enable(ctx)
	})
	cancel()
	if err != nil {
		p.end(err)
	} else {
		close(p.ready)
	}
	<-p.ctx.Done()
	ctx, cancel = cleanupContext()
	defer cancel()
	_ = p.browser.route.detach(ctx, p.tab)
	p.browser.mu.Lock()
	delete(p.browser.pages, p.tab)
	p.browser.mu.Unlock()
	close(p.gone)
}

func (p *page) enable(ctx context.Context) error {
	var tree struct{ FrameTree frameTree }
	err := parallel(
		func() error { return p.call(ctx, "Inspector.enable", nil, nil) },
		func() error { return p.call(ctx, "Page.enable", nil, nil) },
		func() error { return p.call(ctx, "Page.getFrameTree", nil, &tree) },
	)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.topFrame == nil {
		p.topFrame = p.frameFor("", tree.FrameTree.Frame, nil)
		p.nav.standAt(tree.FrameTree.Frame)
	}
	return err
}

// answerContext bounds calls that a live page answers at once.
func (p *page) answerContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, pageAnswerTime,
		fail(errTimeout, "Tab %d does not answer: a script in it never ends, or a dialog is open.", p.tab).
			hint("Answer the dialog, or close the tab and open the page again."))
}

// release gives up one hold on the page. The last one detaches.
func (p *page) release() {
	p.browser.mu.Lock()
	p.users--
	last := p.users == 0
	if last {
		p.end(noTabFailure(p.tab))
	}
	p.browser.mu.Unlock()
	if last {
		<-p.gone
	}
}

// close closes the tab and releases the page.
func (p *page) close() {
	p.browser.discard(p.tab)
	p.release()
}

// on reports the page's events until stop is called.
func (p *page) on(listen func(cdpEvent)) (stop func()) { return p.events.add(listen) }

func (p *page) handle(event cdpEvent) {
	switch event.Method {
	case "Inspector.targetCrashed":
		if event.Session == "" {
			p.end(fail(errCrashed, "The page in tab %d crashed.", p.tab).hint("Open the address again in a new tab."))
		}
	case "Page.javascriptDialogOpening":
		p.noteDialog(event.Params)
	case "Page.javascriptDialogClosed":
		p.clearDialog()
	case "Fetch.requestPaused":
		goSafely(func() error { return p.filterRequest(parsePausedRequest(event)) })
	case "Fetch.authRequired":
		goSafely(func() error { return p.answerChallenge(parsePausedRequest(event)) })
	case "Target.attachedToTarget", "Target.detachedFromTarget":
		p.trackSessions(event)
	case "Page.frameNavigated", "Page.frameDetached":
		p.trackFrames(event)
	}
	p.trackNavigation(event)
	p.events.emit(event)
	p.changed.signal()
}

func (p *page) noteDialog(params []byte) {
	var dialog pageDialog
	_ = json.Unmarshal(params, &dialog)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rules.unattended {
		goSafely(func() error { return p.answerDialog(p.ctx, dialog.Type == "beforeunload", "") })
		return
	}
	p.dialog = &dialog
	p.block(fail(errDialog, "The page waits on its %s dialog: %q.", dialog.Type, shorten(dialog.Message, 200)).
		hint("Answer it with the dialog tool."))
}

func (p *page) clearDialog() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dialog != nil {
		p.dialog = nil
		p.unblocked, p.block = context.WithCancelCause(p.ctx)
	}
}

// openDialog gives the dialog that the page waits on, or nil.
func (p *page) openDialog() *pageDialog {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dialog
}

func (p *page) answerDialog(ctx context.Context, accept bool, text string) error {
	_, err := p.browser.route.send(ctx, p.tab, "", "Page.handleJavaScriptDialog", object{"accept": accept, "promptText": text})
	return err
}

// untilDialogOrClose gives a context that also ends, with that cause, when the tab is lost or a dialog opens.
func (p *page) untilDialogOrClose(ctx context.Context) (context.Context, context.CancelFunc) {
	p.mu.Lock()
	unblocked := p.unblocked
	p.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	if unblocked.Err() != nil {
		cancel(context.Cause(unblocked))
	}
	stop := context.AfterFunc(unblocked, func() { cancel(context.Cause(unblocked)) })
	return ctx, func() { stop(); cancel(nil) }
}

// send makes a DevTools call. It fails with DIALOG_OPEN rather than wait on a dialog.
func (p *page) send(ctx context.Context, session, method string, params, result any) error {
	if err := p.checkLocalFiles(ctx, method); err != nil {
		return err
	}
	ctx, cancel := p.untilDialogOrClose(ctx)
	defer cancel()
	data, err := p.browser.route.send(ctx, p.tab, session, method, params)
	if err != nil {
		return p.explain(method, err)
	}
	if raw, ok := result.(*json.RawMessage); ok {
		*raw = data
	} else if result != nil {
		return json.Unmarshal(data, result)
	}
	return nil
}

// call makes a DevTools call on the tab itself; params and result may be nil.
func (p *page) call(ctx context.Context, method string, params, result any) error {
	return p.send(ctx, "", method, params, result)
}

// callData makes a call whose result has base64 in "data", and decodes that.
func (p *page) callData(ctx context.Context, method string, params any) ([]byte, error) {
	var result json.RawMessage
	if err := p.call(ctx, method, params, &result); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendDecode(nil, bytes.Trim(jsonMember(result, "data"), `"`))
}

// screenshot takes one. Chrome answers only after a frame that comes later than the request, and a still page in the
// background may draw none; so while the answer is outstanding, the page is made to, ever more rarely.
func (p *page) screenshot(ctx context.Context, params object) ([]byte, error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	asked := time.Now()
	goSafely(func() error {
		for due := repaintStep; ; due += repaintStep {
			select {
			case <-time.After(due):
				_ = p.top().run(waiting, "base.forceRepaint", nil) // the screenshot has the error, if there is one
				if time.Since(asked) >= stallTime && waiting.Err() == nil {
					p.restartScreencast()
				}
			case <-waiting.Done():
				return nil
			}
		}
	})
	params["optimizeForSpeed"] = true
	return p.callData(ctx, "Page.captureScreenshot", params)
}

// restartScreencast frees a screenshot that has stalled. After the resize for a tall one, Chrome may draw a background
// tab no more, whatever changes in it, until a screencast starts. It is not cancelled midway, since the tab needs one.
func (p *page) restartScreencast() {
	ctx, cancel := cleanupContext()
	defer cancel()
	if p.call(ctx, "Page.stopScreencast", nil, nil) == nil {
		_ = p.startScreencast(ctx)
	}
}

func (p *page) startScreencast(ctx context.Context) error {
	return p.call(ctx, "Page.startScreencast", object{"format": "jpeg", "quality": 1, "maxWidth": 16, "maxHeight": 16}, nil)
}

// lockTab waits until no other call has the tab, and wakes it. Until done, changes made by in-page scripts hold; done undoes them.
// With a dialog open the turn is still given, so that the dialog can be answered.
func (p *page) lockTab(ctx context.Context) (done func(), err error) {
	if err := p.tabLock.acquire(ctx); err != nil {
		return nil, err
	}
	if err := p.wake(ctx); err != nil && !isKind(err, errDialog) {
		p.tabLock.release()
		return nil, err
	}
	beating, stop := context.WithCancel(p.ctx)
	goSafely(func() error { return p.renewLease(beating) })
	return sync.OnceFunc(func() {
		stop()
		ctx, cancel := cleanupContext()
		defer cancel()
		_ = p.inChangedFrames(ctx, "base.undo") // failing that, the lease runs out
		p.sleepTimer = time.AfterFunc(pageAwakeTime, p.sleep)
		p.tabLock.release()
	}), nil
}

// renewLease keeps the changes of in-page scripts in place until ctx ends. A frame that is slow holds up no later beat.
func (p *page) renewLease(ctx context.Context) error {
	ticker := time.NewTicker(pageHeartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			goSafely(func() error { return p.inChangedFrames(ctx, "base.heartbeat") })
		case <-ctx.Done():
			return nil
		}
	}
}

// wake makes a background tab draw at full speed without raising it. That takes both calls: focus emulation makes
// the page visible, and a screencast, though its frames are never acknowledged, makes the compositor run.
func (p *page) wake(ctx context.Context) error {
	if p.sleepTimer != nil {
		p.sleepTimer.Stop()
	}
	if p.awake {
		return context.Cause(p.ctx)
	}
	ctx, cancel := p.answerContext(ctx)
	defer cancel()
	err := p.call(ctx, "Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil)
	if err == nil {
		err = p.startScreencast(ctx)
	}
	p.awake = err == nil
	return err
}

// sleep lets an idle tab stop drawing. It keeps its emulated focus until we detach, or its menus would close
// between two actions.
func (p *page) sleep() {
	select {
	case p.tabLock <- struct{}{}:
		defer p.tabLock.release()
		ctx, cancel := cleanupContext()
		defer cancel()
		p.awake = p.call(ctx, "Page.stopScreencast", nil, nil) != nil
	default:
	}
}

// --- The DevTools sessions of a tab: its own, and one for each frame that another process draws.
//
// Most settings hold for one session only. So that they hold for the whole tab, each is kept as a step that sets a
// session up, and Chrome holds a new frame back until all the steps have been made in it.

// frameSetUpTimeout is how long a new frame is held back at most. It may share its process with a frame that hangs.
const frameSetUpTimeout = 3 * time.Second

// frameSession is the DevTools session of the tab ("") or of a frame that another process draws.
type frameSession struct {
	parent  string
	watched bool // its own cross-origin frames get sessions
}

// sessionStep makes a setting in one session.
type sessionStep func(ctx context.Context, session string) error

// trackSessions notes a frame's session as it comes and goes.
func (p *page) trackSessions(event cdpEvent) {
	var about struct {
		SessionID          string
		WaitingForDebugger bool
		TargetInfo         struct{ Type string }
	}
	_ = json.Unmarshal(event.Params, &about)
	if about.SessionID == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if event.Method == "Target.detachedFromTarget" {
		delete(p.sessions, about.SessionID)
		maps.DeleteFunc(p.frames, func(key frameKey, _ *frame) bool { return key.session == about.SessionID })
		return
	}
	if about.TargetInfo.Type != "iframe" {
		goSafely(func() error { return p.letStart(about.SessionID) })
		return
	}
	p.sessions[about.SessionID] = &frameSession{parent: event.Session}
	if steps := slices.Collect(maps.Values(p.sessionSteps)); len(steps) > 0 || about.WaitingForDebugger {
		goSafely(func() error { return p.setUpFrame(about.SessionID, steps) })
	}
}

// setUpFrame makes the tab's settings in a new session, and lets its frame go on whatever came of them.
func (p *page) setUpFrame(session string, steps []sessionStep) error {
	ctx, cancel := context.WithTimeout(p.ctx, frameSetUpTimeout)
	defer cancel()
	calls := []func() error{func() error { return p.watchFrames(ctx, session) }}
	for _, step := range steps {
		calls = append(calls, func() error { return step(ctx, session) })
	}
	_ = parallel(calls...) // the frame may be gone already
	return p.letStart(session)
}

// letStart ends Chrome's hold on a new frame or worker. That goes through while a dialog is open too.
func (p *page) letStart(session string) error {
	_, err := p.browser.route.send(p.ctx, p.tab, session, "Runtime.runIfWaitingForDebugger", nil)
	return err
}

// heldTargets are what Chrome holds back at their start once it is asked to hold frames. We want nothing of the workers,
// but one that got no session could not be let go, and would never run.
var heldTargets = []object{{"type": "iframe"}, {"type": "worker"}, {"type": "worklet"}, {"type": "auction_worklet"},
	{"type": "shared_storage_worklet"}}

// watchFrames has Chrome give us a session for each cross-origin frame under one. It announces those that exist
// before it answers.
func (p *page) watchFrames(ctx context.Context, session string) error {
	p.mu.Lock()
	state := p.sessions[session]
	watched := state == nil || state.watched
	p.mu.Unlock()
	if watched {
		return nil
	}
	options := object{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": heldTargets}
	err := parallel(
		func() error { return p.send(ctx, session, "Page.enable", nil, nil) },
		func() error { return p.send(ctx, session, "Target.setAutoAttach", options, nil) },
	)
	p.mu.Lock()
	defer p.mu.Unlock()
	state.watched = err == nil
	return err
}

// childSessions gives the sessions of the cross-origin frames under this frame's session.
func (f *frame) childSessions(ctx context.Context) (sessions []string, err error) {
	if err := f.page.watchFrames(ctx, f.session); err != nil {
		return nil, err
	}
	f.page.mu.Lock()
	defer f.page.mu.Unlock()
	for id, session := range f.page.sessions {
		if id != "" && session.parent == f.session {
			sessions = append(sessions, id)
		}
	}
	slices.Sort(sessions)
	return sessions, nil
}

// setUpSessions makes a setting in every session, now and until the page ends. It replaces the one of the same name.
func (p *page) setUpSessions(ctx context.Context, name string, step sessionStep) error {
	p.mu.Lock()
	p.sessionSteps[name] = step
	p.mu.Unlock()
	return parallel(
		func() error { return p.inSessions(ctx, step) },
		func() error { return p.watchFrames(ctx, "") },
	)
}

// dropSessionStep keeps a setting from the frames that are still to come.
func (p *page) dropSessionStep(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sessionSteps, name)
}

// inSessions makes a step in the sessions that there are now. Only the tab's own can fail it: another site's frame may
// hang or go at any time, and the page is of use without it.
func (p *page) inSessions(ctx context.Context, step sessionStep) error {
	brief, cancel := context.WithTimeout(ctx, frameAnswerTimeout)
	defer cancel()
	calls := []func() error{func() error { return step(ctx, "") }}
	p.mu.Lock()
	for session := range p.sessions {
		if session != "" {
			calls = append(calls, func() error { _ = step(brief, session); return nil })
		}
	}
	p.mu.Unlock()
	return parallel(calls...)
}

// frameAnswerTimeout is for a frame's session to take a setting. A late one still takes it, but is not waited for.
const frameAnswerTimeout = 500 * time.Millisecond

// callStep is the step that makes one DevTools call.
func (p *page) callStep(method string, params object) sessionStep {
	return func(ctx context.Context, session string) error { return p.send(ctx, session, method, params, nil) }
}

// installScript runs extension/mainworld/<script>.js in the page's own world of a session's documents: in those that
// there are, and in each new one before its own scripts. It gives the id that ends that.
func (p *page) installScript(ctx context.Context, session, script string, argument any) (id string, err error) {
	ctx, cancel := p.untilDialogOrClose(ctx)
	defer cancel()
	value, err := compactJSON(argument)
	if err != nil {
		return "", err
	}
	call := scriptCall{Tab: p.tab, Session: session, Script: script, Args: []scriptArgument{{Value: value}}}
	data, err := p.browser.route.installScript(ctx, call)
	if err != nil {
		return "", p.explain(script+".js", err)
	}
	var installed struct{ Identifier string }
	err = json.Unmarshal(data, &installed)
	return installed.Identifier, err
}

// mainWorldSource gives a script of extension/mainworld, which is one function, as an expression.
func mainWorldSource(script string) string {
	source, _ := extensionFiles.ReadFile("extension/mainworld/" + script + ".js") // the names are our own
	return "(" + string(source) + ")"
}

// --- Chrome's refusals, sorted by kind. This is the only place that reads their English text.

// What a refusal can say has gone; test with errors.Is, or with isGone for any of them. To a client each is still a
// BROWSER_ERROR.
var (
	errDocumentStale = errors.New("the document had gone before the call began, so nothing ran")
	errDocumentLeft  = errors.New("the document went during the call, which may have run")
	errFrameGone     = errors.New("the frame has been removed, or has moved to another process")
	errNodeGone      = errors.New("the node has been removed")
)

// chromeRefusals gives the kind for a part of Chrome's message. DevTools has one error code for nearly all of them.
var chromeRefusals = []struct {
	text string
	kind error
}{
	{"Cannot find context", errDocumentStale},
	{"Cannot find default execution context", errDocumentStale},
	{"Could not find execution context", errDocumentStale},
	{"Execution context was destroyed", errDocumentLeft},
	{"Inspected target navigated or closed", errDocumentLeft},
	{"Not attached to an active page", errDocumentLeft},
	{"Promise was collected", errDocumentLeft},
	{"Target closed", errDocumentLeft},
	{"Target crashed", errFrameGone},
	{"No frame for given id", errFrameGone},
	{"No frame with given id", errFrameGone},
	{"Frame with the given", errFrameGone},
	{"Could not create isolated world", errFrameGone},
	{"Session with given id not found", errFrameGone},
	{"No session with given id", errFrameGone},
	{"No target with given id", errFrameGone},
	{"No iframe owner for given node", errFrameGone},
	{"No node with given id", errNodeGone},
	{"No node found for given backend id", errNodeGone},
	{"Could not find node with given id", errNodeGone},
	{"Could not find object with given id", errNodeGone},
	{"Node with given id does not belong to the document", errNodeGone},
	{"Node is detached from document", errNodeGone},
	{"same JavaScript world as target object", errNodeGone},
}

// goneFailure is a refusal together with its kind.
type goneFailure struct {
	*failure
	kind error
}

func (f goneFailure) Unwrap() []error { return []error{f.failure, f.kind} }

// isGone reports whether a call failed only because its document, frame or node went away, as they do in a live page.
// Any other BROWSER_ERROR is a real refusal.
func isGone(err error) bool { return errors.As(err, new(goneFailure)) }

// documentLeftFailure is for a call that we give up ourselves, because its tab is on the way to another document.
func documentLeftFailure() error {
	return goneFailure{fail(errProtocol, "The page is being left.").hint("Look at the page again."), errDocumentLeft}
}

// explain turns Chrome's refusal of a call into our failure. The reason why the tab was lost, if it was, says more than
// Chrome's words for a call that it cut short.
func (p *page) explain(what string, err error) error {
	if !isKind(err, errProtocol) {
		return err
	}
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	return classifyRefusal(what, asFailure(err))
}

func classifyRefusal(what string, refusal *failure) error {
	explained := fail(errProtocol, "The browser refused %s: %s", what, refusal.Message).hint("%s", refusal.Hint)
	for _, known := range chromeRefusals {
		if strings.Contains(refusal.Message, known.text) {
			return goneFailure{explained, known.kind}
		}
	}
	return explained
}

// --- Pausing a tab's scripts, so that nothing in the page changes while it is drawn.
//
// The page stops at a debugger statement in inpage/pause.js. No timer, event or promise of its process runs until it
// goes on, and none is lost. Frames that another process draws keep running. Chrome lets the page go on by itself when
// the debugger detaches, so a daemon that dies leaves no tab paused.

// pausePollInterval is short because the pause begins with the page's next task. Debugger events would tell of it, but
// they hold the page's scripts and variables, so the extension passes none on.
const pausePollInterval = 5 * time.Millisecond

// pauseIgnoredScripts matches the address of every script but pause.js. Their own debugger statements stop nothing.
const pauseIgnoredScripts = `^(?!page-scanner-pause$)`

// pause stops the page's scripts until resume is called, which must be done also after an error. Until then only
// synchronous in-page functions can be run. A document that may run no scripts is left as it is.
func (p *page) pause(ctx context.Context) (resume func(), err error) {
	resume = func() {
		ctx, cancel := cleanupContext()
		defer cancel()
		_ = p.browser.route.allowPause(ctx, p.tab, false)
		p.paused.Store(false)
	}
	var state string
	if err := p.browser.route.allowPause(ctx, p.tab, true); err != nil {
		// Chrome has no debugger for such a document. Asking only now spares every other page a call.
		if p.top().run(ctx, "pause.state", &state) == nil && state == "needless" {
			return resume, nil
		}
		return resume, p.explain("a pause", err)
	}
	p.paused.Store(true)
	err = p.top().run(ctx, "pause.begin", &state)
	for err == nil && state == "waiting" {
		err = p.top().run(ctx, "pause.state", &state)
		if state == "waiting" {
			time.Sleep(pausePollInterval)
		}
	}
	return resume, err
}

// checkPause fails if the page has gone on since pause, as it does when Chrome takes the debugger away for a moment.
func (p *page) checkPause(ctx context.Context) error {
	var state string
	if err := p.top().run(ctx, "pause.state", &state); err != nil {
		return err
	}
	if state != "paused" && state != "needless" {
		return fail(errCapture, "The page went on while it was being drawn, so no file is written.").hint("Try again.")
	}
	return nil
}

// withoutScripts runs work with a paused page's scripts switched off, since a pause alone lets beforeprint through. In
// a running page that would drop the timers that came due, so there the scripts stay on.
func (p *page) withoutScripts(ctx context.Context, work func() error) error {
	if !p.paused.Load() {
		return work()
	}
	const method = "Emulation.setScriptExecutionDisabled"
	defer func() {
		ctx, cancel := cleanupContext()
		defer cancel()
		_ = p.call(ctx, method, object{"value": false}, nil)
	}()
	if err := p.call(ctx, method, object{"value": true}, nil); err != nil {
		return err
	}
	return work()
}

// --- The screen and the preferences that a client has given a tab. A capture of the tab changes both for a while, so they
// are kept here, for it to build on and to put back.

// mediaPreferences is what a page is told that its reader prefers. The zero value leaves the browser's own.
type mediaPreferences struct {
	colorScheme   string
	reducedMotion bool
}

// mediaOptions gives the parameters of Emulation.setEmulatedMedia, each call of which replaces the last. A scheme of
// "light" or "dark" takes the place of the tab's.
func (p *page) mediaOptions(media, scheme string) object {
	p.mu.Lock()
	preferences := p.preferences
	p.mu.Unlock()
	if scheme != "light" && scheme != "dark" {
		scheme = ""
	}
	features := []object{}
	if scheme := cmp.Or(scheme, preferences.colorScheme); scheme != "" {
		features = append(features, object{"name": "prefers-color-scheme", "value": scheme})
	}
	if preferences.reducedMotion {
		features = append(features, object{"name": "prefers-reduced-motion", "value": "reduce"})
	}
	return object{"media": media, "features": features}
}

func (p *page) setPreferences(ctx context.Context, preferences mediaPreferences) error {
	p.mu.Lock()
	p.preferences = preferences
	p.mu.Unlock()
	return p.setUpSessions(ctx, "preferences", p.callStep("Emulation.setEmulatedMedia", p.mediaOptions("", "")))
}

// setScreen takes the parameters of Emulation.setDeviceMetricsOverride, or nil for the window's own screen.
func (p *page) setScreen(ctx context.Context, metrics object) error {
	p.mu.Lock()
	p.screen = metrics
	p.mu.Unlock()
	return p.restoreScreen(ctx)
}

// restoreScreen gives the tab the screen that setScreen last gave it.
func (p *page) restoreScreen(ctx context.Context) error {
	p.mu.Lock()
	metrics := p.screen
	p.mu.Unlock()
	if metrics == nil {
		return p.call(ctx, "Emulation.clearDeviceMetricsOverride", nil, nil)
	}
	return p.call(ctx, "Emulation.setDeviceMetricsOverride", metrics, nil)
}

// --- A tab that shows a local file is under the caller's rule for file: addresses, however it came to show it: the
// person may have opened it, or a link, a redirect or a frame may lead from a file that is allowed to one that is not.

type fileRuleKey struct{}

// withFileRule makes every page that is used with the context ask the rule before it is read or acted on.
func withFileRule(ctx context.Context, rule func(address string) error) context.Context {
	return context.WithValue(ctx, fileRuleKey{}, rule)
}

// contentMethods begin the names of the DevTools methods that read a page or act on it. Leaving or closing it is free.
var contentMethods = []string{"Runtime.evaluate", "Runtime.callFunctionOn", "Page.captureScreenshot", "Page.printToPDF",
	"Page.getResourceContent", "Page.reload", "Input.", "DOM", "CSS.", "Accessibility.", "Log.enable"}

func isFileAddress(address string) bool {
	return strings.HasPrefix(strings.TrimPrefix(address, "view-source:"), "file:")
}

// checkLocalFiles applies the context's rule to every local file in the tab. Only a local file can frame another.
func (p *page) checkLocalFiles(ctx context.Context, method string) error {
	rule, hasRule := ctx.Value(fileRuleKey{}).(func(string) error)
	if !hasRule || !slices.ContainsFunc(contentMethods, func(start string) bool { return strings.HasPrefix(method, start) }) {
		return nil
	}
	if top := p.top(); top == nil || !isFileAddress(top.url()) {
		return nil
	}
	var shown struct{ FrameTree frameTree }
	if err := p.call(ctx, "Page.getFrameTree", nil, &shown); err != nil {
		return err
	}
	for trees := []frameTree{shown.FrameTree}; len(trees) > 0; trees = append(trees[1:], trees[0].ChildFrames...) {
		if address := trees[0].Frame.URL; isFileAddress(address) {
			if err := rule(strings.TrimPrefix(address, "view-source:")); err != nil {
				return err
			}
		}
	}
	return nil
}
