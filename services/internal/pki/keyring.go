package pki

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/util/keyutil"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// The files of the key that signs service accounts' tokens. The second lists each key that is accepted, and that one first.
const (
	ServiceAccountKey  = kubernetes + "pki/sa.key"
	ServiceAccountKeys = kubernetes + "pki/sa.pub"
)

// A control plane has these in the middle of a rotation of the CA.
const (
	// Signer is the CA that signs, alone: the controller manager refuses a file of two.
	Signer = kubernetes + "pki/pawl-signer.crt"
	// Bridge is the new CA as the old has signed it. With that, a client that trusts only the old accepts the API server.
	Bridge = kubernetes + "pki/pawl-bridge.crt"
)

// NextFile keeps a rotation's new key until its end. The first line is the key's id.
func NextFile(keys events.Keys) string { return kubernetes + "pki/pawl-next-" + string(keys) }

const idLength = 12

// KeyID returns the id of the CA with a name, in the cluster with an identity. A rotation
// writes that in the name, and the CAs that a cluster began with take theirs from its identity.
func KeyID(name pkix.Name, cluster string) string {
	if madeFor(name, cluster) {
		return name.OrganizationalUnit[0]
	}
	return cluster[:idLength]
}

func madeFor(name pkix.Name, cluster string) bool {
	return name.SerialNumber == cluster && len(name.OrganizationalUnit) == 1 && len(name.OrganizationalUnit[0]) == idLength
}

// PublicKeyID returns the id of a service account key.
func PublicKeyID(public any) string {
	der, _ := x509.MarshalPKIXPublicKey(public) // it was read or made as a key
	return fmt.Sprintf("%.*x", idLength/2, sha256.Sum256(der))
}

func set(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// BundleRing is the keyring that the cluster's ca.crt shows by itself.
func BundleRing(file []byte) (ring events.Keyring) {
	for _, ca := range Certificates(file) {
		ring.Accepts = append(ring.Accepts, KeyID(ca.Subject, kube.CAHash(file)))
	}
	return events.Keyring{Uses: slices.Clone(ring.Accepts[:min(len(ring.Accepts), 1)]), Accepts: set(ring.Accepts)}
}

// Keyring sums up all of a node's certificates and kubeconfigs. file is its ca.crt, and api its API server, if it has one.
func (h Held) Keyring(file []byte, api kube.Program) events.Keyring {
	cluster, bundle, ring := kube.CAHash(file), Certificates(file), BundleRing(file)
	ring.Uses = nil
	trusted := maps.Clone(h.trusts)
	trusted[kube.CACert] = bundle
	for _, p := range planeLocations {
		switch chain := h.chains[p.file]; {
		case len(chain) == 0:
		case p.signer != "":
			ring.Uses = append(ring.Uses, KeyID(chain[0].Issuer, cluster))
		case !h.keyed[p.file] || !bytes.Equal(chain[0].RawIssuer, chain[0].RawSubject):
			ring.Unfit = p.file + " has no key beside it, or is signed by another CA"
		default:
			ring.Uses, trusted[p.file] = append(ring.Uses, KeyID(chain[0].Subject, cluster)), chain
		}
	}
	// A kubelet may get this one from a signer that is not the cluster's CA.
	if chain := h.chains[KubeletServing]; len(chain) > 0 && Issuer(chain[0], bundle) != nil {
		ring.Uses = append(ring.Uses, KeyID(chain[0].Issuer, cluster))
	}
	var everywhere []string
	for _, path := range slices.Sorted(maps.Keys(trusted)) {
		var own events.Keyring
		for _, ca := range trusted[path] {
			own.Accepts = append(own.Accepts, KeyID(ca.Subject, cluster))
		}
		if hasStranger(path, trusted[path], cluster) {
			ring.Unfit = path + " has a CA that is not the cluster's own"
		}
		everywhere = append(everywhere, own.Accepts...)
		ring.Accepts = slices.DeleteFunc(ring.Accepts, func(id string) bool { return !slices.Contains(own.Accepts, id) })
	}
	ring.Uses, ring.Partly = set(ring.Uses), len(ring.Lacks(everywhere)) > 0
	for i, flag := range []string{"client-ca-file", "etcd-cafile", "requestheader-client-ca-file"} {
		ring.Unfit = cmp.Or(ring.Unfit, elsewhere(api, flag, Authorities()[i]))
	}
	return ring
}

// hasStranger reports whether a file has a CA that the cluster neither began with nor got from a rotation.
func hasStranger(path string, cas []*x509.Certificate, cluster string) bool {
	first := slices.DeleteFunc(slices.Clone(cas), func(ca *x509.Certificate) bool { return madeFor(ca.Subject, cluster) })
	if slices.Contains(Authorities()[1:], path) {
		return len(first) > 1
	}
	return slices.ContainsFunc(first, func(ca *x509.Certificate) bool { return events.ClusterOf(ca) != cluster })
}

// Issuer returns the one of some CAs that has signed a certificate, or nil.
func Issuer(leaf *x509.Certificate, cas []*x509.Certificate) *x509.Certificate {
	if i := slices.IndexFunc(cas, func(ca *x509.Certificate) bool { return leaf.CheckSignatureFrom(ca) == nil }); i >= 0 {
		return cas[i]
	}
	return nil
}

// elsewhere says so if an API server takes a flag's file from another place than kubeadm's.
func elsewhere(api kube.Program, flag, file string) string {
	if len(api.Args) == 0 || slices.Contains(api.Args, kube.Arg{Name: flag, Value: file}) {
		return ""
	}
	return "the API server's --" + flag + " is not " + file
}

// ServiceAccountRing is the keyring that [ServiceAccountKeys] shows.
func ServiceAccountRing(file []byte, api kube.Program) (ring events.Keyring) {
	accepted, _ := keyutil.ParsePublicKeysPEM(file) // a file that cannot be read has none
	for _, public := range accepted {
		ring.Accepts = append(ring.Accepts, PublicKeyID(public))
	}
	ring.Uses, ring.Accepts = slices.Clone(ring.Accepts[:min(len(accepted), 1)]), set(ring.Accepts)
	ring.Unfit = cmp.Or(elsewhere(api, "service-account-signing-key-file", ServiceAccountKey), elsewhere(api, "service-account-key-file", ServiceAccountKeys))
	return ring
}
