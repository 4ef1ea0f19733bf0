package grant

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func TestOfTwoReplicasThatFoundAStepFreeOnlyItsStarterWorks(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	check(err)
	srv.Start()
	defer srv.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute))
	check(err)
	defer conn.Close()
	client, err := stream.Create(ctx, conn, 1)
	check(err)
	_, err = client.Append(ctx, stream.Head{}, []events.Event{{ID: "1", Source: events.Controller, Cluster: "prod", Sequence: 1, Data: events.RunStarted{}}})
	check(err)
	claims, err := conn.SubscribeSync(events.ReportSubject("prod", events.Executor))
	check(err)

	handler := &Handler{Stream: client, Log: slog.New(slog.DiscardHandler), Do: func(context.Context, *Step) error { return nil }}
	step := events.StepRef{ID: "2", Step: events.Drain}
	taken := make(chan error, 1)
	go func() {
		taken <- handler.Handle(ctx, events.Event{ID: "2", Cluster: "prod", Data: events.StepRequested{ID: step.ID, Step: step.Step}})
	}()

	msg, err := claims.NextMsgWithContext(ctx)
	check(err)
	var claim events.Event
	check(claim.UnmarshalJSON(msg.Data))
	// The other replica subscribed only after this one had asked, and its claim came first.
	_, err = conn.Subscribe("pawl.held.>", func(msg *nats.Msg) { _ = msg.Respond(nil) })
	check(err)
	check(client.Announce([]events.Event{{ID: "4", Source: events.Controller, Cluster: "prod", Cause: claim.ID, Data: events.StepAttached{StepRef: step}}}))

	if err := <-taken; !errors.Is(err, stream.ErrHeld) {
		t.Errorf("it went on beside the other replica, and ended with %v", err)
	}
}
