package stack

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// NATS does not check a reply subject against its sender's permissions. This holds
// docs/deploy.md to what that lets a user do, and to what it does not.
func TestWhereAReplySubjectReaches(t *testing.T) {
	l, ctx := startLone(t), deadline(t)
	writer, err := stream.Create(ctx, l.connect("controller"), 0)
	must(t, err)
	_, err = writer.Append(ctx, stream.Head{}, []events.Event{{ID: "run", Source: events.Controller, Cluster: "prod", Sequence: 1, Data: events.RunStarted{}}})
	must(t, err)
	admin := l.connect("admin")
	team := Connect(t, l.url, l.dir, "team-a", nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))

	for _, subject := range []string{"pawl.log.prod.run.started", "pawl.desired.prod", "$KV.pawl-heads.prod", "$KV.pawl-lease.controller", "pawl.text.prod.digest"} {
		sub, err := admin.SubscribeSync(subject)
		must(t, errors.Join(err, admin.Flush()))
		must(t, team.PublishRequest("pawl.file.dev.digest.0", subject, []byte("part")))
		if _, err := sub.NextMsgWithContext(ctx); err != nil {
			t.Errorf("no acknowledgement reached %s, so the warning about tenants may be out of date: %v", subject, err)
		}
	}
	head, err := writer.Replay(ctx, "prod", func(stream.Record) {})
	if err != nil || head.Sequence != 1 {
		t.Errorf("after stray acknowledgements the log has %d events: %v", head.Sequence, err)
	}

	must(t, team.PublishRequest("pawl.file.dev.digest.0", "$JS.API.STREAM.INFO.PAWL_LOG", []byte("part")))
	must(t, team.FlushTimeout(time.Minute))
	if err := team.LastError(); !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("with a reply subject in the JetStream API: %v", err)
	}
}
