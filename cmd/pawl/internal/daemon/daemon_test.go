package daemon

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events/stream"
)

func TestOnlyAServiceThatCannotRecoverFailsTheHealthCheck(t *testing.T) {
	broken := errors.New("broken")
	for name, tt := range map[string]struct {
		// The service fails with failure after so long, and NATS answers with log.
		failure, log error
		after        time.Duration
		stuck        bool
	}{
		"it fails at once":           {failure: broken, stuck: true},
		"its calls time out":         {failure: context.DeadlineExceeded, after: 30 * time.Second, stuck: true},
		"it cannot make the streams": {failure: broken, log: stream.ErrNoLog, stuck: true},
		"the log is too new":         {failure: stream.ErrFormat, log: stream.ErrFormat, stuck: true},
		"NATS is down":               {failure: broken, log: context.DeadlineExceeded},
		"it awaits a controller":     {failure: stream.ErrNoLog, log: stream.ErrNoLog},
		"it works between failures":  {failure: broken, after: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := New(new(nats.Conn), slog.New(slog.DiscardHandler))
				d.findLog = func(context.Context) error { return tt.log }
				ctx, cancel := context.WithCancel(t.Context())
				defer d.Wait()
				defer cancel()
				var cured atomic.Bool
				d.Keep(ctx, "probe", func(ctx context.Context) error {
					if cured.Load() {
						<-ctx.Done()
					}
					time.Sleep(tt.after)
					return tt.failure
				})

				time.Sleep(2 * time.Minute) // on the bubble's clock
				for range 100 {
					time.Sleep(time.Second)
					if err := d.alive(ctx); (err != nil) != tt.stuck || tt.stuck && !strings.HasPrefix(err.Error(), "probe: ") {
						t.Fatalf("the health check gives %v", err)
					}
				}
				cured.Store(true)
				time.Sleep(2 * time.Minute)
				if err := d.alive(ctx); err != nil {
					t.Errorf("once the service runs, the health check gives %v", err)
				}
			})
		})
	}
}
