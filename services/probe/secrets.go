package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
)

// fingerprints are the keyed digests of secrets, by name.
type fingerprints = map[string]stream.Fingerprint

// A secretComparer compares what hosts have with the secrets that the manifest names.
type secretComparer struct {
	events.NamedSecrets
	// nonce is the key for what is compared within the round.
	nonce string
	// fingerprintsFor returns the fingerprints of all the secrets under a key.
	fingerprintsFor func(key string) fingerprints
}

func (p *prober) compare(ctx context.Context, cluster string, named events.NamedSecrets) secretComparer {
	names := named.InText()
	for _, r := range named.Registries {
		names = append(names, r.Login)
	}
	var answers sync.Map
	return secretComparer{named, rand.Text(), func(key string) fingerprints {
		if len(names) == 0 && named.Encryption == "" {
			return nil
		}
		answer, _ := answers.LoadOrStore(key, sync.OnceValue(func() fingerprints {
			return p.fingerprints(ctx, cluster, stream.FingerprintRequest{Key: key, Names: names, Encryption: named.Encryption})
		}))
		return answer.(func() fingerprints)()
	}}
}

// fingerprints come from an executor if the probe is served, since only that has the secrets.
func (p *prober) fingerprints(ctx context.Context, cluster string, ask stream.FingerprintRequest) fingerprints {
	if p.secrets.Dir == "" {
		return p.secrets.For(cluster).Fingerprints(ask)
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	prints, err := stream.Fingerprints.Ask(ctx, p.stream, cluster, ask)
	if err == nil {
		return prints
	}
	prints = fingerprints{}
	for _, name := range append(slices.Clone(ask.Names), ask.Encryption) {
		if name != "" {
			prints[name] = stream.Fingerprint{Fault: &events.Fault{
				Kind: events.Transient, Message: fmt.Sprintf("no executor said whether the secret %s has changed: %v", name, err), Fix: "check that an executor is running",
			}}
		}
	}
	return prints
}

// unstamp leaves in recorded settings only their digests, or [events.StaleSecret].
// It returns the fingerprints that it could not get.
func (c secretComparer) unstamp(settings events.Settings, group string, except ...events.Part) fingerprints {
	unknown := fingerprints{}
	for part, recorded := range settings {
		digest := secrets.Unstamp(recorded)
		settings[part] = digest
		names := c.Of(part, group)
		if len(names) == 0 || slices.Contains(except, part) {
			continue
		}
		if stamp, known := secrets.Stamp(digest, names, c.fingerprintsFor(digest)); !known {
			maps.Copy(unknown, c.fingerprintsFor(digest))
		} else if stamp != recorded {
			settings[part] = events.StaleSecret
		}
	}
	return unknown
}

// host adds to a node's facts how its secrets differ from those named.
func (c secretComparer) host(ctx context.Context, in *inspection, group string, h *events.HostObserved) error {
	prints := c.unstamp(h.Settings, group, h.Unrecorded...)
	for name, fingerprint := range c.fingerprintsFor(c.nonce) {
		if prints[name].Fault == nil {
			prints[name] = fingerprint
		}
	}
	for _, name := range slices.Sorted(maps.Keys(prints)) {
		if fault := prints[name].Fault; fault != nil {
			h.Secrets = append(h.Secrets, events.SecretFault{Name: name, Fault: *remote.Fault(fault)})
		}
	}

	keys, logins := c.keyFile(in), len(c.Registries) > 0 && h.Settings[events.PartRuntime] != ""
	if keys == "" && !logins {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	files, err := remote.Read(ctx, in.host, runtimeConfig, keys)
	if err != nil {
		return err
	}
	if keys != "" && c.differs(c.Encryption, kube.CanonicalEncryption(files[keys])) {
		h.OtherEncryption = keys
	}
	// An interrupted change may have written a login that containerd has not read.
	interrupted := h.Operation.Kind == events.Configure && h.Operation.Progress == events.Begun && len(h.Secrets) == 0
	if logins && (interrupted || c.staleLogin(files[runtimeConfig])) {
		h.Settings[events.PartRuntime] = events.StaleSecret
		h.Unrecorded = slices.DeleteFunc(h.Unrecorded, func(part events.Part) bool { return part == events.PartRuntime })
	}
	return nil
}

// differs reports whether a secret is known, and is not what the host has.
func (c secretComparer) differs(name, live string) bool {
	want := c.fingerprintsFor(c.nonce)[name].Digest
	return want != "" && want != secrets.Digest(c.nonce, live)
}

// keyFile returns the host's EncryptionConfiguration, if there is one to compare it with.
func (c secretComparer) keyFile(in *inspection) string {
	file := kube.ReadPod(in.files[apiManifest]).EncryptionFile()
	if c.Encryption == "" || file == "" {
		return ""
	}
	if kube.Within(file, kube.FilesDir) {
		// Halfway to encryption, the API server uses a file that pawl has made from this one.
		return path.Join(path.Dir(file), string(events.Encrypting)+".yaml")
	}
	return file
}

// staleLogin reports whether containerd's config.toml lacks a login, or has another.
func (c secretComparer) staleLogin(file []byte) bool {
	plugins := at(decodeTOML(file), "plugins")
	login := func(host string) string {
		for _, plugin := range []string{"io.containerd.cri.v1.images", "io.containerd.grpc.v1.cri"} {
			auth := at(plugins, plugin, "registry", "configs", host, "auth")
			if user, _ := at(auth, "username").(string); user != "" {
				return fmt.Sprint(user, ":", at(auth, "password"))
			}
			if encoded, _ := at(auth, "auth").(string); encoded != "" {
				text, _ := base64.StdEncoding.DecodeString(encoded) // one that cannot be read is another
				return string(text)
			}
		}
		return ""
	}
	// Where registries share a mirror, the last one's login is written.
	stale := map[string]bool{}
	for _, r := range kube.Registries(&desired.Cluster{Containerd: desired.Containerd{Registries: c.Registries}}) {
		for _, host := range r.LoginHosts {
			stale[host] = c.differs(r.Login, cmp.Or(login(host), login(r.Host)))
		}
	}
	return slices.Contains(slices.Collect(maps.Values(stale)), true)
}

// expand fills in the secrets of a request's manifest, if the probe has them. Without them, a
// host that pawl did not configure appears not to have the manifest's settings.
func (p *prober) expand(cluster string, ask events.ProbeRequested) events.ProbeRequested {
	if ask.Wanted == nil {
		return ask
	}
	if m, err := ask.Wanted.Manifest.Expand(p.secrets.For(cluster).Require); err == nil {
		ask.Wanted = new(*ask.Wanted)
		ask.Wanted.Manifest = m
	}
	return ask
}
