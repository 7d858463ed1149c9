// A plain MCP client for the tests. The official ones drive the binary in clients.mjs.

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

type mcpClient struct {
	t     *testing.T
	cmd   *exec.Cmd
	stdin io.WriteCloser
	// others gets the messages that answer no request of ours: notifications, and refusals with no id.
	others chan result
	ended  chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan result
}

// serve starts a further MCP server in the rig, with flags for `serve`.
func (r *rig) serve(flags ...string) *mcpClient {
	c := &mcpClient{t: r.t, cmd: r.command(append([]string{"serve"}, flags...)...), others: make(chan result, 10000),
		ended: make(chan struct{}), waiting: map[int]chan result{}}
	stdout, err := c.cmd.StdoutPipe()
	must(r.t, err)
	c.stdin, err = c.cmd.StdinPipe()
	must(r.t, err)
	c.cmd.Stderr = os.Stderr
	must(r.t, c.cmd.Start())
	go c.read(stdout)
	r.t.Cleanup(c.close)
	c.request("initialize", args{"protocolVersion": "2025-11-25", "capabilities": args{}, "clientInfo": args{"name": "e2e", "version": "1"}})
	return c
}

func (c *mcpClient) read(stdout io.Reader) {
	defer close(c.ended)
	defer func() { _ = c.cmd.Wait() }()
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var message result
		if json.Unmarshal(line, &message) != nil {
			message = result{"line": string(line)}
		}
		c.mu.Lock()
		to := c.waiting[message.num("id")]
		c.mu.Unlock()
		if to == nil {
			to = c.others
		}
		to <- message
	}
}

// close leaves as a client does, and waits for the server to end.
func (c *mcpClient) close() {
	_ = c.stdin.Close()
	select {
	case <-c.ended:
	case <-time.After(5 * time.Second):
		_ = c.cmd.Process.Kill()
	}
}

func (c *mcpClient) send(message args) {
	message["jsonrpc"] = "2.0"
	data, _ := json.Marshal(message)
	_, _ = c.stdin.Write(append(data, '\n'))
}

// pending is a request that has been sent.
type pending struct {
	client *mcpClient
	id     int
	reply  chan result
}

func (c *mcpClient) begin(method string, params args) pending {
	c.mu.Lock()
	c.lastID++
	p := pending{c, c.lastID, make(chan result, 1)}
	c.waiting[p.id] = p.reply
	c.mu.Unlock()
	c.send(args{"id": p.id, "method": method, "params": params})
	return p
}

// start sends a tool call without waiting. Its progress goes to others.
func (c *mcpClient) start(tool string, a args) pending {
	return c.begin("tools/call", args{"name": tool, "arguments": a, "_meta": args{"progressToken": tool}})
}

func (p pending) cancel() {
	p.client.send(args{"method": "notifications/cancelled", "params": args{"requestId": p.id}})
}

// message waits for the JSON-RPC response. If none comes, it gives an error response of its own.
func (p pending) message() result {
	select {
	case message := <-p.reply:
		return message
	case <-p.client.ended:
		if len(p.reply) > 0 {
			return <-p.reply
		}
		return result{"error": "the server ended"}
	case <-time.After(patience):
		return result{"error": "no reply"}
	}
}

// wait gives a tool call's text and whether it failed, following a job to its end.
func (p pending) wait() (text string, failed bool) {
	message := p.message()
	content := message.list("result.content")
	if len(content) != 1 {
		return message.String(), true
	}
	if running := parse(content[0].str("text")); running["status"] == "running" {
		return p.client.start("wait_for", args{"job": running["job"]}).wait()
	}
	return content[0].str("text"), message.get("result.isError") == true
}

// parse gives nil for text that is no JSON object.
func parse(text string) (res result) {
	_ = json.Unmarshal([]byte(text), &res)
	return res
}

func (c *mcpClient) request(method string, params args) result {
	return c.begin(method, params).message()
}

// text calls a tool that must succeed.
func (c *mcpClient) text(tool string, a args) string {
	c.t.Helper()
	text, failed := c.start(tool, a).wait()
	if failed {
		c.t.Fatalf("%s %.300s: %s", tool, result(a), text)
	}
	return text
}

// call is text for a tool that gives an object.
func (c *mcpClient) call(tool string, a args) result {
	c.t.Helper()
	text := c.text(tool, a)
	if parse(text) == nil {
		c.t.Fatalf("%s gave no JSON object: %s", tool, text)
	}
	return parse(text)
}

// fails calls a tool that must fail with the named error, a message and a hint.
func (c *mcpClient) fails(name, tool string, a args) result {
	c.t.Helper()
	text, failed := c.start(tool, a).wait()
	res := parse(text)
	if !failed || res["error"] != name || res.str("message") == "" || res.str("hint") == "" {
		c.t.Fatalf("%s %.300s: want %s with a hint, got %.1000s", tool, result(a), name, text)
	}
	return res
}
