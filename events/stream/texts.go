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
	for _, text := range texts {
		if err := c.StoreText(ctx, cluster, text); err != nil {
			return nil, err
		}
	}
	return sealed, nil
}

// StoreText keeps a text that the log names by its [desired.TextDigest].
func (c *Client) StoreText(ctx context.Context, cluster, text string) error {
	digest := desired.TextDigest(text)
	have, err := c.Text(ctx, cluster, digest)
	if err == nil && have == "" {
		_, err = c.js.Publish(ctx, textSubject(cluster, digest), []byte(text))
		err = recordWrite(ctx, textsStream, err)
	}
	if err != nil {
		return fmt.Errorf("storing the manifest's text: %w", err)
	}
	return nil
}

// Text returns "" if the store has none with that digest.
func (c *Client) Text(ctx context.Context, cluster, digest string) (string, error) {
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
				known[digest], err = c.Text(ctx, e.Cluster, digest)
			}
		}
		return known.Unseal(m)
	})
	if err != nil {
		return e, fmt.Errorf("reading the manifest's text: %w", err)
	}
	return unsealed, nil
}

// ReplayUnsealed is [Client.ReplayAfter] for whoever will decide on the result. The manifest
// of each run and each snapshot is as [Client.Unseal] returns it.
func (c *Client) ReplayUnsealed(ctx context.Context, cluster string, after Head, visit func(Record)) (Head, error) {
	var failed error
	known := desired.Texts{}
	head, err := c.ReplayAfter(ctx, cluster, after, func(r Record) {
		switch r.Data.(type) {
		case events.RunStarted, events.SnapshotTaken:
			if failed == nil {
				r.Event, failed = c.unseal(ctx, r.Event, known)
			}
		}
		visit(r)
	})
	if err != nil {
		return head, err
	}
	return head, failed
}
