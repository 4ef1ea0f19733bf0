package services_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/controller"
)

// A signer stands for the probe and the cluster behind it, which sign whatever they are asked to.
type signer struct {
	t     *testing.T
	key   ed25519.PrivateKey
	asked atomic.Int32
}

func (s *signer) request(subject pkix.Name) string {
	text, err := cert.MakeCSR(s.key, &subject, nil, nil)
	check(s.t, err)
	return string(text)
}

func (s *signer) sign(_ context.Context, _ string, ask events.SignRequest) (events.Access, error) {
	s.asked.Add(1)
	block, _ := pem.Decode([]byte(ask.Request))
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return events.Access{}, err
	}
	template := &x509.Certificate{Subject: request.Subject, NotAfter: time.Now().Add(time.Duration(ask.TTL))}
	der, err := x509.CreateCertificate(rand.Reader, template, template, request.PublicKey, s.key)
	return events.Access{Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}, err
}

// serveAccess starts a served controller, and puts in force a manifest that lets ada be in the group dev.
func serveAccess(t *testing.T, trustNames bool) (*store, *signer, *hosts) {
	h, s := newHosts(t), openStore(t)
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	cluster := &signer{t: t, key: key}
	s.serve(
		func(ctx context.Context) error {
			return controller.Run(ctx, controller.Config{Conn: s.conn, Log: slog.New(slog.DiscardHandler), TrustNames: trustNames})
		},
		func(ctx context.Context) error { return stream.Sign.Serve(ctx, s.Client, cluster.sign) },
	)
	h.manifest.Access.Users = []desired.User{{Name: "ada", Groups: []string{"dev"}}}
	s.ask(h.desire())
	return s, cluster, h
}

func TestAServedCredentialIsForWhoAsksAndWhatTheManifestAllows(t *testing.T) {
	s, signer, h := serveAccess(t, true)
	const hour = desired.Duration(time.Hour)
	ada := pkix.Name{CommonName: "ada", Organization: []string{"dev"}}
	h.manifest.Access.Users = []desired.User{{Name: "ada", Groups: []string{"ops"}}, {Name: "bob"}}
	ownManifest := h.desire().Manifest

	for refusal, c := range map[string]struct {
		as      string
		subject pkix.Name
		ttl     desired.Duration
	}{
		"a name that NATS has authenticated": {"", ada, hour},
		"NATS knows you as bob":              {"bob", ada, hour},
		"does not list bob":                  {"bob", pkix.Name{CommonName: "bob"}, hour},
		"does not give ada the group ops":    {"ada", pkix.Name{CommonName: "ada", Organization: []string{"dev", "ops"}}, hour},
		"System:masters is refused":          {"ada", pkix.Name{CommonName: "ada", Organization: []string{"System:masters"}}, hour},
		"and nothing else":                   {"ada", pkix.Name{CommonName: "ada", OrganizationalUnit: []string{"dev"}}, hour},
		"may last 24h at most":               {"ada", ada, 25 * hour},
		"must last from 10m":                 {"ada", ada, 0},
	} {
		ask := events.AccessRequest{Request: signer.request(c.subject), TTL: c.ttl, Manifest: ownManifest}
		if _, err := stream.Access.Named(c.as).Ask(s.ctx, s.Client, cluster, ask); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("want a refusal with %q, got %v", refusal, err)
		}
	}
	if n := signer.asked.Load(); n > 0 {
		t.Fatalf("%d refused requests reached the cluster", n)
	}

	claim := events.Actor{Authenticated: "root", Job: strings.Repeat("x", 900<<10)}
	access, err := stream.Access.Named("ada").Ask(s.ctx, s.Client, cluster, events.AccessRequest{Request: signer.request(ada), TTL: hour, Actor: claim})
	check(t, err)
	chain, err := cert.ParseCertsPEM([]byte(access.Certificate))
	check(t, err)
	if count(s, func(_ events.Event, c events.CredentialIssued) bool {
		return c.User == "ada" && slices.Equal(c.Groups, ada.Organization) && c.Expires.Equal(chain[0].NotAfter) &&
			c.Actor.Authenticated == "ada" && len(c.Actor.Job) == 256
	}) != 1 {
		t.Error("the credential was handed out, and the log does not have it with who asked")
	}
}

func TestAControllerThatTrustsNoNamesGivesNoPersonalCredential(t *testing.T) {
	s, signer, _ := serveAccess(t, false)
	ask := events.AccessRequest{Request: signer.request(pkix.Name{CommonName: "ada"}), TTL: desired.Duration(time.Hour)}
	if _, err := stream.Access.Named("ada").Ask(s.ctx, s.Client, cluster, ask); err == nil || !strings.Contains(err.Error(), "--trust-names") {
		t.Errorf("got %v", err)
	}
}
