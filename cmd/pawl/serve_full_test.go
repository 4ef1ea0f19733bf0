package main

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestServeIsNotReadyWhileTheStoreIsFull(t *testing.T) {
	workspace(t)
	b := newBus(t)
	services := serveAll(t)
	haltedRun(t)
	limit := func(bytes int64) {
		limits := server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: bytes, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1}
		check(t, b.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}))
	}

	limit(1)
	services.answers("/readyz", `(?s)^503.*the store of NATS is full`)
	services.answers("/healthz", "^200")
	pawl(t, exit.Done, "audit", "--verify")

	limit(-1)
	services.answers("/readyz", "^200")
	haltedRun(t)
}
