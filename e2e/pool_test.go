// A batch against a pool of browsers: two Chromiums behind nginx, which asks for a token.

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const poolToken = "SECRET-of-the-pool"

// startPool gives the pool's plain and secure addresses, without the token, and the file of its certificate.
// Each of its browsers gives its number as its user agent.
func startPool(t *testing.T) (addresses []string, certificate string) {
	dir := t.TempDir()
	write := func(name string, data []byte) { must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600)) }
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))

	const upgrade = `proxy_http_version 1.1; proxy_set_header Upgrade websocket; proxy_set_header Connection upgrade;`
	members, servers := "", ""
	for n := range 2 {
		profile, stop := startChromium(t, nil, "--headless", fmt.Sprint("--user-agent=member-", n))
		t.Cleanup(stop)
		socket := browserSocket(t, profile, "http")
		address := closedAddress(t)
		members += "server " + address + ";"
		servers += fmt.Sprintf(`server { listen %s; location = / { %s proxy_pass %s; } }`, address, upgrade, socket)
	}
	plain, secure := closedAddress(t), closedAddress(t)
	write("nginx.conf", fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid; events {}
		http { access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
			upstream pool { %s } %s
			server { listen %s; listen %s ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
				location / { if ($arg_token != %q) { return 403; } rewrite ^ /? break; %s proxy_pass http://pool; } } }`,
		members, servers, plain, secure, poolToken, upgrade))
	nginx := exec.Command("/usr/sbin/nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = os.Stderr
	must(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Process.Signal(syscall.SIGTERM); _ = nginx.Wait() })
	eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", plain)
		return err == nil && conn.Close() == nil
	})
	return []string{"ws://" + plain + "/?token=", "wss://" + secure + "/?token="}, filepath.Join(dir, "cert.pem")
}

// closedAddress gives a loopback address on which nothing listens.
func closedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

func TestBatchSpreadsOverAPool(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	endpoints, certificate := startPool(t)
	r.env = append(r.env, "SSL_CERT_FILE="+certificate)
	said := ""
	for _, endpoint := range endpoints {
		// No page is served until eight are asked for, which is twice what one browser is given.
		var asked atomic.Int32
		var members sync.Map
		full := make(chan struct{})
		address := serve(t, func(w http.ResponseWriter, request *http.Request) {
			members.Store(request.UserAgent(), true)
			if asked.Add(1) == 8 {
				close(full)
			}
			select {
			case <-full:
				_, _ = fmt.Fprintf(w, "<!doctype html><link rel=icon href=data:,><p>Page %s.", request.URL.Path[1:])
			case <-request.Context().Done():
			}
		})
		command := []string{"scan", "--cdp", endpoint + poolToken, "--markdown", "inline", "--integrity"}
		for n := range 10 {
			command = append(command, fmt.Sprint(address, "/", n))
		}
		res := r.run(command...)
		for n, page := range res.list("results") {
			wantAll(t, pdfText(t, page.str("path")), fmt.Sprintf("Page %d.", n))
			said += readFile(t, page.str("integrityPath"))
		}
		for _, member := range []string{"member-0", "member-1"} {
			if _, worked := members.Load(member); !worked || res.num("written") != 10 {
				t.Errorf("%s, %s: %v", endpoint, member, res)
			}
		}
		refused, code := r.cli("tabs", "--cdp", endpoint+"SECRET-but-wrong")
		if wantAll(t, refused.str("message"), "token is wrong"); code != 3 {
			t.Errorf("exit %d", code)
		}
		said += res.String() + refused.String() + r.run("browsers", "--cdp", endpoint+poolToken).String() + r.run("status").String()
	}
	wantNone(t, said+readFile(t, filepath.Join(r.home, "daemon.log")), "SECRET")
}

// A pool that is full, as Browserless is at its limit, leaves a further connection waiting.
func TestArchiveDoesNotWaitForAFullPool(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	profile, stop := startChromium(t, nil, "--headless")
	t.Cleanup(stop)
	member := browserSocket(t, profile, "http")
	proxy := httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL, p.Out.Host = member, "" }}
	var connections, givenUp atomic.Int32
	queued := make(chan struct{})
	pool := serve(t, func(w http.ResponseWriter, request *http.Request) {
		switch connections.Add(1) {
		case 1:
			proxy.ServeHTTP(w, request)
		case 2:
			close(queued)
			<-request.Context().Done()
			givenUp.Add(1)
		}
	})
	site := serve(t, func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/", "/robots.txt", "/favicon.ico":
		case "/deep":
			if givenUp.Load() > 0 {
				t.Error("the crawl went on only once it had given the pool up")
			}
		default:
			select {
			case <-queued:
			case <-request.Context().Done():
			}
			_, _ = fmt.Fprint(w, linksTo("deep"))
		}
		_, _ = fmt.Fprint(w, linksTo("1", "2", "3", "4", "5"))
	})
	res := r.run("scan", "--cdp", strings.Replace(pool, "http", "ws", 1), "--crawl", site, "--markdown", "only")
	if res.num("written") != 7 || connections.Load() != 2 {
		t.Errorf("%d connections: %v", connections.Load(), res)
	}
}
