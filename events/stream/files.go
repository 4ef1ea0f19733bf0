package stream

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// maxInline is the largest manifest that fits a message however JSON escapes it.
const maxInline = maxPart / 4

func filesBucket(cluster string) string { return "pawl-files-" + cluster }

// shrink moves a large manifest to the cluster's object store.
func (c *Client) shrink(ctx context.Context, cluster string, want events.Desired) (events.Desired, error) {
	if len(want.Manifest) <= maxInline {
		return want, nil
	}
	digest := hash([]byte(want.Manifest))
	files, err := c.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: filesBucket(cluster)})
	if err == nil {
		_, err = files.PutString(ctx, digest, want.Manifest)
	}
	if err != nil {
		return want, fmt.Errorf("uploading the manifest: %w", err)
	}
	want.Manifest, want.Digest = "", digest
	return want, nil
}

// Resolve fills in a manifest that travelled by digest. Where no such file is
// stored it leaves the manifest empty, for the machines to refuse.
func (c *Client) Resolve(ctx context.Context, cluster string, want events.Desired) (events.Desired, error) {
	if want.Manifest != "" || want.Digest == "" {
		return want, nil
	}
	text, err := c.download(ctx, cluster, want.Digest)
	switch {
	case errors.Is(err, jetstream.ErrBucketNotFound), errors.Is(err, jetstream.ErrObjectNotFound):
	case err != nil:
		return want, fmt.Errorf("downloading the manifest: %w", err)
	case hash(text) == want.Digest:
		want.Manifest = string(text)
	}
	return want, nil
}

func (c *Client) download(ctx context.Context, cluster, digest string) (text []byte, err error) {
	files, err := c.js.ObjectStore(ctx, filesBucket(cluster))
	if err != nil {
		return nil, err
	}
	file, err := files.Get(ctx, digest)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return io.ReadAll(io.LimitReader(file, desired.MaxSize))
}
