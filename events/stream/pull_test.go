package stream

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
)

func TestAnInboxOfLargeMessagesDrains(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// The backlog is three times what the server lets wait for one client.
	const maxPending, size = 32 << 20, 900_000
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), MaxPending: maxPending, NoSigs: true})
	check(t, err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute), nats.NoReconnect())
	check(t, err)
	t.Cleanup(conn.Close)
	c, err := Create(ctx, conn, 0)
	check(t, err)

	for range 3 * maxPending / size {
		_, err := c.js.Publish(ctx, events.DesiredSubject("noisy"), make([]byte, size))
		check(t, err)
	}
	id, err := c.Desire(ctx, "prod", events.Desired{})
	check(t, err)

	reading, stop := context.WithCancel(ctx)
	defer stop()
	var last string
	err = c.Inbox(reading, InboxOptions{Log: quiet}, func(in Input) {
		if last = in.ID; last == id {
			stop()
		}
	})
	if last != id || srv.NumSlowConsumers() > 0 {
		t.Errorf("it got as far as %q, with %d slow consumers: %v", last, srv.NumSlowConsumers(), err)
	}
}
