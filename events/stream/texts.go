package stream

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// textSubject is where one of a manifest's free texts is kept. They have a stream
// of their own because every service reads them, and only the executor reads files.
func textSubject(cluster, digest string) string { return "pawl.text." + cluster + "." + digest }

// seal returns a batch as the log may keep it, once the texts that it names are stored.
func (c *Client) seal(ctx context.Context, batch []events.Event) ([]events.Event, error) {
	cluster, texts, sealed := batch[0].Cluster, desired.Texts{}, make([]events.Event, len(batch))
	for i, e := range batch {
		sealed[i] = e.WithManifests(texts.Seal)
	}
	for digest, text := range texts {
		have, err := c.text(ctx, cluster, digest)
		if err == nil && have == "" {
			_, err = c.js.Publish(ctx, textSubject(cluster, digest), []byte(text))
			err = recordWrite(ctx, textsStream, err)
		}
		if err != nil {
			return nil, fmt.Errorf("storing the manifest's text: %w", err)
		}
	}
	return sealed, nil
}

// text returns "" if the store has none with that digest.
func (c *Client) text(ctx context.Context, cluster, digest string) (string, error) {
	msg, err := c.last(ctx, textsStream, textSubject(cluster, digest))
	if msg == nil || desired.TextDigest(string(msg.Data)) != digest {
		return "", err
	}
	return string(msg.Data), nil
}

// Unseal returns an event of the log with its manifest's free text. A text that the
// store no longer has stays a digest, which [desired.Cluster.Sealed] shows.
func (c *Client) Unseal(ctx context.Context, e events.Event) (events.Event, error) {
	return c.unseal(ctx, e, desired.Texts{})
}

// unseal fetches only the texts that are not in known, which also remembers those that are gone.
func (c *Client) unseal(ctx context.Context, e events.Event, known desired.Texts) (_ events.Event, err error) {
	unsealed := e.WithManifests(func(m desired.Cluster) desired.Cluster {
		for _, digest := range m.Sealed() {
			if _, asked := known[digest]; !asked && err == nil {
				known[digest], err = c.text(ctx, e.Cluster, digest)
			}
		}
		return known.Unseal(m)
	})
	if err != nil {
		return e, fmt.Errorf("reading the manifest's text: %w", err)
	}
	return unsealed, nil
}

// ReplayUnsealed is [Client.Replay] for whoever will decide on the result. Each
// run's manifest is as [Client.Unseal] returns it.
func (c *Client) ReplayUnsealed(ctx context.Context, cluster string, visit func(Record)) (Head, error) {
	var failed error
	known := desired.Texts{}
	head, err := c.Replay(ctx, cluster, func(r Record) {
		if _, starts := r.Data.(events.RunStarted); starts && failed == nil {
			r.Event, failed = c.unseal(ctx, r.Event, known)
		}
		visit(r)
	})
	if err != nil {
		return head, err
	}
	return head, failed
}
