package controller

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// Credentials go through the active controller. Its log has the hosts' keys and the cluster's CA, against
// which the probe checks what it reads, and it hands out none that it has not written in that log.

// kubeconfig returns the administrator's.
func (t *term) kubeconfig(ctx context.Context, cluster string, want events.Desired) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	planes, _, err := t.planes(ctx, cluster, want)
	if err != nil {
		return "", err
	}
	text, err := stream.Credentials.Ask(ctx, t.stream, cluster, planes)
	if err != nil {
		return "", err
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil || len(config.AuthInfos) == 0 {
		return "", errors.New("the control plane's admin.conf is not a kubeconfig")
	}
	for _, name := range slices.Sorted(maps.Keys(config.AuthInfos)) {
		if err := t.record(ctx, cluster, config.AuthInfos[name].ClientCertificateData, true, want.Actor); err != nil {
			return "", err
		}
	}
	return text, nil
}

// access has the cluster sign a personal credential.
func (t *term) access(ctx context.Context, cluster string, ask events.AccessRequest) (access events.Access, _ error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	if !t.Private {
		ask.Manifest = "" // or its author would choose their own groups
	}
	planes, manifest, err := t.planes(ctx, cluster, events.Desired{Manifest: ask.Manifest})
	if err != nil {
		return access, err
	}
	if refusal := t.allow(ctx, ask, manifest); refusal != nil {
		return access, desired.Problems{{Message: refusal.Error()}}
	}
	access, err = stream.Sign.Ask(ctx, t.stream, cluster, events.SignRequest{Via: planes, Request: ask.Request, TTL: ask.TTL})
	if err == nil && ask.Request != "" {
		err = t.record(ctx, cluster, []byte(access.Certificate), false, ask.Actor)
	}
	if err != nil {
		return events.Access{}, err
	}
	access.OIDC = manifest.OIDC
	return access, nil
}

func (t *term) allow(ctx context.Context, ask events.AccessRequest, manifest *desired.Cluster) error {
	if ask.Request == "" {
		if manifest.OIDC == nil {
			return errors.New("the manifest has no oidc section")
		}
		return nil
	}
	user, err := userOf(ask.Request)
	switch ttl, name := time.Duration(ask.TTL), t.authenticated(ctx); {
	case err != nil:
		return err
	case ttl < desired.MinTTL || ttl > desired.LongestTTL:
		return errors.New("a credential must last from 10m to 8760h")
	case t.Private:
		return nil
	case name == "":
		return errors.New("a personal credential is for a name that NATS has authenticated: ask as that user, of a controller that runs with --trust-names")
	case name != user.Name:
		return fmt.Errorf("NATS knows you as %s, and you may have no credential for %s", name, user.Name)
	default:
		return manifest.Access.Allow(user, ttl)
	}
}

// userOf reads a certificate request. The cluster copies the whole of its subject, so that may have nothing that is not judged here.
func userOf(request string) (desired.User, error) {
	block, _ := pem.Decode([]byte(request))
	if block == nil {
		return desired.User{}, errors.New("the certificate request is not PEM")
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return desired.User{}, fmt.Errorf("the certificate request: %w", err)
	}
	user := desired.User{Name: parsed.Subject.CommonName, Groups: parsed.Subject.Organization}
	if len(parsed.Subject.Names) != 1+len(user.Groups) || len(parsed.Extensions) > 0 {
		return user, errors.New("the certificate request may have one common name, organizations, and nothing else")
	}
	return user, user.Validate()
}

// authenticated is the asker's name, if NATS permissions vouch for it.
func (c *controller) authenticated(ctx context.Context) string {
	if !c.TrustNames {
		return ""
	}
	return stream.AskerOf(ctx).Name
}

// planes returns the way to the control planes of a manifest, or of the one in force if none is given, and that manifest.
func (c *controller) planes(ctx context.Context, cluster string, want events.Desired) (planes events.ProbeRequested, _ *desired.Cluster, _ error) {
	if want.Manifest == "" && want.Digest == "" {
		state, err := c.replay(ctx, cluster)
		if err == nil {
			planes, err = state.Planes()
		}
		return planes, state.InForce(), err
	}
	preview, err := c.preview(ctx, cluster, want)
	if err == nil && len(preview.Planes().Planes) == 0 {
		err = c.probeRound(ctx, cluster, preview) // only the cloud knows where they are
	}
	if err != nil {
		return planes, nil, err
	}
	if planes = preview.Planes(); len(planes.Planes) == 0 {
		return planes, nil, errors.New("the cluster has no control plane that pawl can log in to")
	}
	return planes, preview.Manifest(), nil
}

// An issue is a credential on its way into the log.
type issue struct {
	events.CredentialIssued
	stored chan error
}

// logTimeout is how long a credential waits for its cluster's driver, which may be replaying.
const logTimeout = time.Minute

// record returns once the log has a certificate.
func (t *term) record(ctx context.Context, cluster string, certificate []byte, admin bool, actor events.Actor) error {
	chain, err := cert.ParseCertsPEM(certificate)
	if err != nil {
		return errors.New("the credential has no certificate, so it cannot be logged")
	}
	d, release := t.hold(cluster)
	if d == nil {
		return fmt.Errorf("the state folder is in use for %s: ask again when that run has ended", t.Only)
	}
	defer release()
	c := chain[0]
	actor.Authenticated = t.authenticated(ctx)
	entry := issue{events.CredentialIssued{
		Admin: admin, User: c.Subject.CommonName, Groups: c.Subject.Organization, Expires: c.NotAfter,
		Fingerprint: fmt.Sprintf("%x", sha256.Sum256(c.Raw)), Actor: actor.Clipped(),
	}, make(chan error, 1)}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	select {
	case d.issues <- entry:
		err = <-entry.stored
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the credential could not be logged, so it is not handed out: %w", err)
	}
	return nil
}
