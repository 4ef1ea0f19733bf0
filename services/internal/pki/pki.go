// Package pki knows the certificates that kubeadm puts on a node, and reads them
// without their keys.
package pki

import (
	"cmp"
	"context"
	"crypto/x509"
	_ "embed"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/ssh"
)

// kubeadm's names for the certificates that others refer to.
const (
	CA           = "ca"
	EtcdCA       = "etcd-ca"
	frontProxyCA = "front-proxy-ca"

	APIServer         = "apiserver"
	APIServerToEtcd   = "apiserver-etcd-client"
	EtcdServer        = "etcd-server"
	EtcdPeer          = "etcd-peer"
	EtcdClient        = "etcd-healthcheck-client"
	Admin             = "admin.conf"
	ControllerManager = "controller-manager.conf"
	Scheduler         = "scheduler.conf"
	Kubelet           = "kubelet.conf"
)

// A location is where a certificate is kept. A CA has no signer.
type location struct{ name, signer, file string }

const kubernetes = "/etc/kubernetes/"

// These hold a kubelet's certificates, each with its key. It has the second only if it asks the API for that.
const (
	KubeletClient  = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	KubeletServing = "/var/lib/kubelet/pki/kubelet-server-current.pem"
)

// A kubelet uses the first of these files, and does not start if the second embeds
// an expired certificate.
var workerLocations = []location{
	{Kubelet, CA, KubeletClient},
	{Kubelet, CA, kubernetes + Kubelet},
}

var planeLocations = append([]location{
	{CA, "", kubernetes + "pki/ca.crt"},
	{EtcdCA, "", kubernetes + "pki/etcd/ca.crt"},
	{frontProxyCA, "", kubernetes + "pki/front-proxy-ca.crt"},

	{APIServer, CA, kubernetes + "pki/apiserver.crt"},
	{"apiserver-kubelet-client", CA, kubernetes + "pki/apiserver-kubelet-client.crt"},
	{APIServerToEtcd, EtcdCA, kubernetes + "pki/apiserver-etcd-client.crt"},
	{"front-proxy-client", frontProxyCA, kubernetes + "pki/front-proxy-client.crt"},
	{EtcdServer, EtcdCA, kubernetes + "pki/etcd/server.crt"},
	{EtcdPeer, EtcdCA, kubernetes + "pki/etcd/peer.crt"},
	{EtcdClient, EtcdCA, kubernetes + "pki/etcd/healthcheck-client.crt"},
	{Admin, CA, kubernetes + Admin},
	{"super-admin.conf", CA, kubernetes + "super-admin.conf"},
	{ControllerManager, CA, kubernetes + ControllerManager},
	{Scheduler, CA, kubernetes + Scheduler},
}, workerLocations...)

// Script prints the lines that [Parse] takes. Its variable "certificates" is [Files].
//
//go:embed pki.sh
var Script string

// Files lists where a node of that role has certificates, a path on each line.
func Files(role events.Role) string {
	locations := workerLocations
	if role == events.ControlPlane {
		locations = planeLocations
	}
	files := []string{KubeletServing}
	for _, p := range locations {
		files = append(files, p.file)
	}
	return strings.Join(files, "\n")
}

// A Certificate is a certificate in a file on a host.
type Certificate struct {
	*x509.Certificate
	Name string
	// Signer is its CA, if the host has that CA's key.
	Signer *x509.Certificate
	// Signs names all that kubeadm renews with it, if it is a CA whose key the host has.
	Signs []string
}

// Expired reports whether the certificate has expired.
func (c Certificate) Expired(now time.Time) bool { return now.After(c.NotAfter) }

// Renewable reports whether a renewal would replace the certificate. A kubelet rotates its own
// for as long as that is valid.
func (c Certificate) Renewable(now time.Time) bool {
	return c.Signer != nil && (c.Name != Kubelet || c.Expired(now))
}

// Read returns the certificates of a control plane.
func Read(ctx context.Context, h *ssh.Host) ([]Certificate, error) {
	out, err := h.Run(ctx, ssh.Script{Name: "certificates", Body: Script, Vars: map[string]string{"certificates": Files(events.ControlPlane)}})
	return Parse(string(out)).Certificates(), err
}

// Held is what [Script] printed, by path.
type Held struct {
	chains, trusts map[string][]*x509.Certificate
	keyed          map[string]bool
}

// Parse passes over any other line, and a file that holds no certificate.
func Parse(output string) Held {
	h := Held{map[string][]*x509.Certificate{}, map[string][]*x509.Certificate{}, map[string]bool{}}
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		if len(words) == 2 && words[0] == "signer" {
			h.keyed[words[1]] = true
		}
		if len(words) < 3 {
			continue
		}
		// What is cut short holds no certificate.
		data, _ := base64.StdEncoding.DecodeString(strings.Trim(words[2], `"'`))
		switch path := words[1]; words[0] {
		case "certificate":
			chain, _ := x509.ParseCertificates(data)
			h.chains[path] = append(h.chains[path], chain...)
		case "embedded":
			h.chains[path] = append(h.chains[path], Certificates(data)...)
		case "trusts":
			h.trusts[path] = append(h.trusts[path], Certificates(data)...)
		}
	}
	return h
}

// Certificates returns those in some PEM text, which has none if it cannot be read.
func Certificates(text []byte) []*x509.Certificate {
	chain, _ := cert.ParseCertsPEM(text)
	return chain
}

// Certificates returns the first of each file, in order of name.
func (h Held) Certificates() []Certificate {
	signers := map[string]*x509.Certificate{}
	var list []Certificate
	for _, p := range planeLocations {
		if len(h.chains[p.file]) == 0 {
			continue
		}
		c := h.chains[p.file][0]
		held := Certificate{Certificate: c, Name: p.name, Signer: signers[p.signer]}
		if p.signer == "" && h.keyed[p.file] {
			signers[p.name], held.Signs = c, signedBy(p.name)
		}
		list = append(list, held)
	}
	slices.SortFunc(list, func(a, b Certificate) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), a.NotAfter.Compare(b.NotAfter))
	})
	return slices.CompactFunc(list, func(a, b Certificate) bool { return a.Name == b.Name })
}

func signedBy(ca string) (names []string) {
	for _, p := range planeLocations {
		if p.signer == ca && p.name != Kubelet {
			names = append(names, p.name)
		}
	}
	return names
}

// Authorities returns the files of a control plane's CAs, the cluster's first.
func Authorities() (files []string) { return filesOf("") }

// Leaves returns the files that hold a certificate from the CA in a file. Some are kubeconfigs.
func Leaves(authority string) []string {
	i := slices.IndexFunc(planeLocations, func(p location) bool { return p.file == authority })
	return filesOf(planeLocations[i].name)
}

func filesOf(signer string) (files []string) {
	for _, p := range planeLocations {
		if p.signer == signer {
			files = append(files, p.file)
		}
	}
	return files
}
