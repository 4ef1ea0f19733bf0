package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events/desired"
)

// Sweep deletes the files and texts of a cluster that none of the manifests names.
// It spares a file that was stored after since, whose manifest may be on its way.
// Only the log's writer may call it, since that alone stores texts.
func (c *Client) Sweep(ctx context.Context, cluster string, since time.Time, inForce ...desired.Cluster) error {
	named := map[string]bool{}
	for _, m := range inForce {
		for _, digest := range (desired.Texts{}).Seal(m).Sealed() {
			named[digest] = true
		}
		for _, a := range m.Addons {
			named[a.Digest] = true
		}
	}
	return errors.Join(
		c.sweep(ctx, filesStream, partSubject(cluster, "*", "*"), named, func(stored time.Time) bool { return stored.After(since) }),
		c.sweep(ctx, textsStream, textSubject(cluster, "*"), named, func(time.Time) bool { return false }),
	)
}

func (c *Client) sweep(ctx context.Context, name, subjects string, named map[string]bool, spared func(stored time.Time) bool) error {
	s, err := c.stream(ctx, name)
	if err != nil {
		return fmt.Errorf("opening stream %s: %w", name, err)
	}
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(subjects))
	if err != nil {
		return fmt.Errorf("listing stream %s: %w", name, err)
	}
	for subject := range info.State.Subjects {
		if digest := token(subject, 3); named[digest] {
			continue
		}
		msg, err := s.GetLastMsgForSubject(ctx, subject)
		if err == nil && !spared(msg.Time) {
			err = s.SecureDeleteMsg(ctx, msg.Sequence)
		}
		if err != nil {
			return fmt.Errorf("deleting %s: %w", subject, err)
		}
	}
	return nil
}
