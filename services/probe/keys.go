package probe

import (
	"context"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// encryption reads the file that the API server's own flag names, whoever put it there.
func (in *inspection) encryption(ctx context.Context) ([]byte, error) {
	file := kube.ReadPod(in.files[apiManifest]).EncryptionFile()
	if file == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	files, err := remote.Read(ctx, in.host, file)
	return files[file], err
}

// keyrings returns the ids of a node's keys. encryption is its API server's configuration for that.
func (in *inspection) keyrings(encryption []byte) events.Keyrings {
	if in.ca() == "" {
		return nil
	}
	api := kube.ReadPod(in.files[apiManifest])
	rings := events.Keyrings{events.KeysCA: in.held.Keyring(in.files[kube.CACert], api)}
	if len(api.Args) > 0 {
		rings[events.KeysServiceAccount] = pki.ServiceAccountRing(in.files[pki.ServiceAccountKeys], api)
		rings[events.KeysEncryption] = kube.EncryptionRing(encryption)
	}
	for keys, ring := range rings {
		ring.Next = in.get(pki.NextFile(keys))
		rings[keys] = ring
	}
	return rings
}

func (r *round) findHolders(ctx context.Context, api *kube.Client, facts *events.ClusterObserved) (err error) {
	if r.ask.Holders == nil {
		return nil
	}
	if published := facts.Rotations[r.ask.Holders.Keys]; r.ask.Census || published.Pass == events.PassIssue {
		facts.Holders, err = drain.Retirement{HolderSurvey: *r.ask.Holders, Since: published.Since}.Holders(ctx, api, facts.NotReady)
	}
	return err
}
