// The bridge to the daemon: a loopback WebSocket on which both ends prove that they hold the token.
// docs/protocol.md describes its messages.

package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/websocket"
)

// version is the release. A build can stamp another with -ldflags "-X main.version=...".
var version = "1.0.0"

const (
	bridgeProtocol       = 1
	bridgeOrigin         = "page-scanner://client" // no web page can send this Origin
	bridgeHandshakeTime  = 5 * time.Second
	bridgeHandshakeLimit = 4 << 10
)

// A dialer's role. The last two work across protocol numbers.
const (
	roleClient    = "client"
	roleExtension = "extension"
	roleStop      = "stop"    // end the daemon
	roleReplace   = "replace" // end the daemon unless it is busy
)

// bridgeGreeting is any of the four messages of the handshake.
type bridgeGreeting struct {
	Hello    string   `json:"hello,omitempty"`
	Protocol int      `json:"protocol,omitempty"`
	Version  string   `json:"version,omitempty"`
	Role     string   `json:"role,omitempty"`
	Nonce    string   `json:"nonce,omitempty"`
	Proof    string   `json:"proof,omitempty"`
	OK       bool     `json:"ok,omitempty"`
	Error    *failure `json:"error,omitempty"`
}

// bridgeProof binds the token to a direction, a role, both nonces and the port, so that a proof cannot be
// replayed, reflected or relayed from another port.
func bridgeProof(token, direction, role, dialerNonce, daemonNonce string, port int) string {
	mac := hmac.New(sha256.New, []byte(token))
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%s\n%s\n%d", direction, role, dialerNonce, daemonNonce, port)
	return hex.EncodeToString(mac.Sum(nil))
}

func (g bridgeGreeting) proves(proof string) bool { return hmac.Equal([]byte(g.Proof), []byte(proof)) }

func (g bridgeGreeting) send(w *streamWire) error {
	data, _ := json.Marshal(g)
	return w.send(data)
}

// exchange sends a greeting and reads the answer.
func (g bridgeGreeting) exchange(w *streamWire) (bridgeGreeting, error) {
	if err := g.send(w); err != nil {
		return bridgeGreeting{}, err
	}
	return receiveGreeting(w)
}

func receiveGreeting(w *streamWire) (g bridgeGreeting, err error) {
	data, err := w.receive()
	if err == nil {
		err = json.Unmarshal(data, &g)
	}
	return g, err
}

// socketCloser closes a WebSocket without waiting behind a write that the other end does not read.
type socketCloser struct{ *websocket.Conn }

func (s socketCloser) Close() error {
	_ = s.SetDeadline(time.Now().Add(100 * time.Millisecond))
	return s.Conn.Close()
}

// dialBridge connects to the daemon on a port. It gives the daemon's version once that has proved itself, also when
// it then refuses us. Nothing that an unproved listener says is passed on.
func dialBridge(ctx context.Context, port int, token, role string) (w *streamWire, daemonVersion string, err error) {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	conn, err := (&net.Dialer{Timeout: bridgeHandshakeTime}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, "", err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() {
		if err != nil {
			_ = conn.Close()
		}
	}()
	_ = conn.SetDeadline(time.Now().Add(bridgeHandshakeTime))
	settings, _ := websocket.NewConfig("ws://"+address+"/", bridgeOrigin)
	socket, err := websocket.NewClient(settings, conn)
	if err != nil {
		return nil, "", err
	}
	w = newStreamWire(socket, socketCloser{socket}, '\n', bridgeHandshakeLimit)
	hello := bridgeGreeting{Hello: "page-scanner", Protocol: bridgeProtocol, Version: version, Role: role, Nonce: randomHex(16)}
	daemon, err := hello.exchange(w)
	if err != nil {
		return nil, "", err
	}
	if !daemon.proves(bridgeProof(token, "daemon", role, hello.Nonce, daemon.Nonce, port)) {
		return nil, "", fmt.Errorf("the program on port %d does not hold the token", port)
	}
	verdict, err := bridgeGreeting{Proof: bridgeProof(token, "dialer", role, hello.Nonce, daemon.Nonce, port)}.exchange(w)
	if err != nil {
		return nil, daemon.Version, err
	}
	if verdict.Error != nil {
		return nil, daemon.Version, verdict.Error
	}
	_ = conn.SetDeadline(time.Time{})
	w.limit = linkMessageLimit
	return w, daemon.Version, nil
}

// bridgePeer is a dialer that has proved itself.
type bridgePeer struct {
	wire    *streamWire
	role    string
	version string
	token   string // the one that it proved
}

// bridgeHandler upgrades the requests that may come in, and hands each proved peer to serve.
func bridgeHandler(port int, token func() (string, error), serve func(bridgePeer)) http.Handler {
	return websocket.Server{
		Handshake: func(_ *websocket.Config, r *http.Request) error {
			origin := r.Header.Get("Origin")
			host, _, _ := net.SplitHostPort(r.Host)
			if origin != bridgeOrigin && !strings.HasPrefix(origin, "chrome-extension://") || !isLoopback(host) {
				return errors.New("foreign origin or host")
			}
			return nil
		},
		Handler: func(socket *websocket.Conn) {
			_ = socket.SetDeadline(time.Now().Add(bridgeHandshakeTime))
			w := newStreamWire(socket, socketCloser{socket}, '\n', bridgeHandshakeLimit)
			if peer, ok := acceptBridge(w, port, token); ok {
				_ = socket.SetDeadline(time.Time{})
				w.limit = linkMessageLimit
				serve(peer)
			}
		},
	}
}

func acceptBridge(w *streamWire, port int, currentToken func() (string, error)) (bridgePeer, bool) {
	hello, err := receiveGreeting(w)
	roles := []string{roleClient, roleExtension, roleStop, roleReplace}
	if err != nil || hello.Hello != "page-scanner" || !slices.Contains(roles, hello.Role) || len(hello.Nonce) < 16 {
		return bridgePeer{}, false
	}
	token, err := currentToken()
	if err != nil {
		return bridgePeer{}, false
	}
	ours := bridgeGreeting{Protocol: bridgeProtocol, Version: version, Nonce: randomHex(16)}
	ours.Proof = bridgeProof(token, "daemon", hello.Role, hello.Nonce, ours.Nonce, port)
	answer, err := ours.exchange(w)
	var refusal *failure
	switch {
	case err != nil:
		return bridgePeer{}, false
	case !answer.proves(bridgeProof(token, "dialer", hello.Role, hello.Nonce, ours.Nonce, port)):
		refusal = fail(errDenied, "The token is wrong.").hint("Run `page-scanner pair` for the current one.")
	case hello.Role == roleStop || hello.Role == roleReplace:
	case hello.Protocol < bridgeProtocol:
		refusal = fail(errVersion, "This %s is too old for page-scanner %s, which is running.", hello.Role, version).
			hint("Update the %s.", hello.Role)
	case hello.Protocol > bridgeProtocol:
		refusal = fail(errVersion, "The running page-scanner %s is too old for this %s.", version, hello.Role).
			hint("Update page-scanner, then run `page-scanner stop`.")
	}
	err = bridgeGreeting{OK: refusal == nil, Error: refusal}.send(w)
	return bridgePeer{w, hello.Role, hello.Version, token}, err == nil && refusal == nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// versionNewer reports whether release a came after release b.
func versionNewer(a, b string) bool {
	numbers := func(v string) []int {
		n := make([]int, 3)
		_, _ = fmt.Sscanf(strings.TrimPrefix(v, "v"), "%d.%d.%d", &n[0], &n[1], &n[2])
		return n
	}
	return slices.Compare(numbers(a), numbers(b)) > 0
}

// listenLoopback listens on the configured port, or on any if that is busy and was never given out.
func listenLoopback(cfg config) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(cfg.Port)))
	if err != nil && !cfg.FixedPort {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fail(errDaemon, "Cannot listen on port %d: %v.", cfg.Port, osCause(err)).
			hint("End the program that uses it, or move with `page-scanner pair --port PORT`.")
	}
	return listener, nil
}
