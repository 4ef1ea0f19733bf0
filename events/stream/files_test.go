package stream

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestAManifestOfAnySizeReachesTheController(t *testing.T) {
	for name, tt := range map[string]struct {
		size     int
		byDigest bool
	}{
		"the largest inline":     {maxInline, false},
		"the smallest by digest": {maxInline + 1, true},
		"the largest":            {desired.MaxSize, true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, c := open(t)
			manifest := strings.Repeat("<", tt.size) // JSON takes six bytes for each
			_, err := c.Desire(ctx, "prod", events.Desired{Manifest: manifest})
			check(t, err)

			inputs, _ := readInbox(ctx, t, c)
			sent := receive(ctx, t, inputs).Data.(events.Desired)
			if byDigest := sent.Manifest == ""; byDigest != tt.byDigest {
				t.Errorf("travelled by digest: %v, want %v", byDigest, tt.byDigest)
			}
			if got, err := c.Resolve(ctx, "prod", sent); err != nil || got.Manifest != manifest {
				t.Errorf("resolved to %d bytes, with error %v; want %d", len(got.Manifest), err, tt.size)
			}
		})
	}
}

func TestADigestResolvesOnlyToItsOwnText(t *testing.T) {
	ctx, c := open(t)
	stored, err := c.uploadLargeManifest(ctx, "prod", events.Desired{Manifest: strings.Repeat("x", maxInline+1)})
	check(t, err)
	_, err = c.js.Publish(ctx, partSubject("prod", hash([]byte("promised")), "0"), []byte("swapped"))
	check(t, err)

	for name, tt := range map[string]struct{ cluster, digest string }{
		"another cluster's": {"test", stored.Digest},
		"never stored":      {"prod", hash(nil)},
		"swapped":           {"prod", hash([]byte("promised"))},
	} {
		if got, err := c.Resolve(ctx, tt.cluster, events.Desired{Digest: tt.digest}); err != nil || got.Manifest != "" {
			t.Errorf("%s: resolved to %.20q, with error %v; want nothing", name, got.Manifest, err)
		}
	}
}
