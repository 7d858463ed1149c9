// The logs tool: a tab's console messages and its network requests.

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	logsKept  = 1000 // requests; Chrome keeps as many console messages
	logsShown = 40
	// A request that stays open longer than this is taken for one that waits for news.
	requestPollTime = 5 * time.Second
)

type loggedRequest struct {
	id, method, url, kind, outcome string
	began                          time.Time
}

// hearNetwork keeps the request log, and notes which of an action's requests are still open.
func (t *drivenTab) hearNetwork(event cdpEvent) {
	method := strings.TrimPrefix(event.Method, "Network.")
	if !slices.Contains([]string{"requestWillBeSent", "responseReceived", "loadingFinished", "loadingFailed"}, method) {
		return
	}
	var about struct {
		RequestID, Type, ErrorText, FrameID string
		Request                             struct{ Method, URL string }
		Response, RedirectResponse          struct{ Status int }
	}
	_ = json.Unmarshal(event.Params, &about)
	top := t.top().id
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, request := range slices.Backward(t.requests) {
		if request.id == about.RequestID && request.outcome == "" {
			if status := cmp.Or(about.Response.Status, about.RedirectResponse.Status); status != 0 {
				request.outcome = fmt.Sprint(status)
			}
			request.outcome = cmp.Or(request.outcome, about.ErrorText)
			break
		}
	}
	switch {
	case strings.HasPrefix(method, "loading"):
		delete(t.under.requests, about.RequestID)
	case method == "requestWillBeSent" && !strings.HasPrefix(about.Request.URL, "data:"):
		t.requests = append(t.requests[max(0, len(t.requests)-logsKept+1):],
			&loggedRequest{id: about.RequestID, method: about.Request.Method, url: shorten(about.Request.URL, 300), kind: about.Type,
				began: time.Now()})
		awaited := about.Type == "XHR" || about.Type == "Fetch" || about.Type == "Document" && about.FrameID != top
		if awaited && t.under.requests != nil {
			t.under.requests[about.RequestID] = true
		}
	}
}

type logsArgs struct {
	Kind string `json:"kind" arg:"positional" enum:"console,network" help:"the current page's console (the default), or the tab's requests since it was attached"`
}

func driveLogs(c *call, args *logsArgs) (any, error) {
	t, done, err := c.currentTab(tabNeed{acts: true})
	if err != nil {
		return nil, err
	}
	defer done()
	key, lines := "requests", []string{}
	if args.Kind == "network" {
		t.mu.Lock()
		for _, r := range t.requests {
			lines = append(lines, fmt.Sprint(r.method, " ", r.url, " ", cmp.Or(r.outcome, "pending"), " ", strings.ToLower(r.kind)))
		}
		t.mu.Unlock()
	} else {
		key = "messages"
		if lines, err = t.console(c); err != nil {
			return nil, err
		}
	}
	if len(lines) <= logsShown || c.settings.JSON {
		return object{key: lines}, nil
	}
	path, err := c.saveTemporary(".txt", writeBytes([]byte(strings.Join(lines, "\n")+"\n")))
	return object{key: lines[len(lines)-logsShown:], "earlier": len(lines) - logsShown, "path": path}, err
}

// remoteValue is DevTools' RemoteObject.
type remoteValue struct {
	Type, Subtype, Description, ObjectID, UnserializableValue string
	Value                                                     json.RawMessage
}

// consoleEvent holds the events of a console call, an uncaught error, and a message from the browser itself.
type consoleEvent struct {
	Type             string
	Timestamp        float64
	Args             []remoteValue
	ExceptionDetails *scriptException
	Entry            *struct {
		Level, Text, URL string
		Timestamp        float64
	}
}

// console has Chrome replay the messages that it keeps. The Runtime domain is on only for that moment, since it
// slows a page down and keeps every logged object alive.
func (t *drivenTab) console(c *call) ([]string, error) {
	ctx, cancel := t.answerContext(c.ctx)
	defer cancel()
	var mu sync.Mutex
	var events []consoleEvent
	stop := t.on(func(event cdpEvent) {
		var message consoleEvent
		if slices.Contains([]string{"Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded"}, event.Method) &&
			json.Unmarshal(event.Params, &message) == nil {
			if message.Entry != nil {
				message.Timestamp = message.Entry.Timestamp
			}
			mu.Lock()
			defer mu.Unlock()
			events = append(events, message)
		}
	})
	err := cmp.Or(t.call(ctx, "Runtime.enable", nil, nil), t.call(ctx, "Log.enable", nil, nil))
	stop()
	mu.Lock()
	replayed := slices.Clone(events)
	mu.Unlock()
	slices.SortStableFunc(replayed, func(a, b consoleEvent) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
	lines := []string{}
	for _, event := range replayed {
		words := []string{event.Type + ":"}
		switch {
		case event.Entry != nil:
			words = []string{event.Entry.Level + ":", event.Entry.Text, event.Entry.URL}
		case event.ExceptionDetails != nil:
			words = []string{"error: Uncaught", event.ExceptionDetails.String()}
		}
		for _, arg := range event.Args {
			text := cmp.Or(arg.Description, string(arg.Value), arg.Type)
			if arg.Type == "string" {
				_ = json.Unmarshal(arg.Value, &text)
			} else if arg.Type == "object" && arg.Subtype != "error" && arg.Subtype != "promise" {
				if data, err := t.valueAsJSON(ctx, arg); err == nil {
					text = string(data)
				}
			}
			words = append(words, text)
		}
		lines = append(lines, shorten(strings.TrimSpace(strings.Join(words, " ")), 500))
	}
	return lines, cmp.Or(err, t.call(ctx, "Runtime.disable", nil, nil), t.call(ctx, "Log.disable", nil, nil))
}

// requestsEnded reports whether the page has an answer to all that its scripts have asked for.
func (t *drivenTab) requestsEnded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.under.loading && !slices.ContainsFunc(t.requests, func(r *loggedRequest) bool {
		return r.outcome == "" && (r.kind == "XHR" || r.kind == "Fetch") && time.Since(r.began) < requestPollTime
	})
}
