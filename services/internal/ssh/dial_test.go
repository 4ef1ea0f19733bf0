package ssh

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestDialForwards(t *testing.T)               { testDial(t, false) }
func TestH4DialRelaysWithoutTunnels(t *testing.T) { testDial(t, true) }

func testDial(t *testing.T, noForwarding bool) {
	body := strings.Repeat("pawl", 1<<20) // more than a channel's window
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(must(io.ReadAll(r.Body)))
	}))
	api.EnableHTTP2 = true
	api.StartTLS()
	defer api.Close()
	s := sshtest.Start(t, sshtest.Config{
		NoForwarding: noForwarding,
		Login:        answer(sshtest.Reply{Stdout: "noise from .bashrc"}),
		Forward: func(addr string) (net.Conn, error) {
			switch addr {
			case "example.com:6443":
				return net.Dial("tcp", api.Listener.Addr().String())
			case "[::1]:7":
				near, far := net.Pipe()
				go func() { _, _ = io.CopyN(far, far, 4); _ = far.Close() }()
				return near, nil
			}
			return nil, errors.New("connection refused")
		},
	})
	h := connect(t, newPool(t), target(s))

	t.Run("HTTP/2 over TLS", func(t *testing.T) {
		client := api.Client()
		client.Transport.(*http.Transport).DialContext = h.Dial
		defer client.CloseIdleConnections()
		response, err := client.Post("https://example.com:6443", "", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		equal(t, "protocol", response.ProtoMajor, 2)
		equal(t, "echoed", string(must(io.ReadAll(response.Body))) == body, true)
	})
	t.Run("deadlines and EOF", func(t *testing.T) {
		for range 2 * maxSessions {
			conn := must(h.Dial(t.Context(), "tcp", "[::1]:7"))
			equal(t, "SetDeadline", conn.SetDeadline(time.Now()), nil)
			_, err := conn.Read(make([]byte, 1))
			equal(t, "timed out", errors.Is(err, os.ErrDeadlineExceeded), true)
			equal(t, "SetDeadline", conn.SetDeadline(time.Time{}), nil)
			must(io.WriteString(conn, "ping"))
			equal(t, "echo", string(must(io.ReadAll(conn))), "ping")
			equal(t, "Close", conn.Close(), nil)
		}
	})
	t.Run("refused", func(t *testing.T) {
		for range 2 * maxSessions {
			_, err := h.Dial(t.Context(), "tcp", "127.0.0.1:2379")
			if err == nil || !strings.Contains(err.Error(), "connection refused") || errors.As(err, new(*Error)) {
				t.Fatalf("got %v, want a refusal that does not blame SSH", err)
			}
		}
	})
}

func TestH4BastionWithoutForwarding(t *testing.T) {
	node := sshtest.Start(t, sshtest.Config{})
	bastion := sshtest.Start(t, sshtest.Config{NoForwarding: true})
	e := refused(t, newPool(t), behind(bastion, node), Config, "DisableForwarding", "node:22")
	equal(t, "hop", e.Hop, "bastion "+bastion.Addr)
}

// A drain keeps a connection to the API open while it runs scripts on the same host.
func TestARelayTakesNoSessionFromScriptsOrOtherRelays(t *testing.T) {
	s := sshtest.Start(t, sshtest.Config{NoForwarding: true, MaxSessions: 1, Forward: func(string) (net.Conn, error) {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = far.Close() })
		return near, nil
	}})
	h := connect(t, newPool(t), target(s))
	for range 2 {
		conn, err := h.Dial(t.Context(), "tcp", "127.0.0.1:6443")
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	if _, err := h.Run(t.Context(), Script{}); err != nil {
		t.Error(err)
	}
}
