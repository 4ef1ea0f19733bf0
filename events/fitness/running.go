package fitness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Unchangeable lists where the manifest asks for what a running node cannot become.
func Unchangeable(seen *events.HostObserved, m *desired.Cluster, host desired.Host, role events.Role) (found []events.Blocker) {
	fixed := func(field, live, wanted string) {
		if live != "" && wanted != "" && live != wanted {
			found = append(found, blocker(field, "this cannot be changed in place: put "+live+" back", "it is %s in the running cluster, and the manifest asks for %s", live, wanted))
		}
	}
	fixed("name", seen.Name, host.Name)
	fixed("privateAddress", seen.IP, host.PrivateAddress)
	if p := seen.Plane; p != nil {
		fixed("role", string(events.ControlPlane), string(role))
		fixed("network.pods", p.Pods, m.Network.Pods)
		fixed("network.services", p.Services, m.Network.Services)
		fixed("network.domain", p.Domain, m.Network.Domain)
		fixed("endpoint", p.Endpoint, m.Endpoint.Address())
	} else if !slices.Contains(seen.Traces, "/etc/kubernetes/admin.conf") {
		fixed("role", string(events.Worker), string(role))
	}
	return found
}

// KeyFile refuses a manifest that would point an API server away from the keys that pawl has encrypted its Secrets with.
func KeyFile(p *events.PlaneFacts, m *desired.Cluster) []events.Blocker {
	if flag, set := m.APIServer.ExtraArgs[desired.EncryptionFlag]; !set || p == nil || p.PawlKeyFile == "" || p.PawlKeyFile == flag {
		return nil
	}
	return []events.Blocker{blocker("encryption", "take "+desired.EncryptionFlag+" out of apiServer.extraArgs; pawl rotate encryption-key replaces the key",
		"Secrets are encrypted with the keys in %s, and could not be read with another file", p.PawlKeyFile)}
}

// Etcd lists what keeps a control plane's etcd from the version that the manifest brings or pins. A pin must
// not move it to another minor version, which only an upgrade does, behind its checks and its snapshot.
func Etcd(p *events.PlaneFacts, m *desired.Cluster, storedPin desired.Version) (found []events.Blocker) {
	if p == nil || p.EtcdVersion.IsZero() {
		return nil
	}
	next := m.Kubernetes.Release()
	moves := !p.Version.IsZero() && p.Version.Minor < m.Kubernetes.Minor
	first := desired.Version{Major: 1, Minor: p.Version.Minor + 1}.Release()
	switch {
	case !moves:
	case !storedPin.IsZero() && storedPin.Minor < next.Etcd.Minor && m.Etcd.ImageTag == "":
		found = append(found, blocker(events.CheckEtcdVersion, "remove etcd.local.imageTag: kubectl -n kube-system edit configmap kubeadm-config",
			"Kubernetes %s brings etcd 3.%d, and kubeadm's stored configuration pins %s", m.Kubernetes, next.Etcd.Minor, storedPin))
	case p.EtcdVersion.Minor < first.EtcdFrom.Minor:
		found = append(found, blocker(events.CheckEtcdVersion, fmt.Sprintf("first upgrade each member to %s by hand", first.EtcdFrom),
			"Kubernetes 1.%d brings etcd 3.%d, and it was held back at %s", first.Version.Minor, first.Etcd.Minor, p.EtcdVersion))
	}
	release, _, _ := strings.Cut(m.Etcd.ImageTag, "-")
	switch pin, err := desired.ParseVersion(release); {
	case err != nil: // there is no pin, or it names no version
	case moves && pin.Minor < next.Etcd.Minor:
		found = append(found, blocker("etcd.imageTag", "remove the pin together with the change of version", "Kubernetes %s brings etcd 3.%d, and the manifest pins %s", m.Kubernetes, next.Etcd.Minor, pin))
	case pin.Minor != p.EtcdVersion.Minor:
		found = append(found, blocker("etcd.imageTag", fmt.Sprintf("pin a release of 3.%d, or none", p.EtcdVersion.Minor), "it runs etcd %s, and the manifest pins %s", p.EtcdVersion, pin))
	}
	return found
}

func blocker(check, fix, format string, args ...any) events.Blocker {
	return events.Blocker{Check: check, Saw: fmt.Sprintf(format, args...), Fix: fix}
}
