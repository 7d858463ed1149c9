// The logs tool: a tab's console, its requests, one request in full, and its Core Web Vitals.

package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	logsShown        = 40   // lines in a reply; all of them go to a file
	consoleKept      = 1000 // messages that Chrome keeps
	consoleLineLimit = 500
	stackLinesShown  = 8
	bodyShown        = 2000 // characters in a reply; a longer body goes to a file
)

// logLevels runs from the gravest down.
var logLevels = []string{"error", "warning", "info", "debug"}

type logsArgs struct {
	Kind   string `json:"kind" arg:"positional" enum:"console,network,vitals" help:"the current page's console (the default), the tab's requests since it was attached, or how fast the page was"`
	Filter string `json:"filter" help:"only the lines that hold this text, in any letter case"`
	Level  string `json:"level" enum:"error,warning,info,debug" help:"only this level and graver ones; for requests, error and warning give those that failed"`
	ID     int    `json:"id" range:"1," about:"one request in full" help:"one request in full: its timing, headers and both bodies"`
}

// logLine is a message or a request.
type logLine struct{ level, text string }

func (args *logsArgs) admits(line logLine) bool {
	graveEnough := args.Level == "" || slices.Index(logLevels, line.level) <= slices.Index(logLevels, args.Level)
	return graveEnough && strings.Contains(strings.ToLower(line.text), strings.ToLower(args.Filter))
}

func (args *logsArgs) check() error {
	narrows := args.Filter != "" || args.Level != ""
	switch {
	case args.ID != 0 && (narrows || args.Kind != "" && args.Kind != "network"):
		return fail(errBadArgument, "id names one request.").hint("Give it alone, or with kind network.")
	case args.Kind == "vitals" && narrows:
		return fail(errBadArgument, "filter and level do not apply to vitals.").hint("Give them with kind console or network.")
	}
	return nil
}

func driveLogs(c *call, args *logsArgs) (any, error) {
	if err := args.check(); err != nil {
		return nil, err
	}
	t, done, err := c.currentTab(tabNeed{acts: true})
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, cancel := t.answerContext(c.ctx)
	defer cancel()
	switch {
	case args.ID != 0:
		return t.describeRequest(ctx, c, args.ID)
	case args.Kind == "vitals":
		return t.vitals(ctx)
	case args.Kind == "network":
		lines, dropped := t.requestLines()
		return c.logReply("requests", lines, args, dropped)
	}
	lines, dropped, err := t.consoleLines(ctx)
	if err != nil {
		return nil, err
	}
	return c.logReply("messages", lines, args, dropped)
}

// logReply gives the last of the lines that the arguments admit, and a file with all of them if there are more.
func (c *call) logReply(key string, lines []logLine, args *logsArgs, dropped string) (object, error) {
	texts := []string{}
	for _, line := range lines {
		if args.admits(line) {
			texts = append(texts, line.text)
		}
	}
	reply := object{key: texts}
	if dropped != "" {
		reply["dropped"] = dropped
	}
	if len(texts) <= logsShown || c.settings.JSON {
		return reply, nil
	}
	path, err := c.saveTemporary(".txt", writeBytes([]byte(strings.Join(texts, "\n")+"\n")))
	reply[key], reply["earlier"], reply["path"] = texts[len(texts)-logsShown:], len(texts)-logsShown, path
	return reply, err
}

// consoleLines has Chrome replay the messages that it keeps.
func (t *drivenTab) consoleLines(ctx context.Context) (lines []logLine, dropped string, err error) {
	messages, err := t.replayConsole(ctx)
	if err != nil {
		return nil, "", err
	}
	kept := map[string]int{}
	for _, message := range messages {
		if message.Entry == nil {
			kept[message.session]++
		}
		if !message.isAsk() {
			lines = append(lines, t.consoleLine(ctx, message))
		}
	}
	for _, count := range kept {
		if count >= consoleKept {
			dropped = fmt.Sprintf("Chrome keeps only the last %d messages.", consoleKept)
		}
	}
	return lines, dropped, nil
}

func (t *drivenTab) replayConsole(ctx context.Context) ([]consoleEvent, error) {
	if err := t.listenToConsole(ctx, false); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var messages []consoleEvent
	stop := t.on(func(event cdpEvent) {
		switch event.Method {
		case "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded":
			mu.Lock()
			defer mu.Unlock()
			messages = append(messages, parseConsoleEvent(event))
		}
	})
	err := parallel(
		func() error { return t.listenToConsole(ctx, true) },
		func() error {
			return t.inSessions(ctx, func(ctx context.Context, session string) error {
				if err := t.send(ctx, session, "Log.enable", nil, nil); err != nil {
					return err
				}
				return t.send(ctx, session, "Log.disable", nil, nil)
			})
		},
	)
	stop()
	mu.Lock()
	defer mu.Unlock()
	inOrder := func(a, b consoleEvent) int { return cmp.Compare(a.Timestamp, b.Timestamp) }
	return slices.SortedStableFunc(slices.Values(messages), inOrder), err
}

// consoleLine writes a message. An error has its stack, and a warning its place.
func (t *drivenTab) consoleLine(ctx context.Context, message consoleEvent) logLine {
	kind, words := message.Type, []string{}
	var stack []string
	switch {
	case message.Entry != nil:
		kind, words = message.Entry.Level, []string{message.Entry.Text, message.Entry.URL}
	case message.ExceptionDetails != nil:
		kind, words, stack = "error", []string{"Uncaught", message.ExceptionDetails.String()}, message.ExceptionDetails.stack()
	}
	for _, arg := range message.Args {
		text := t.consoleArgument(ctx, message.session, arg)
		if parts := strings.Split(text, stackLine); arg.Subtype == "error" && len(stack) == 0 {
			text, stack = parts[0], parts[1:]
		}
		words = append(words, text)
	}
	level := levelOfConsoleKind(kind)
	if frames := message.StackTrace.CallFrames; len(stack) == 0 && len(frames) > 0 && (level == "error" || level == "warning") {
		stack = []string{frames[0].String()}
	}
	text := shorten(maskedMessage(strings.TrimSpace(kind+": "+strings.Join(words, " "))), consoleLineLimit)
	for _, place := range stack[:min(len(stack), stackLinesShown)] {
		text += "\n at " + shorten(withoutCredentials(place), consoleLineLimit)
	}
	return logLine{level, text}
}

func levelOfConsoleKind(kind string) string {
	switch kind {
	case "error", "assert":
		return "error"
	case "warning":
		return "warning"
	case "debug", "verbose":
		return "debug"
	}
	return "info"
}

// consoleArgument writes an object as JSON, if it can be.
func (t *drivenTab) consoleArgument(ctx context.Context, session string, arg remoteValue) string {
	if arg.Type == "object" && arg.Subtype != "error" && arg.Subtype != "promise" {
		if data, err := t.valueAsJSON(ctx, session, arg); err == nil {
			return string(data)
		}
	}
	return arg.text()
}

func (t *drivenTab) requestLines() (lines []logLine, dropped string) {
	requests, count := t.requests.all()
	for _, r := range requests {
		words := []string{r.method, shorten(r.url, 300), r.outcome(), strings.ToLower(r.kind)}
		if r.mocked {
			words = append(words, "mocked")
		}
		line := logLine{"info", fmt.Sprintf("%s id=%d", strings.Join(words, " "), r.number)}
		if r.hasFailed() {
			line.level = "error"
		}
		lines = append(lines, line)
	}
	if count > 0 {
		dropped = fmt.Sprintf("The first %d requests are no longer kept.", count)
	}
	return lines, dropped
}

// requestDetails is one request in full.
type requestDetails struct {
	ID       int            `json:"id"`
	Method   string         `json:"method"`
	URL      string         `json:"url"`
	Type     string         `json:"type"`
	Status   int            `json:"status,omitempty"`
	Error    string         `json:"failure,omitempty"`
	Pending  bool           `json:"pending,omitempty"`
	From     string         `json:"from,omitempty"` // if not the network
	Timing   requestTiming  `json:"timing"`
	Request  requestMessage `json:"request"`
	Response requestMessage `json:"response,omitzero"`
}

type requestTiming struct {
	DNS     int `json:"dnsMs,omitempty"`
	Connect int `json:"connectMs,omitempty"`
	Wait    int `json:"waitMs,omitempty"` // from the request's last byte to the answer's headers
	Total   int `json:"totalMs"`
}

// requestMessage is a request or its response.
type requestMessage struct {
	Headers  map[string]string `json:"headers,omitempty"`
	Body     string            `json:"body,omitempty"`
	BodyPath string            `json:"bodyPath,omitempty"` // of a file with the whole body, if it is long or not text
	Dropped  string            `json:"dropped,omitempty"`  // why a body is not there
}

func (t *drivenTab) describeRequest(ctx context.Context, c *call, number int) (*requestDetails, error) {
	requests, dropped := t.requests.all()
	if number <= dropped || number > dropped+len(requests) {
		return nil, fail(errBadArgument, "id cannot be %d: this tab has %d requests kept, from %d on.", number, len(requests), dropped+1).
			hint("Take an id from logs with kind network.")
	}
	r := requests[number-dropped-1]
	details := &requestDetails{ID: number, Method: r.method, URL: r.url, Type: strings.ToLower(r.kind),
		Status: r.response.Status, Error: r.failure, Pending: r.endedAt == 0, From: r.source(), Timing: r.timing()}
	details.Request.Headers, details.Response.Headers = shownHeaders(r.headers), shownHeaders(r.response.Headers)
	var sent, received []byte
	sent, details.Request.Dropped = t.requestBody(ctx, r)
	received, details.Response.Dropped = t.responseBody(ctx, r)
	if err := c.showBody(sent, &details.Request); err != nil {
		return nil, err
	}
	return details, c.showBody(received, &details.Response)
}

func (r *loggedRequest) source() string {
	switch {
	case r.mocked:
		return "mock"
	case r.response.FromServiceWorker:
		return "service worker"
	case r.response.FromDiskCache:
		return "cache"
	}
	return ""
}

func (r *loggedRequest) timing() requestTiming {
	// A step that did not take place has -1 at both ends.
	between := func(start, end float64) int { return int(math.Round(max(0, end-start))) }
	steps := r.response.Timing
	return requestTiming{DNS: between(steps.DNSStart, steps.DNSEnd), Connect: between(steps.ConnectStart, steps.ConnectEnd),
		Wait: between(steps.SendEnd, steps.ReceiveHeadersEnd), Total: between(1000*r.sentAt, 1000*r.endedAt)}
}

// A header is taken for a credential by its name or by its value. extension/policy.js has the same two patterns, so
// that such a header does not even leave the person's browser.
var (
	credentialName  = regexp.MustCompile(`(?i)cookie|auth|token|secret|key|sess|csrf|xsrf|nonce|sig|cred|passw|jwt|otp|ticket|assertion`)
	credentialValue = regexp.MustCompile(`(?i)^(bearer|basic|digest|negotiate|token) |eyJ[\w-]{8,}\.`)
)

const hiddenHeader = "(hidden)"

func shownHeaders(headers map[string]string) map[string]string {
	if len(headers) == 0 {
		return nil
	}
	shown := map[string]string{}
	for name, value := range headers {
		if credentialName.MatchString(name) || credentialValue.MatchString(value) {
			value = hiddenHeader
		}
		shown[strings.ToLower(name)] = shorten(maskedMessage(value), consoleLineLimit)
	}
	return shown
}

func (t *drivenTab) requestBody(ctx context.Context, r loggedRequest) (body []byte, dropped string) {
	if !r.hasBody || r.body != "" {
		return []byte(r.body), ""
	}
	var kept struct{ PostData string }
	err := t.send(ctx, r.session, "Network.getRequestPostData", object{"requestId": r.id}, &kept)
	if err != nil || kept.PostData == "" {
		return nil, "The body was not kept: it is a file or a stream, or it is long and its page has been left."
	}
	if len(kept.PostData) > responseBodyLimit {
		return nil, fmt.Sprintf("The body is over %d MiB.", responseBodyLimit>>20)
	}
	return []byte(kept.PostData), ""
}

func (t *drivenTab) responseBody(ctx context.Context, r loggedRequest) (body []byte, dropped string) {
	if r.response.Status == 0 || r.redirected {
		return nil, ""
	}
	if isFileAddress(r.url) { // a page that may be opened can ask for a file that may not
		return nil, "The content of a local file is not given."
	}
	var kept struct {
		Body          string
		Base64Encoded bool
	}
	err := t.send(ctx, r.session, "Network.getResponseBody", object{"requestId": r.id}, &kept)
	switch {
	case isKind(err, errDialog):
		return nil, "The body cannot be read while a dialog is open."
	case err != nil && r.endedAt == 0:
		return nil, "The body is still coming, or the page has not read it."
	case err != nil:
		return nil, fmt.Sprintf("Chrome has not kept the body. It keeps those up to %d MiB, %d MiB in all, until the page is left.",
			responseBodyLimit>>20, responsesKept>>20)
	case !kept.Base64Encoded:
		return []byte(kept.Body), ""
	}
	body, err = base64.StdEncoding.DecodeString(kept.Body)
	if err != nil {
		return nil, "Chrome gave a body that cannot be decoded."
	}
	return body, ""
}

// showBody puts a body in a reply, or its start there and all of it in a file. Passwords are masked in both.
func (c *call) showBody(body []byte, into *requestMessage) (err error) {
	text := maskBodyPasswords(string(body))
	suffix := ".bin"
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		into.Body, suffix = shorten(text, bodyShown), ".txt"
	}
	if into.Body != text {
		into.BodyPath, err = c.saveTemporary(suffix, writeBytes([]byte(text)))
	}
	return err
}

// pageVitals is the answer of watch.vitals.
type pageVitals struct {
	LCP             json.RawMessage `json:"lcp"`
	CLS             json.RawMessage `json:"cls"`
	INP             json.RawMessage `json:"inp"`
	LongTasks       json.RawMessage `json:"longTasks"`
	SlowestRequests []struct {
		URL string `json:"url"`
		MS  int    `json:"ms"`
		ID  int    `json:"id,omitempty"`
	} `json:"slowestRequests"`
	Message string `json:"message,omitempty"`
}

func (t *drivenTab) vitals(ctx context.Context) (any, error) {
	// An interaction or a paint is timed only once its frame is on the screen, which a page cannot wait for. Chrome takes
	// a screenshot only after a later frame has got that far.
	if _, err := t.screenshot(ctx, object{"format": "jpeg", "quality": 1}); err != nil {
		return nil, err
	}
	var vitals pageVitals
	if err := t.top().run(ctx, "watch.vitals", &vitals); err != nil {
		return nil, err
	}
	requests, _ := t.requests.all()
	for i := range vitals.SlowestRequests {
		slow := &vitals.SlowestRequests[i]
		for _, request := range requests {
			if request.url == withoutCredentials(slow.URL) {
				slow.ID = request.number
			}
		}
		slow.URL = shorten(slow.URL, 300)
	}
	if string(vitals.LCP) == "null" {
		vitals.Message = "Chrome measures no LCP for a page that loaded out of sight, or drew nothing: reload it."
	}
	return vitals, nil
}

// --- What a driven page throws, logs and asks of the browser, and the line in which a reply tells of what went wrong.
//
// Chrome keeps a document's last thousand console messages, and replays them whenever the Runtime domain is enabled. So
// that domain is on only while a client acts, and not while a page loads: it slows a page down, keeps each logged
// object alive, and is what a site looks for to tell a program from a person. What was thrown meanwhile comes in the replay.

const (
	// watchSetUpTimeout bounds the calls that start and stop watching. A page that hangs must still be left or closed.
	watchSetUpTimeout = 2 * time.Second
	// asksLease is how long asks.js takes input for ours. It is renewed at half time, and outlives a daemon that dies.
	asksLease = time.Minute
	// asksConsole begins the name of the console through which asks.js tells of what the page asks for.
	asksConsole = "page-scanner"

	problemsKept  = 100 // between two replies
	problemsNamed = 3   // in one reply
	problemLength = 200
	copiedLength  = 2000
)

// consoleWatch collects a tab's uncaught errors and what it asks of the browser. Its zero value is ready for use.
type consoleWatch struct {
	// The claim's turn guards these.
	listening bool
	started   bool // it has listened before
	armedAt   time.Time

	mu        sync.Mutex
	asksIDs   map[string]string // for each session, the id of asks.js
	heard     float64           // the time of the last message before this spell of listening
	newest    float64
	errors    []string
	moreCount int // errors past problemsKept
	asks      []pageAsk
}

// pageAsk is a message from asks.js.
type pageAsk struct {
	Kind   string // "print", "copy", "permission" or "dialog"
	Detail string
}

// remoteValue is DevTools' RemoteObject.
type remoteValue struct {
	Type, Subtype, Description, ObjectID, UnserializableValue string
	Value                                                     json.RawMessage
}

// text is a value as it reads without a further call to the page.
func (v remoteValue) text() (text string) {
	if v.Type == "string" && json.Unmarshal(v.Value, &text) == nil {
		return text
	}
	return cmp.Or(v.Description, string(v.Value), v.Type)
}

// callFrame and stackTrace are DevTools types. Their lines and columns count from 0.
type callFrame struct {
	FunctionName, URL        string
	LineNumber, ColumnNumber int
}

type stackTrace struct{ CallFrames []callFrame }

func (f callFrame) String() string {
	place := fmt.Sprintf("%s:%d:%d", cmp.Or(f.URL, "<anonymous>"), f.LineNumber+1, f.ColumnNumber+1)
	if f.FunctionName == "" {
		return place
	}
	return f.FunctionName + " (" + place + ")"
}

// scriptException is DevTools' ExceptionDetails.
type scriptException struct {
	Text       string
	Exception  remoteValue
	StackTrace stackTrace
	callFrame
}

// stackLine begins each line of an Error's stack.
const stackLine = "\n    at "

// String gives the message alone.
func (e *scriptException) String() string {
	text := cmp.Or(e.Exception.text(), strings.TrimPrefix(e.Text, "Uncaught "))
	message, _, _ := strings.Cut(text, stackLine)
	return shorten(message, 500)
}

// stack gives the places that led to the exception, innermost first. An Error carries its own; of anything else that is
// thrown Chrome may know only the first.
func (e *scriptException) stack() []string {
	if lines := strings.Split(e.Exception.Description, stackLine); len(lines) > 1 {
		return lines[1:]
	}
	var places []string
	for _, frame := range e.StackTrace.CallFrames {
		places = append(places, frame.String())
	}
	if len(places) == 0 && e.URL != "" {
		places = append(places, e.callFrame.String())
	}
	return places
}

// consoleEvent holds the events of a console call, an uncaught error, and a message from the browser itself.
type consoleEvent struct {
	session          string
	Type, Context    string
	Timestamp        float64
	Args             []remoteValue
	StackTrace       stackTrace
	ExceptionDetails *scriptException
	Entry            *struct {
		Level, Text, URL string
		Timestamp        float64
	}
}

func parseConsoleEvent(event cdpEvent) (message consoleEvent) {
	_ = json.Unmarshal(event.Params, &message)
	message.session = event.Session
	if message.Entry != nil {
		message.Timestamp = message.Entry.Timestamp
	}
	return message
}

func (m consoleEvent) isAsk() bool {
	return strings.HasPrefix(m.Context, asksConsole) && len(m.Args) == 2
}

func (w *consoleWatch) note(event cdpEvent) {
	message := parseConsoleEvent(event)
	w.mu.Lock()
	defer w.mu.Unlock()
	if message.Timestamp <= w.heard {
		return
	}
	w.newest = max(w.newest, message.Timestamp)
	thrown := message.ExceptionDetails
	switch {
	case message.isAsk() && len(w.asks) < problemsKept:
		w.asks = append(w.asks, pageAsk{message.Args[0].text(), shorten(message.Args[1].text(), 2*copiedLength)})
	case thrown != nil && len(w.errors) < problemsKept:
		w.errors = append(w.errors, briefError(thrown))
	case thrown != nil:
		w.moreCount++
	}
}

// maskedMessage masks the passwords in what a page has logged or thrown.
func maskedMessage(text string) string { return maskTypedPasswords(withoutCredentials(text)) }

// briefError is an exception's first line, with its innermost place by the file's name alone.
func briefError(thrown *scriptException) string {
	message, _, _ := strings.Cut(maskedMessage(thrown.String()), "\n")
	stack := thrown.stack()
	if len(stack) == 0 {
		return "Uncaught " + message
	}
	place := withoutCredentials(stack[0])
	if start := strings.LastIndex(place, "(") + 1; strings.Contains(place[start:], "://") {
		place = place[:start] + path.Base(place[start:])
	}
	return "Uncaught " + message + " at " + place
}

// take gives what has been noted since the last time.
func (w *consoleWatch) take() (errors []string, more int, asks []pageAsk) {
	w.mu.Lock()
	defer w.mu.Unlock()
	errors, more, asks = w.errors, w.moreCount, w.asks
	w.errors, w.moreCount, w.asks = nil, 0, nil
	return errors, more, asks
}

// listenToConsole enables or disables the Runtime domain. Chrome replays the kept messages before it answers.
func (t *drivenTab) listenToConsole(ctx context.Context, listen bool) error {
	w := &t.console
	if listen == w.listening {
		return nil
	}
	if !listen {
		t.dropSessionStep("console")
		err := t.inSessions(ctx, t.callStep("Runtime.disable", nil))
		w.listening = isKind(err, errDialog) // then the call was not made
		return err
	}
	w.mu.Lock()
	w.heard = w.newest
	w.mu.Unlock()
	err := t.setUpSessions(ctx, "console", t.callStep("Runtime.enable", nil))
	w.listening, w.started = !isKind(err, errDialog), true
	return err
}

// armAsks installs asks.js afresh in every frame, for a lease; with none, the person's next input removes it.
func (t *drivenTab) armAsks(lease time.Duration) sessionStep {
	w := &t.console
	return func(ctx context.Context, session string) error {
		id, err := t.installScript(ctx, session, "asks", lease.Milliseconds())
		if err != nil {
			return err
		}
		w.mu.Lock()
		outdated := []string{w.asksIDs[session]}
		if w.asksIDs == nil {
			w.asksIDs = map[string]string{}
		}
		w.asksIDs[session] = id
		if lease == 0 {
			outdated = append(outdated, id)
			delete(w.asksIDs, session)
		}
		w.mu.Unlock()
		for _, id := range slices.DeleteFunc(outdated, func(id string) bool { return id == "" }) {
			// It is gone already if the extension has had to attach again.
			_ = t.send(ctx, session, "Page.removeScriptToEvaluateOnNewDocument", object{"identifier": id}, nil)
		}
		return nil
	}
}

// watchPage gets ready for an action. If the page does not answer, the action will say so.
func (t *drivenTab) watchPage(ctx context.Context, loads bool) {
	if t.before.phase == navLeaving { // Chrome would hold the calls back
		return
	}
	ctx, cancel := context.WithTimeout(ctx, watchSetUpTimeout)
	defer cancel()
	w := &t.console
	isFirst := !w.started
	_ = parallel(
		func() error { return t.listenToConsole(ctx, !loads) },
		func() error {
			if time.Since(w.armedAt) < asksLease/2 || t.openDialog() != nil {
				return nil
			}
			w.armedAt = time.Now()
			return t.setUpSessions(ctx, "asks", t.armAsks(asksLease))
		},
	)
	if isFirst {
		w.take() // what was thrown before the client came is not its doing
	}
}

// stopWatchingPage undoes watchPage.
func (t *drivenTab) stopWatchingPage(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, watchSetUpTimeout)
	defer cancel()
	if !t.console.armedAt.IsZero() {
		t.console.armedAt = time.Time{}
		t.dropSessionStep("asks")
		_ = t.inSessions(ctx, t.armAsks(0)) // failing that, the lease runs out
	}
	_ = t.listenToConsole(ctx, false) // failing that, detaching does it
}

// reportProblems puts in a reply the uncaught errors, the failed requests, and what the page asked of the browser.
func (t *drivenTab) reportProblems(ctx context.Context, reply *actionReply) {
	ctx, cancel := context.WithTimeout(ctx, watchSetUpTimeout)
	defer cancel()
	if t.navigation().phase != navLeaving && t.browser.route.policy().Drive {
		_ = t.listenToConsole(ctx, true) // a later reply tells what this one cannot
	}
	problems, more, asks := t.console.take()
	if request, found := t.requests.unansweredChange(); found && !reply.Navigated {
		reply.say("%s has not answered yet: use wait_for.", t.briefRequest(request))
	}
	for _, request := range t.requests.endAction() {
		// Few pages load with every picture and font, and that is seldom what their reader wants to know.
		if request.ofLoad && !request.isFromScript() && request.kind != "Script" {
			more++
			continue
		}
		problems = append(problems, fmt.Sprintf("%s %s id=%d", t.briefRequest(request), request.outcome(), request.number))
	}
	reply.Errors = problemLine(problems, more)
	t.reportAsks(ctx, asks, reply)
}

// briefRequest is a request's method and address, without the page's own origin.
func (t *drivenTab) briefRequest(request loggedRequest) string {
	address := request.url
	if rest, isOwn := strings.CutPrefix(address, originOf(t.top().url())+"/"); isOwn {
		address = "/" + rest
	}
	return request.method + " " + shorten(address, 100)
}

// problemLine names the first few different problems, and counts the rest.
func problemLine(problems []string, more int) string {
	var named []string
	for _, problem := range problems {
		problem = shorten(problem, problemLength)
		if len(named) < problemsNamed && !slices.Contains(named, problem) {
			named = append(named, problem)
		} else {
			more++
		}
	}
	switch {
	case more > 0 && len(named) == 0:
		return fmt.Sprintf("%d files did not load", more)
	case more > 0:
		named = append(named, fmt.Sprintf("%d more in logs", more))
	}
	return strings.Join(named, "; ")
}

func (t *drivenTab) reportAsks(ctx context.Context, asks []pageAsk, reply *actionReply) {
	told := map[pageAsk]bool{}
	for _, ask := range asks {
		switch {
		case ask.Kind == "copy":
			reply.Copied = shorten(maskTypedPasswords(ask.Detail), copiedLength)
		case told[ask] || len(told) >= problemsNamed:
		case ask.Kind == "print":
			told[ask] = true
			reply.say("The page asked to print. No dialog was opened; scan_page gives a PDF.")
		case ask.Kind == "dialog" || t.wouldPrompt(ctx, ask.Detail):
			told[ask] = true
			reply.say("The page waits on the browser's prompt for %s, which only the person can answer: use wait_for_human.",
				shorten(ask.Detail, 40))
		}
	}
}

// wouldPrompt reports whether the person has yet to decide on a permission.
func (t *drivenTab) wouldPrompt(ctx context.Context, permission string) bool {
	state := "prompt"
	_ = t.top().run(ctx, "watch.permissionState", &state, permission) // in doubt, say that it waits
	return state == "prompt"
}

// --- A driven tab's request log: what was asked for, what came of it, and which requests an action is waiting for.

const (
	requestsKept      = 1000
	requestBodyLimit  = 1 << 20  // for one request's body
	requestBodiesKept = 8 << 20  // for those of a tab together
	responseBodyLimit = 8 << 20  // Chrome keeps the bodies of responses, until the page is left
	responsesKept     = 32 << 20 // the same
	requestURLLimit   = 2000
	// A request that stays open longer than this is taken for one that waits for news.
	requestPollTime = 5 * time.Second
)

// loggedRequest is one request. A redirect ends it, and begins another under the same DevTools id.
type loggedRequest struct {
	number            int // its id in replies
	id, session       string
	method, url, kind string
	headers           map[string]string
	hasBody           bool
	body              string // empty if it was too long, held a file, or had to make room
	began             time.Time
	sentAt, endedAt   float64 // in seconds of the browser's clock; endedAt is 0 while it is open
	response          networkResponse
	bytes             int
	failure           string // Chrome's reason, if no answer came
	redirected        bool
	mocked            bool

	isPage   bool // the top frame's document
	ofAction bool // it began during an action, whose reply or a later one tells of a failure
	ofLoad   bool // that action loads a page
	awaited  bool
}

// networkResponse is DevTools' Response.
type networkResponse struct {
	Status                           int
	MimeType                         string
	Headers                          map[string]string
	FromDiskCache, FromServiceWorker bool
	Timing                           struct{ DNSStart, DNSEnd, ConnectStart, ConnectEnd, SendEnd, ReceiveHeadersEnd float64 }
}

// networkEvent holds the four events of a request's life.
type networkEvent struct {
	RequestID, Type, FrameID, ErrorText string
	Timestamp                           float64
	EncodedDataLength                   float64
	CORSErrorStatus                     struct{ CORSError string }
	BlockedReason                       string
	Request                             struct {
		Method, URL, PostData string
		HasPostData           bool
		Headers               map[string]string
	}
	Response, RedirectResponse networkResponse
}

// requestLog holds a tab's last requests. Its zero value is ready for use.
type requestLog struct {
	mu        sync.Mutex
	requests  []*loggedRequest
	dropped   int
	bodyBytes int
	mockedIDs map[string]bool // mocked before their first event came
	acting    bool
	loading   bool
	waiting   bool // the action waits for its requests
}

// logRequests has Chrome tell of the tab's requests, and keep their answers.
func (t *drivenTab) logRequests(ctx context.Context) error {
	limits := object{"maxTotalBufferSize": responsesKept, "maxResourceBufferSize": responseBodyLimit, "maxPostDataSize": requestBodyLimit}
	return t.setUpSessions(ctx, "request log", t.callStep("Network.enable", limits))
}

func (l *requestLog) note(event cdpEvent, topFrame string) {
	name, _ := strings.CutPrefix(event.Method, "Network.")
	if !slices.Contains([]string{"requestWillBeSent", "responseReceived", "loadingFinished", "loadingFailed"}, name) {
		return
	}
	var about networkEvent
	_ = json.Unmarshal(event.Params, &about)
	l.mu.Lock()
	defer l.mu.Unlock()
	if open := l.latest(about.RequestID); open != nil && open.endedAt == 0 {
		open.session = event.Session // a frame's document is asked for in one session, and arrives in another
		open.advance(name, about)
	}
	if name == "requestWillBeSent" && !strings.HasPrefix(about.Request.URL, "data:") {
		l.add(event.Session, about, about.Type == "Document" && about.FrameID == topFrame)
	}
}

func (r *loggedRequest) advance(name string, about networkEvent) {
	switch name {
	case "responseReceived":
		r.response = about.Response
		return
	case "requestWillBeSent":
		r.response, r.redirected = about.RedirectResponse, about.RedirectResponse.Status != 0
	case "loadingFinished":
		r.bytes = int(about.EncodedDataLength)
	case "loadingFailed":
		r.failure = cmp.Or(about.ErrorText, "blocked")
		if reason := cmp.Or(about.CORSErrorStatus.CORSError, about.BlockedReason); reason != "" && reason != "other" {
			r.failure += " (" + reason + ")"
		}
	}
	r.endedAt = about.Timestamp
}

func (l *requestLog) latest(id string) *loggedRequest {
	for _, request := range slices.Backward(l.requests) {
		if request.id == id {
			return request
		}
	}
	return nil
}

func (l *requestLog) add(session string, about networkEvent, isPage bool) {
	request := &loggedRequest{number: l.dropped + len(l.requests) + 1, id: about.RequestID, session: session,
		method: about.Request.Method, url: shorten(withoutCredentials(about.Request.URL), requestURLLimit), kind: about.Type,
		headers: about.Request.Headers, hasBody: about.Request.HasPostData, body: about.Request.PostData,
		began: time.Now(), sentAt: about.Timestamp, mocked: l.mockedIDs[about.RequestID],
		isPage: isPage, ofAction: l.acting, ofLoad: l.loading}
	delete(l.mockedIDs, about.RequestID)
	request.awaited = l.waiting && (request.isFromScript() || request.kind == "Document" && !isPage)
	if isPage {
		l.loading = l.acting
	}
	l.requests = append(l.requests, request)
	l.bodyBytes += len(request.body)
	if len(l.requests) > requestsKept {
		l.bodyBytes -= len(l.requests[0].body)
		l.requests = slices.Delete(l.requests, 0, 1)
		l.dropped++
	}
	for i := 0; l.bodyBytes > requestBodiesKept; i++ {
		l.bodyBytes -= len(l.requests[i].body)
		l.requests[i].body = ""
	}
}

// noteMocked marks a request that a mock has taken. Chrome may pause a request before it tells of it.
func (l *requestLog) noteMocked(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if request := l.latest(id); request != nil {
		request.mocked = true
		return
	}
	if l.mockedIDs == nil || len(l.mockedIDs) > requestsKept { // a worker's requests are never told of
		l.mockedIDs = map[string]bool{}
	}
	l.mockedIDs[id] = true
}

func (r *loggedRequest) isFromScript() bool { return r.kind == "XHR" || r.kind == "Fetch" }

// hasFailed reports whether a request went wrong. One that the page or the person's blocker called off has not.
func (r *loggedRequest) hasFailed() bool {
	calledOff := strings.Contains(r.failure, "ERR_ABORTED") || strings.Contains(r.failure, "ERR_BLOCKED_BY_CLIENT")
	return r.response.Status >= 400 || r.failure != "" && !calledOff
}

// outcome is a request's status, or why it has none.
func (r *loggedRequest) outcome() string {
	switch {
	case r.response.Status == 0:
		return cmp.Or(r.failure, "pending")
	case r.response.Status < 400 && r.hasFailed(): // the answer broke off, or the page may not read it
		return fmt.Sprint(r.response.Status, " ", r.failure)
	}
	return fmt.Sprint(r.response.Status)
}

// beginAction starts to note which requests are the action's.
func (l *requestLog) beginAction(loads bool) {
	l.stopWaiting()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acting, l.loading, l.waiting = true, loads, true
}

// stopWaiting lets the action end whatever becomes of its requests.
func (l *requestLog) stopWaiting() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = false
	for _, request := range l.requests {
		request.awaited = false
	}
}

func (l *requestLog) actionIsWaiting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.requests, func(r *loggedRequest) bool { return r.awaited && r.endedAt == 0 })
}

// unansweredChange gives a request of the action that may change something, and has no answer yet.
func (l *requestLog) unansweredChange() (request loggedRequest, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.requests {
		if l.waiting && request.awaited && request.method != "GET" && request.outcome() == "pending" {
			return *request, true
		}
	}
	return request, false
}

// endAction gives the requests of actions that have failed since the last time. The page's own status is told apart.
func (l *requestLog) endAction() (failed []loggedRequest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acting, l.loading, l.waiting = false, false, false
	for _, request := range l.requests {
		isIcon := request.kind == "Other" && strings.HasSuffix(request.url, "/favicon.ico") // which Chrome asks for by itself
		if request.ofAction && request.hasFailed() && !request.isPage && !isIcon {
			request.ofAction = false
			failed = append(failed, *request)
		}
	}
	return failed
}

// all gives copies of the requests that are kept, and the number of earlier ones that are not.
func (l *requestLog) all() (requests []loggedRequest, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.requests {
		requests = append(requests, *request)
	}
	return requests, l.dropped
}

// documentMethod gives the method that brought a document, or "" if that was before the log began.
func (l *requestLog) documentMethod(loader string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if request := l.latest(loader); request != nil { // a document's request has its loader's id
		return request.method
	}
	return ""
}

// requestsEnded reports whether the page has loaded, and has an answer to all that its scripts have asked for.
func (t *drivenTab) requestsEnded() bool {
	requests, _ := t.requests.all()
	now := t.navigation()
	loading := now.isUnderWay() && now.phase != navRequested
	return !loading && !slices.ContainsFunc(requests, func(r loggedRequest) bool {
		return r.outcome() == "pending" && r.isFromScript() && time.Since(r.began) < requestPollTime
	})
}
