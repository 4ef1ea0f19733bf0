package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
)

func TestAQuestionOutlivesTheReplicaThatTookIt(t *testing.T) {
	ctx, c := open(t)
	doomed, err := c.conn.SubscribeSync(Kubeconfig.subject("prod"))
	check(t, err)
	background(ctx, t, func(ctx context.Context) error {
		if _, err := doomed.NextMsgWithContext(ctx); err != nil {
			return err
		}
		unsubscribe(doomed)
		return Kubeconfig.Serve(ctx, c, func(context.Context, string, events.Desired) (string, error) { return "the second", nil })
	})
	if got, err := Kubeconfig.Ask(ctx, c, "prod", events.Desired{}); got != "the second" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestASlowAnswerIsAskedForOnce(t *testing.T) {
	ctx, c := open(t)
	var asked atomic.Int32
	replies, err := c.conn.SubscribeSync(nats.InboxPrefix + "*")
	check(t, err)
	background(ctx, t, func(ctx context.Context) error {
		return Kubeconfig.Serve(ctx, c, func(ctx context.Context, _ string, _ events.Desired) (string, error) {
			asked.Add(1)
			for range maxSilence/heartbeatInterval + 1 {
				if _, err := replies.NextMsgWithContext(ctx); err != nil {
					return "", err
				}
			}
			return "at last", nil
		})
	})
	if got, err := Kubeconfig.Ask(ctx, c, "prod", events.Desired{}); got != "at last" || asked.Load() != 1 {
		t.Errorf("got %q, %v, by asking %d times", got, err, asked.Load())
	}
}

// JetStream drops requests like this while it has no leader.
func TestOpenRepeatsARequestThatWasDropped(t *testing.T) {
	ctx, c := open(t)
	const info = "$JS.API.STREAM.INFO." + logStream
	answer, err := c.conn.RequestWithContext(ctx, info, nil)
	check(t, err)

	bare := withoutJetStream(t)
	var requests atomic.Int32
	_, err = bare.Subscribe(info, func(msg *nats.Msg) {
		if requests.Add(1) > 1 {
			_ = msg.Respond(answer.Data) // Open fails without it
		}
	})
	check(t, err)
	_, err = Open(ctx, bare)
	check(t, err)
}

func withoutJetStream(t *testing.T) *nats.Conn {
	srv, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	check(t, err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute))
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestAHedgedReadWaitsForASlowServerAndGivesUpOnADeadOne(t *testing.T) {
	for delay, want := range map[time.Duration]error{callTimeout - time.Second: nil, time.Hour: context.DeadlineExceeded} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := hedgedRead(t.Context(), func(ctx context.Context) (struct{}, error) {
				select {
				case <-time.After(delay):
					return struct{}{}, nil
				case <-ctx.Done():
					return struct{}{}, ctx.Err()
				}
			})
			if took := time.Since(began); !errors.Is(err, want) || took != min(delay, callTimeout) {
				t.Errorf("a server that takes %v: %v after %v", delay, err, took)
			}
		})
	}
}

// A controller that takes over replays every log at once, and must still be heard.
func TestReplaysWaitTheirTurnAtASilentServer(t *testing.T) {
	t.Parallel()
	bare := withoutJetStream(t)
	reads, err := bare.SubscribeSync("$JS.API.DIRECT.GET." + logStream)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	d := directReader{Visit(bare)}
	for i := range 100 {
		readers.Go(func() { _, _ = d.page(ctx, fmt.Sprint("c", i), 1) }) // none is answered
	}

	asked := map[string]bool{}
	for range 2 * maxPageReads {
		read, err := reads.NextMsgWithContext(ctx)
		check(t, err)
		asked[string(read.Data)] = true
	}
	if len(asked) > maxPageReads {
		t.Errorf("%d pages were asked for at once", len(asked))
	}
}
