package main

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/stage"
)

// A cost is the controller's CPU time for each node.
type cost struct{ install, upgrade time.Duration }

func (b *bench) scale(ctx context.Context) error {
	var small, large cost
	if err := onStage(ctx, func(s *stage.Stage) (err error) {
		_, small, err = b.lifetime(ctx, s, b.nodes/10)
		return err
	}); err != nil {
		return err
	}
	return onStage(ctx, func(s *stage.Stage) (err error) {
		var c *stage.Cluster
		if c, large, err = b.lifetime(ctx, s, b.nodes); err != nil {
			return err
		}
		controller, server, err := s.Usage()
		if err != nil {
			return err
		}
		b.judge(ratio(large.install, small.install), 2, "install: CPU a node at %d nodes, against %d", b.nodes, b.nodes/10)
		b.judge(ratio(large.upgrade, small.upgrade), 2, "upgrade: CPU a node at %d nodes, against %d", b.nodes, b.nodes/10)
		b.judge(mib(controller.Peak), 500, "the controller's peak MiB at %d nodes", b.nodes)
		b.note("the NATS server's peak: %.0f MiB", mib(server.Peak))
		return b.restart(ctx, s, c)
	})
}

// lifetime installs a cluster and upgrades it.
func (b *bench) lifetime(ctx context.Context, s *stage.Stage, nodes int) (*stage.Cluster, cost, error) {
	c := s.Add("big", before, 3, nodes-3)
	var spent cost
	if err := c.Manifest.Rollout.MaxUnavailable.UnmarshalText([]byte("10%")); err != nil {
		return nil, spent, err
	}
	for _, phase := range []struct {
		name string
		cost *time.Duration
	}{{"install", &spent.install}, {"upgrade", &spent.upgrade}} {
		began, logged := time.Now(), c.Head.Sequence
		controller0, server0, err0 := s.Usage()
		err := converge(ctx, c)
		controller, server, err1 := s.Usage()
		if err := errors.Join(err0, err, err1); err != nil {
			return nil, spent, err
		}
		*phase.cost = (controller.CPU - controller0.CPU) / time.Duration(nodes)
		b.note("%s of %d nodes: %.1f s, %d events; CPU a node: controller %v, NATS %v", phase.name, nodes, time.Since(began).Seconds(),
			c.Head.Sequence-logged, phase.cost.Round(time.Microsecond), ((server.CPU - server0.CPU) / time.Duration(nodes)).Round(time.Microsecond))
		c.Manifest.Kubernetes = after
	}
	return c, spent, nil
}

// restart times a new controller from its start to its first decision.
func (b *bench) restart(ctx context.Context, s *stage.Stage, c *stage.Cluster) error {
	const tries = 5
	for c.Head.Sequence < b.events {
		c.Manifest.Kubernetes.Patch++
		if err := converge(ctx, c); err != nil {
			return err
		}
	}
	var reads, starts, costs []time.Duration
	for range tries {
		if err := s.KillController(); err != nil {
			return err
		}
		began := time.Now()
		if err := readRaw(ctx, s, c.Manifest.Name); err != nil {
			return err
		}
		reads = append(reads, time.Since(began))

		id, err := s.Submit(ctx, c.Manifest.Name, events.Resumed{})
		if err != nil {
			return err
		}
		began = time.Now()
		if err := s.StartController(); err != nil {
			return err
		}
		err = s.Follow(ctx, c.Manifest.Name, c.Head, func(r stream.Record) bool {
			c.Head = r.Head
			return r.Cause != id
		})
		if err != nil {
			return err
		}
		starts = append(starts, time.Since(began))
		used, _, err := s.Usage()
		if err != nil {
			return err
		}
		costs = append(costs, used.CPU)
	}
	b.note("a log of %d events: read in %v, and deciding again in %v, with %v of the controller's CPU", c.Head.Sequence,
		median(reads).Round(time.Millisecond), median(starts).Round(time.Millisecond), median(costs).Round(time.Millisecond))
	b.judge(ratio(median(starts), median(reads)), 3, "a restart on %d events, against reading them", c.Head.Sequence)
	return nil
}

// readRaw fetches a log's bytes, and decodes and checks none of them.
func readRaw(ctx context.Context, s *stage.Stage, cluster string) error {
	js, err := jetstream.New(s.Conn)
	for next := uint64(1); err == nil; {
		next, err = readPage(ctx, js, cluster, next)
	}
	if errors.Is(err, jetstreamext.ErrNoMessages) {
		return nil
	}
	return err
}

func readPage(ctx context.Context, js jetstream.JetStream, cluster string, from uint64) (next uint64, err error) {
	msgs, err := jetstreamext.GetBatch(ctx, js, "PAWL_LOG", 2000, jetstreamext.GetBatchSeq(from), jetstreamext.GetBatchSubject(events.LogSubjects(cluster)))
	if err != nil {
		return 0, err
	}
	for msg, err := range msgs {
		if err != nil {
			return 0, err
		}
		from = msg.Sequence + 1
	}
	return from, ctx.Err()
}
