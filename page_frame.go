// The frames of a tab, cross-origin ones too, and running the in-page scripts in their isolated worlds.

package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// extensionFiles is the extension as Chrome loads it. The other routes run its in-page scripts too.
//
//go:embed extension
var extensionFiles embed.FS

// nodeHandle is a node in a frame's isolated world. It can be an argument of that frame's scripts.
type nodeHandle string

// frameInfo and frameTree are DevTools types.
type frameInfo struct{ ID, ParentID, LoaderID, URL, URLFragment, UnreachableURL string }

type frameTree struct {
	Frame       frameInfo
	ChildFrames []frameTree
}

type frameKey struct{ session, id string }

// frame is a document's place in a tab. It lasts across navigations; its world does not.
type frame struct {
	page    *page
	id      string
	session string
	parent  *frame // nil at the top
	address string // guarded by page.mu
	setUp   semaphore
	world   atomic.Pointer[scriptWorld]
}

type scriptWorld struct {
	contextID int
	loaded    map[string]bool // guarded by setUp
	changed   atomic.Bool     // scripts have changes to undo, or may have
	running   atomic.Int32
}

func (p *page) top() *frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.topFrame
}

// url is the address of the frame's document.
func (f *frame) url() string {
	f.page.mu.Lock()
	defer f.page.mu.Unlock()
	return f.address
}

// frameFor gives the one frame value for an id in a session. The caller holds p.mu.
func (p *page) frameFor(session string, info frameInfo, parent *frame) *frame {
	key := frameKey{session, info.ID}
	if p.frames[key] == nil {
		p.frames[key] = &frame{page: p, id: info.ID, session: session, parent: parent, setUp: make(semaphore, 1)}
	}
	p.frames[key].address = info.URL
	return p.frames[key]
}

// trackFrames notes a frame's new document, or its end.
func (p *page) trackFrames(event cdpEvent) {
	var about struct {
		Frame   frameInfo
		FrameID string
	}
	_ = json.Unmarshal(event.Params, &about)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Method {
	case "Page.frameNavigated":
		if event.Session == "" && about.Frame.ParentID == "" {
			p.topFrame = p.frameFor("", about.Frame, nil)
			maps.DeleteFunc(p.frames, func(_ frameKey, f *frame) bool { return f != p.topFrame })
		}
		if f := p.frames[frameKey{event.Session, about.Frame.ID}]; f != nil {
			f.address = about.Frame.URL
			f.world.Store(nil)
		}
	case "Page.frameDetached":
		if key := (frameKey{event.Session, about.FrameID}); p.frames[key] != p.topFrame {
			delete(p.frames, key)
		}
	}
}

// call makes a DevTools call in the session that draws this frame.
func (f *frame) call(ctx context.Context, method string, params, result any) error {
	return f.page.send(ctx, f.session, method, params, result)
}

// children gives the frames directly in this one. Afterwards scanner.base.frameId gives each one's id from its
// element. A frame that goes away meanwhile is left out.
func (f *frame) children(ctx context.Context) ([]*frame, error) {
	sessions, err := f.childSessions(ctx)
	if err != nil {
		return nil, err
	}
	var found []*frame
	var collect func(session string, tree frameTree)
	collect = func(session string, tree frameTree) {
		if tree.Frame.ParentID == f.id {
			found = append(found, f.page.frameFor(session, tree.Frame, f))
		}
		for _, child := range tree.ChildFrames {
			collect(session, child)
		}
	}
	for _, session := range append(sessions, f.session) {
		var result struct{ FrameTree frameTree }
		err := f.page.send(ctx, session, "Page.getFrameTree", nil, &result)
		if err != nil && (session == f.session || !frameLeftOut(err)) {
			return nil, err
		}
		f.page.mu.Lock()
		collect(session, result.FrameTree)
		f.page.mu.Unlock()
	}
	var children []*frame
	for _, child := range found {
		owner, err := child.owner(ctx)
		if err == nil {
			err = f.run(ctx, "base.noteFrame", nil, owner, child.id)
		}
		if err == nil {
			children = append(children, child)
		} else if !frameLeftOut(err) {
			return nil, err
		}
	}
	return children, nil
}

// frameLeftOut reports whether an error concerns one frame alone: it is gone, or the person blocked its site.
func frameLeftOut(err error) bool { return isGone(err) || isKind(err, errDenied) }

// eachFrame visits a frame and all those within it. One that goes away meanwhile is passed over.
func eachFrame(ctx context.Context, f *frame, visit func(*frame) error) error {
	if err := visit(f); err != nil {
		return err
	}
	children, err := f.children(ctx)
	for _, child := range children {
		if err := eachFrame(ctx, child, visit); err != nil && !frameLeftOut(err) {
			return err
		}
	}
	return err
}

// owner gives the element that holds this frame, in its parent's world.
func (f *frame) owner(ctx context.Context) (nodeHandle, error) {
	var owner struct{ BackendNodeID int }
	if err := f.parent.call(ctx, "DOM.getFrameOwner", object{"frameId": f.id}, &owner); err != nil {
		return "", err
	}
	return f.parent.resolveNode(ctx, owner.BackendNodeID)
}

// resolveNode turns a DevTools backend node id into a handle in this frame's world.
func (f *frame) resolveNode(ctx context.Context, backendNodeID int) (nodeHandle, error) {
	world, err := f.prepare(ctx, "base")
	if err != nil {
		return "", err
	}
	var resolved struct{ Object struct{ ObjectID nodeHandle } }
	err = f.call(ctx, "DOM.resolveNode", object{"backendNodeId": backendNodeID, "executionContextId": world.contextID}, &resolved)
	return resolved.Object.ObjectID, err
}

// run calls an in-page function, named as "script.function", and decodes what it returns; result may be nil.
func (f *frame) run(ctx context.Context, function string, result any, args ...any) error {
	text, _, err := f.invoke(ctx, function, args)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal([]byte(text), result)
}

// handle calls an in-page function that returns a node. For anything else the handle is empty.
func (f *frame) handle(ctx context.Context, function string, args ...any) (nodeHandle, error) {
	_, handle, err := f.invoke(ctx, function, args)
	return handle, err
}

func (f *frame) invoke(ctx context.Context, function string, args []any) (text string, handle nodeHandle, err error) {
	ctx, cancel := f.page.untilDialogOrClose(ctx)
	defer cancel()
	call := scriptCall{Tab: f.page.tab, Session: f.session, Args: make([]scriptArgument, len(args))}
	call.Script, call.Function, _ = strings.Cut(function, ".")
	for i, arg := range args {
		if node, ok := arg.(nodeHandle); ok && node != "" {
			call.Args[i].Handle = node
			continue
		}
		if call.Args[i].Value, err = compactJSON(arg); err != nil {
			return "", "", err
		}
	}
	for attempt := 1; ; attempt++ {
		world, err := f.prepare(ctx, call.Script)
		if err == nil {
			text, handle, err = f.callIn(ctx, world, call)
		}
		err = f.page.explain(function, err)
		// The document went away before the function began, so it is safe to run it in the new one.
		if attempt < 3 && errors.Is(err, errDocumentStale) {
			f.world.Store(nil)
			continue
		}
		return text, handle, err
	}
}

// callIn makes the call, and reads the reply that scannerCall in base.js writes.
func (f *frame) callIn(ctx context.Context, world *scriptWorld, call scriptCall) (string, nodeHandle, error) {
	if err := f.page.checkLocalFiles(ctx, "Runtime.callFunctionOn"); err != nil { // which is what each route makes of it
		return "", "", err
	}
	call.ContextID = world.contextID
	call.NoWait = f.page.paused.Load()
	world.running.Add(1)
	defer world.running.Add(-1)
	returned, err := scriptOutcome(f.page.browser.route.callScript(ctx, call))
	if err != nil || returned.Value == "" || returned.Value[0] == '*' {
		world.changed.Store(true)
	}
	text := strings.TrimPrefix(returned.Value, "*")
	if strings.HasPrefix(text, "!") {
		return "", "", parseFailure([]byte(text[1:]))
	}
	return text, returned.ObjectID, err
}

type scriptValue struct {
	Value    string
	ObjectID nodeHandle
}

func scriptOutcome(data json.RawMessage, err error) (scriptValue, error) {
	var outcome struct {
		Result           scriptValue
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	if err != nil {
		return scriptValue{}, err
	}
	err = json.Unmarshal(data, &outcome)
	if thrown := outcome.ExceptionDetails; thrown != nil {
		err = fail(errScript, "Reading the page failed: %s", shorten(thrown.Exception.Description, 300)).
			hint("Try again once the page has settled.")
	}
	return outcome.Result, err
}

// prepare gives the frame's world with a script loaded, and all that the script needs.
func (f *frame) prepare(ctx context.Context, script string) (*scriptWorld, error) {
	if err := f.setUp.acquire(ctx); err != nil {
		return nil, err
	}
	defer f.setUp.release()
	world := f.world.Load()
	if world == nil {
		if f.parent != nil && f.parent.session != f.session {
			if err := f.call(ctx, "Page.enable", nil, nil); err != nil { // to hear of this frame's navigations
				return nil, err
			}
		}
		// Stored first, so that a navigation from here on discards it.
		world = &scriptWorld{loaded: map[string]bool{}}
		f.world.Store(world)
		var created struct{ ExecutionContextID int }
		if err := f.call(ctx, "Page.createIsolatedWorld", object{"frameId": f.id, "worldName": "page-scanner"}, &created); err != nil {
			f.world.Store(nil)
			return nil, err
		}
		world.contextID = created.ExecutionContextID
	}
	return world, f.load(ctx, world, script)
}

// load sends a script and those that it needs in one call, since a call costs the browser more than a script does.
func (f *frame) load(ctx context.Context, world *scriptWorld, script string) error {
	missing := world.withMissing(nil, script)
	if len(missing) == 0 {
		return nil
	}
	call := scriptLoad{Tab: f.page.tab, Session: f.session, ContextID: world.contextID, Scripts: missing}
	_, err := scriptOutcome(f.page.browser.route.loadScripts(ctx, call))
	for _, name := range missing {
		world.loaded[name] = err == nil
	}
	return err
}

// withMissing adds a script to a list, after those that it needs, unless the world or the list has it.
func (w *scriptWorld) withMissing(list []string, script string) []string {
	if w.loaded[script] || slices.Contains(list, script) {
		return list
	}
	for _, needed := range scriptNeeds(script) {
		list = w.withMissing(list, needed)
	}
	return append(list, script)
}

func scriptSource(script string) string {
	source, _ := extensionFiles.ReadFile("extension/inpage/" + script + ".js")
	return string(source)
}

func scriptNeeds(script string) []string {
	if script == "base" {
		return nil
	}
	_, rest, _ := strings.Cut(scriptSource(script), "\n// Needs:")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields("base " + strings.NewReplacer(",", " ", ".", " ").Replace(line))
}

// inChangedFrames calls base.heartbeat or base.undo wherever scripts may have changes to undo.
func (p *page) inChangedFrames(ctx context.Context, function string) error {
	var steps []func() error
	p.mu.Lock()
	for _, f := range p.frames {
		if world := f.world.Load(); world != nil && (world.changed.Load() || world.running.Load() > 0) {
			steps = append(steps, func() error {
				if function == "base.undo" {
					world.changed.Store(false)
				}
				return f.run(ctx, function, nil)
			})
		}
	}
	p.mu.Unlock()
	return parallel(steps...)
}
