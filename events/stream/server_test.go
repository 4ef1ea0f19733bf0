package stream

import (
	"bytes"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// posing is a server that gives another version as its own.
type posing struct {
	*server.Server
	version string
}

func (p posing) InProcessConn() (net.Conn, error) {
	conn, err := p.Server.InProcessConn()
	return posingConn{conn, p.version}, err
}

type posingConn struct {
	net.Conn
	version string
}

func (c posingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p[:len(p)/2]) // which leaves room for a longer version
	return copy(p, bytes.ReplaceAll(p[:n], []byte(`"version":"`+server.VERSION+`"`), []byte(`"version":"`+c.version+`"`))), err
}

func TestAServerWithNoAtomicBatchesIsRefused(t *testing.T) {
	ctx, _ := open(t)
	srv, _ := another(ctx, t)
	for version, old := range map[string]bool{"1.14.0": true, "2.9.25": true, "2.11.17": true, "2.12.0-RC.1": false, "2.100.0": false, "3.0.0": false} {
		conn, err := nats.Connect("", nats.InProcessServer(posing{srv, version}))
		check(t, err)
		t.Cleanup(conn.Close)
		_, creating := Create(ctx, conn, 0)
		_, opening := Open(ctx, conn)
		for _, err := range []error{creating, opening} {
			if !old {
				check(t, err)
			} else if !errors.Is(err, ErrOldServer) || !strings.Contains(err.Error(), version) {
				t.Errorf("with NATS %s: %v", version, err)
			}
		}
	}
}

func TestALogWithNoAtomicBatchesIsNotWritten(t *testing.T) {
	ctx, c := open(t)
	log, err := c.js.Stream(ctx, logStream)
	check(t, err)
	update := func(cfg jetstream.StreamConfig, atomic bool) error {
		cfg.AllowAtomicPublish = atomic
		_, err := c.js.UpdateStream(ctx, cfg)
		check(t, err)
		_, err = Create(ctx, c.conn, 0)
		return err
	}
	if err := update(log.CachedInfo().Config, false); !errors.Is(err, errNotAtomic) {
		t.Errorf("got %v", err)
	}
	check(t, update(log.CachedInfo().Config, true))
}
