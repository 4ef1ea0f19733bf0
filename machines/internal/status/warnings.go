package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// maxShown caps the nodes that one warning names.
const maxShown = 10

// warning says something of some nodes, if there are any.
func warning(names []string, text string) []string {
	if len(names) > maxShown {
		names = append(names[:maxShown], fmt.Sprintf("and %d more", len(names)-maxShown))
	}
	return note(len(names) > 0, facts.Commas(names)+": "+text)
}

func note(holds bool, text string) []string {
	if !holds {
		return nil
	}
	return []string{text}
}

// warnings lists what an operator should know, and that blocks nothing.
func warnings(s *facts.State) []string {
	listed, external := s.Listed(), s.CNI() == desired.External
	node := func(n *facts.Node) *events.NodeFacts { return cmp.Or(n.Last().Node, &events.NodeFacts{}) }
	of := func(nodes []*facts.Node, text string, test func(*facts.Node) bool) []string {
		return warning(names(nodes, test), text)
	}
	// with names each listed node once for each of its details.
	with := func(text string, details func(*facts.Node) []string) []string {
		var found []string
		for _, n := range listed {
			for _, detail := range facts.Filter(details(n), func(detail string) bool { return detail != "" }) {
				found = append(found, n.Name()+" ("+detail+")")
			}
		}
		return warning(found, text)
	}
	misfit := func(n *facts.Node) []string {
		if s.CloudVouches(n) {
			return nil
		}
		return []string{node(n).Misfit}
	}
	firstNetwork := func(n *facts.Node) string { return cmp.Or(n.Last().System.Networks...) }
	return slices.Concat(
		warning(unlisted(s), "in the cluster but not in the manifest, and left alone unless named with --prune"),
		of(s.Nodes, "lost, and left out: apply joins a host that comes back, or else drop it from the manifest and --prune it", func(n *facts.Node) bool { return n.Lost }),
		of(listed, "outdated", func(n *facts.Node) bool { return !n.IsPlane() && outdated(s, n) }),
		of(listed, "a request for a serving certificate is pending, which apply approves", s.MayHaveCertificate),
		with("a request for a serving certificate is pending, and pawl will not approve it", misfit),
		of(listed, "not Ready until you install a network plugin", func(n *facts.Node) bool { return external && node(n).LacksNetwork }),
		of(listed, "a host firewall is on, and pawl opens it neither for Kubernetes' ports nor for the pod and service ranges",
			func(n *facts.Node) bool { return n.Last().System.Firewall != "" && !n.Member() }),
		of(s.Nodes, "removed from the cluster, but the host was not cleaned: run kubeadm reset on it before it is used again",
			func(n *facts.Node) bool {
				return n.Consent != "" && n.State == events.Removed && !n.Lockable() && n.Pool == ""
			}),
		note(s.Manifest.Network.CNI == desired.External && s.Cluster.Last.Flannel, "network.cni is external, and the flannel that pawl installed is left in place"),
		note(s.DNSUnchecked() != "", s.DNSUnchecked()),
		lackedDefaults(s),
		with("/etc/cni/net.d already has a file, which will give pods their network: remove it unless it is your plugin's",
			func(n *facts.Node) []string {
				return note(!n.Member() && drift.NetworkConfig(s) == "", firstNetwork(n))
			}),
		with("that file in /etc/cni/net.d gives pods their network, and not flannel's: unless you mean that, remove it and delete the node's pods", func(n *facts.Node) []string {
			file := firstNetwork(n)
			return note(n.Member() && drift.HasFlannel(s) && file < events.FlannelConfig && !strings.Contains(file, "multus"), file)
		}),
		with("changed by hand, against the manifest; pawl plan shows how", edited),
		hostWarnings(s),
		with("pawl apply renews such certificates, and so does pawl certs renew", func(n *facts.Node) []string { return []string{n.Expiring(true, facts.RenewWithin)} }),
		with("pawl cannot renew such certificates; a kubelet that has not renewed its own needs --replace",
			func(n *facts.Node) []string { return []string{n.Expiring(false, facts.RenewWithin)} }),
		endOfCA(s),
		missingRuns(s),
		serviceCertificateWarnings(s),
		machineWarnings(s),
		of(listed, "in maintenance, and left alone until pawl maintenance end", s.Spares),
		of(listed, "its CA is not as the control planes have it, which apply repairs", s.Astray),
		cloudWarnings(s),
		fitness.UnkeptAddons(&s.Cluster.Last, s.Inherited, &s.Manifest, s.Run.Options.Prune))
}

func missingRuns(s *facts.State) (warnings []string) {
	for _, mark := range s.Run.Missing {
		warnings = append(warnings, fmt.Sprintf("run %s, started by %s, has worked on the cluster, and the history lacks it or its end: its log reached event %d, head %s",
			mark.Run, mark.Who, mark.Sequence, mark.Hash))
	}
	return warnings
}

// edited names what was changed by hand on a node, and has not been put back.
func edited(n *facts.Node) []string {
	found := slices.Clone(n.Last().Altered)
	for _, d := range n.Compared.Differences() {
		found = append(found, note(d.Edited, d.Of)...)
	}
	return found
}

// caNotice is how long before a CA's end a warning begins. Its rotation needs a healthy cluster, and every pod restarted.
const caNotice = 365 * 24 * time.Hour

func endOfCA(s *facts.State) []string {
	for _, n := range s.Planes() {
		for _, c := range n.Last().Certificates {
			if (c.Name == "ca" || strings.HasSuffix(c.Name, "-ca")) && c.Expires.Before(n.Seen.AsOf.Time.Add(caNotice)) {
				return []string{fmt.Sprintf("the certificate of %s ends on %s, and the cluster with it: replace it before then with pawl rotate ca", c.Name, c.Expires.UTC().Format(time.DateOnly))}
			}
		}
	}
	return nil
}

func endOfLife(s *facts.State) []string {
	version, newest := s.Manifest.Kubernetes, desired.NewestRelease().Version
	release := version.Release()
	return note(release.Version.Minor == version.Minor && s.Run.Started.Time.After(release.EndOfLife),
		fmt.Sprintf("Kubernetes 1.%d reached its end of life on %s, and gets no security fixes: the newest release that this pawl knows is %s",
			version.Minor, release.EndOfLife.Format(time.DateOnly), newest))
}

// unlisted names what the cluster has, the manifest lacks, and the run has no word on.
func unlisted(s *facts.State) []string {
	found, listed := append(names(s.Strays(), (*facts.Node).IsStray), s.Census...), s.ListedNames()
	for _, m := range s.Cluster.Last.Members {
		if m.Name != "" && !slices.ContainsFunc(s.Planes(), func(n *facts.Node) bool { return n.Known.IP == m.IP }) {
			found = append(found, m.Name)
		}
	}
	return sorted(slices.DeleteFunc(found, func(name string) bool {
		return listed[name] || s.Cluster.Last.MachineController.Owns(name) || slices.Contains(s.Run.Options.Prune, name) || slices.Contains(s.Run.Options.Replace, name) || s.NamedLost(name)
	}))
}

// lackedDefaults tells a running cluster which of the defaults for new clusters it lacks.
//
// Each has a field in the manifest with three values. Set, it is put in force. Declined, nothing is
// said of it. Left out, the step that founds a cluster builds it in, and from then on the cluster
// keeps what its hosts and API show: so no log has to remember which clusters are new.
func lackedDefaults(s *facts.State) []string {
	encryption, asked, live, flannel := s.Manifest.Encryption, s.Manifest.Network, s.Cluster.Last.PodNetwork, drift.HasFlannel(s)
	if live == nil {
		return nil // the API did not answer, or the log is from before these defaults
	}
	some := func(encrypting bool) bool {
		return slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool {
			return n.Last().Plane != nil && (n.Last().Encryption() == events.Encrypting) == encrypting
		})
	}
	return slices.Concat(
		note(encryption == nil && some(false), "Secrets are stored in etcd unencrypted: set encryption: true to encrypt them, or false to leave them so "+
			"(in a KubeOne manifest, features.encryptionProviders.enable)"),
		note(encryption != nil && encryption.Disabled && some(true), "encryption is false, and Secrets stay encrypted: pawl never decrypts them"),
		note(flannel && asked.Policy == nil && !live.Policy && !live.OtherPolicy,
			"nothing enforces NetworkPolicy: set network.policy: true to enforce it, or false to leave it so (with a KubeOne manifest, --network-policy)"),
		note(flannel && asked.Policy != nil && !*asked.Policy && live.Policy,
			"network.policy is false, and the controller that pawl installed is left in place: kubectl -n kube-system delete daemonset pawl-network-policy removes it"),
		note(flannel && asked.Backend == "" && live.Backend == desired.VXLAN && slices.ContainsFunc(s.Listed(), drift.FacesPublic),
			"hosts with public addresses take pod traffic by VXLAN, which is neither encrypted nor authenticated: set network.backend: vxlan to accept that. wireguard is both; "+drift.SwitchBackend))
}

// hostWarnings says which secrets were not compared with what the hosts have, and which hosts take no step.
func hostWarnings(s *facts.State) (warnings []string) {
	for _, n := range s.Listed() {
		for _, secret := range n.Last().Secrets {
			text := secret.Fault.Message + ", so pawl cannot tell whether it is in force: " + secret.Fault.Fix
			warnings = append(warnings, note(!slices.Contains(warnings, text), text)...)
		}
	}
	stuck := facts.Filter(s.Listed(), (*facts.Node).Unlockable)
	for _, n := range stuck[:min(len(stuck), maxShown)] {
		warnings = append(warnings, n.Name()+": "+n.CannotLock()[0].Saw)
	}
	return warnings
}
