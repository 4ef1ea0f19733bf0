package stream

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// maxInline is the largest manifest that fits a message however JSON escapes it.
const maxInline = maxPart / 4

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// partSubject is where a part of a file is kept. An object store would need the
// JetStream API, whose permissions cannot be limited to one cluster.
func partSubject(cluster, digest, part string) string {
	return "pawl.file." + cluster + "." + digest + "." + part
}

// Upload stores a file for a cluster, and returns the digest that names it.
func (c *Client) Upload(ctx context.Context, cluster string, file []byte) (string, error) {
	digest := hash(file)
	for i, part := range slices.Collect(slices.Chunk(file, maxPart)) {
		if _, err := c.js.Publish(ctx, partSubject(cluster, digest, strconv.Itoa(i)), part); err != nil {
			return "", err
		}
	}
	return digest, nil
}

// Download returns a cluster's file, or nil if there is none with that digest
// within the limit.
func (c *Client) Download(ctx context.Context, cluster, digest string, limit int) ([]byte, error) {
	var file []byte
	for i := 0; digestPattern.MatchString(digest) && len(file) == i*maxPart && len(file) < limit; i++ {
		part, err := c.last(ctx, filesStream, partSubject(cluster, digest, strconv.Itoa(i)))
		if err != nil {
			return nil, err
		}
		if part != nil {
			file = append(file, part.Data...)
		}
	}
	if hash(file) != digest {
		return nil, nil
	}
	return file, nil
}

// uploadLargeManifest stores a manifest that is too large for a message as a file, and puts
// its digest in its place.
func (c *Client) uploadLargeManifest(ctx context.Context, cluster string, want events.Desired) (events.Desired, error) {
	if len(want.Manifest) <= maxInline {
		return want, nil
	}
	digest, err := c.Upload(ctx, cluster, []byte(want.Manifest))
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
	text, err := c.Download(ctx, cluster, want.Digest, desired.MaxSize)
	if err != nil {
		return want, fmt.Errorf("downloading the manifest: %w", err)
	}
	want.Manifest = string(text)
	return want, nil
}
