package ibm

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// MoveAPI gives the cluster's API another port, and leaves every kubeconfig so far with the old one.
func (c *Cloud) MoveAPI() { c.change(c.moveAPI) }

// moveAPI keeps the old port, so that no other test's server can take it, and hangs up on whoever calls it.
func (c *Cloud) moveAPI() {
	old := c.kube.server
	c.kube.port.retired.Store(true)
	c.serveAPI(old.Config.Handler, old.TLS.Certificates[0])
}

type retirable struct {
	net.Listener
	retired atomic.Bool
}

func (l *retirable) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.retired.Load() {
			return conn, err
		}
		_ = conn.Close() // nothing was written
	}
}

func (c *Cloud) serveAPI(handler http.Handler, certificate tls.Certificate) {
	server := httptest.NewUnstartedServer(handler)
	port := &retirable{Listener: server.Listener}
	server.Listener = port
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a killed client leaves handshakes half done
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	c.closeAtEnd(server)
	c.kube.server, c.kube.port = server, port
}
