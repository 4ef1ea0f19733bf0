package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// DeleteUnused deletes a cluster's files and texts that none of the manifests refers to. It
// keeps a file that was stored after since, whose manifest may still be on its way. Only the
// log's writer may call it, since nothing else stores texts.
func (c *Client) DeleteUnused(ctx context.Context, cluster string, since time.Time, inForce ...desired.Cluster) error {
	referenced := map[string]bool{}
	for _, m := range inForce {
		for _, digest := range (desired.Texts{}).Seal(m).Sealed() {
			referenced[digest] = true
		}
		for _, a := range m.Addons {
			referenced[a.Digest] = true
		}
	}
	return errors.Join(
		c.deleteUnused(ctx, filesStream, partSubject(cluster, "*", "*"), referenced, func(stored time.Time) bool { return stored.After(since) }),
		c.deleteUnused(ctx, textsStream, textSubject(cluster, "*"), referenced, func(time.Time) bool { return false }),
	)
}

// DeleteUnusedChanges deletes the texts of the fleet's rollouts, but for those with some digests.
func (c *Client) DeleteUnusedChanges(ctx context.Context, inUse []string) error {
	referenced := map[string]bool{}
	for _, digest := range inUse {
		referenced[digest] = true
	}
	return c.deleteUnused(ctx, textsStream, textSubject(events.Fleet, "*"), referenced, func(time.Time) bool { return false })
}

func (c *Client) deleteUnused(ctx context.Context, name, subjects string, referenced map[string]bool, keep func(stored time.Time) bool) error {
	s, err := c.stream(ctx, name)
	if err != nil {
		return fmt.Errorf("opening stream %s: %w", name, err)
	}
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(subjects))
	if err != nil {
		return fmt.Errorf("listing stream %s: %w", name, err)
	}
	for subject := range info.State.Subjects {
		if digest := token(subject, 3); referenced[digest] {
			continue
		}
		msg, err := s.GetLastMsgForSubject(ctx, subject)
		if err == nil && !keep(msg.Time) {
			err = s.SecureDeleteMsg(ctx, msg.Sequence)
		}
		if err != nil {
			return fmt.Errorf("deleting %s: %w", subject, err)
		}
	}
	return nil
}
