package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
)

// servedOn is the port on which a program presents each certificate.
var servedOn = map[string]string{pki.APIServer: kube.APIPort, pki.EtcdServer: etcd.ClientPort, pki.EtcdPeer: etcd.PeerPort}

// The certificates without which a check cannot pass.
var (
	apiNeeds  = []string{pki.CA, pki.APIServer, pki.Admin, pki.APIServerToEtcd, pki.EtcdServer}
	etcdNeeds = []string{pki.EtcdCA, pki.EtcdServer, pki.EtcdPeer, pki.EtcdClient}
)

// expiries says when each of the host's certificates ends, in its file or as it is served.
func (in *inspection) expiries(ctx context.Context, ip string) []events.Certificate {
	var (
		list = make([]events.Certificate, len(in.certificates))
		wg   sync.WaitGroup
	)
	for i, c := range in.certificates {
		wg.Go(func() {
			var served *x509.Certificate
			if port := servedOn[c.Name]; port != "" {
				served = in.served(ctx, net.JoinHostPort(ip, port))
			}
			list[i] = expiry(c, served, in.received)
		})
	}
	wg.Wait()
	return list
}

func expiry(c pki.Certificate, served *x509.Certificate, now time.Time) events.Certificate {
	e := events.Certificate{Name: c.Name, Expires: c.NotAfter, Renewable: c.Renewable(now)}
	if served != nil && served.NotAfter.Before(e.Expires) {
		// A served certificate from another CA is not an older copy of this file, so a renewal would
		// not replace it.
		e.Expires, e.Renewable = served.NotAfter, e.Renewable && served.CheckSignatureFrom(c.Signer) == nil
	}
	return e
}

// served returns the certificate that is presented at an address, valid or not, or else nil.
func (in *inspection) served(ctx context.Context, address string) (leaf *x509.Certificate) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	conn, err := in.host.Dial(ctx, "tcp", address)
	if err != nil {
		return nil
	}
	config := &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // nothing is sent, and an expired certificate must be seen too
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf = state.PeerCertificates[0]
			return nil
		},
	}
	// etcd logs a warning for each client that shows no certificate.
	if pair, err := etcd.KeyPair(in.files); err == nil {
		config.Certificates = []tls.Certificate{pair}
	}
	client := tls.Client(conn, config)
	_ = client.HandshakeContext(ctx) // a server presents its certificate before it rejects ours
	_ = client.Close()
	return leaf
}

// explainExpiry replaces an error with one that names the expired certificates, if any of
// those named has expired. The TLS error itself often shows no more than a closed connection.
func (in *inspection) explainExpiry(err error, names ...string) error {
	if err == nil {
		return nil
	}
	var (
		expired []string
		first   time.Time
	)
	for _, c := range in.certificates {
		if slices.Contains(names, c.Name) && c.Expired(in.received) {
			expired = append(expired, c.Name)
			if first.IsZero() || c.NotAfter.Before(first) {
				first = c.NotAfter
			}
		}
	}
	switch since := first.UTC().Format(time.RFC3339); len(expired) {
	case 0:
		return err
	case 1:
		return fmt.Errorf("the certificate %s has expired (%s)", expired[0], since)
	default:
		return fmt.Errorf("the certificates %s have expired (the first at %s)", strings.Join(expired, ", "), since)
	}
}
