package lab

import (
	"fmt"
	"strings"
)

const (
	// ClusterName is the name in a lab's manifest.
	ClusterName = "lab"

	// Endpoint is the load balancer, in front of the API servers.
	Endpoint = "10.77.0.2:6443"

	// Mirror serves Kubernetes binaries under /release, and packages.
	Mirror = "http://10.77.0.2"

	// IgnoredPreflightErrors are kubeadm's checks that depend on the Docker
	// host's kernel and size, and one that kubeadm 1.33.4 fails when it is built
	// with today's Go, which no longer parses an IPv4 address in brackets.
	IgnoredPreflightErrors = "SystemVerification,NumCPU,FileContent--proc-sys-net-ipv4-ip_forward,HTTPProxyCIDR"
)

// Manifest returns a pawl manifest for a cluster of the hosts, in that order.
// Each top-level key but the two lists takes one line, as does each host, so
// that a story can edit it as text.
func (l *Lab) Manifest(version string, hosts ...string) (string, error) {
	lists := map[role]string{}
	for _, name := range hosts {
		m, err := l.machine(name)
		if err != nil {
			return "", err
		}
		if m.Role != rolePlane && m.Role != roleWorker {
			return "", fmt.Errorf("%s is not a host", name)
		}
		address := l.Address(name)
		if m.Public {
			address = l.PublicAddress(name) + ", privateAddress: " + address
		}
		lists[m.Role] += fmt.Sprintf("  - {address: %s, name: %s}\n", address, name)
	}

	manifest := fmt.Sprintf(`apiVersion: pawl/v1
kind: Cluster
name: %s
kubernetes: %s
endpoint: {host: %s, port: 6443}
ssh: {user: ops, keyFile: ~/.ssh/id_ed25519}
mirrors: {binaries: %q}
kubeadm: {ignorePreflightErrors: [%s]}
`, ClusterName, version, l.Address(LB), Mirror, strings.ReplaceAll(IgnoredPreflightErrors, ",", ", "))
	if planes := lists[rolePlane]; planes != "" {
		manifest += "controlPlane:\n" + planes
	}
	if workers := lists[roleWorker]; workers != "" {
		manifest += "workers:\n" + workers
	}
	return manifest, nil
}
