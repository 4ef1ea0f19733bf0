package probe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// machineOwner labels the Nodes that KubeOne's machine-controller makes and replaces.
const machineOwner = "machine-controller/owned-by"

// describe writes the manifest of the cluster that a control plane holds.
func (p *prober) describe(ctx context.Context, cluster string, t events.Target) (stream.Description, error) {
	t.Role = events.ControlPlane
	r := p.newRound(ctx, cluster, events.ProbeRequested{Planes: []events.Target{t}})
	defer r.close()
	pl := r.planes[t.ID]
	in, err := pl.inspect()
	if err != nil {
		fault := inspectFault(err)
		return stream.Description{}, fmt.Errorf("%s: %s", fault.Message, fault.Fix)
	}
	api := pl.api()
	if errors.Is(api.err, errNoCluster) {
		return stream.Description{}, fmt.Errorf("%s has no %s: name a control plane of a kubeadm cluster", t.Name(), kube.AdminConf)
	}
	if api.err != nil {
		return stream.Description{}, api.err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()

	var d description
	d.Manifest = desired.Cluster{APIVersion: "pawl/v1", Kind: "Cluster", Name: cluster, Kubernetes: api.version, SSH: t.Host.SSH}
	d.Manifest.SSH.HostKey = ""
	var nodes []corev1.Node
	if err := eachNode(ctx, api.client, func(node *corev1.Node) { nodes = append(nodes, *node) }); err != nil {
		return stream.Description{}, err
	}
	d.hosts(nodes, in.facts(t).Name, t.Host)
	if err := d.settings(ctx, api.client, in); err != nil {
		return stream.Description{}, err
	}
	err = d.network(r, planeFacts(ctx, in, nil))
	return d.Description, err
}

type description struct{ stream.Description }

func (d *description) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *description) noteNodes(names []string, what string) {
	const most = 10
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 {
		d.note("%s: %s", what, strings.Join(names, ", "))
	}
}

// hosts adds the Nodes to the manifest. Each gets the same kind of address, external or
// internal, as the one at which the first was reached.
func (d *description) hosts(nodes []corev1.Node, first string, reached desired.Host) {
	m := &d.Manifest
	slices.SortFunc(nodes, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	inside := slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Name == first && kube.InternalIP(&n) == reached.Address })
	var machines, foreign, guessed, behind []string
	for _, node := range nodes {
		_, owned := node.Labels[machineOwner]
		ip := kube.InternalIP(&node)
		switch {
		case owned:
			machines = append(machines, node.Name)
			continue
		case ip == "" || cmp.Or(node.Status.NodeInfo.OperatingSystem, "linux") != "linux":
			foreign = append(foreign, node.Name)
			continue
		}
		h := desired.Host{Name: node.Name, Address: ip}
		external := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeExternalIP })
		switch {
		case node.Name == first:
			h.Address, h.SSH.HostKey = reached.Address, reached.SSH.HostKey
		case inside:
		case external >= 0:
			h.Address = node.Status.Addresses[external].Address
		default:
			guessed = append(guessed, node.Name)
		}
		if h.Address != ip {
			h.PrivateAddress = ip
		}
		if kube.ParseVersion(node.Status.NodeInfo.KubeletVersion) != m.Kubernetes {
			behind = append(behind, node.Name)
		}
		kube.CopyManagedMetadata(&node, &h)
		taint := desired.ControlPlaneTaint()
		if _, plane := node.Labels[taint.Key]; !plane && node.Name != first {
			m.Workers = append(m.Workers, h)
			continue
		}
		if h.Taints == nil && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key }) {
			h.Taints = []desired.Taint{}
		}
		m.ControlPlane = append(m.ControlPlane, h)
	}
	d.noteNodes(machines, "left out, since machine-controller makes and upgrades them")
	d.noteNodes(foreign, "left out, since they are not Linux hosts with an address")
	d.noteNodes(guessed, "listed at their internal addresses; check that SSH reaches those")
	d.noteNodes(behind, "their kubelets are not at "+m.Kubernetes.String()+", so apply will upgrade them")
}

func (d *description) settings(ctx context.Context, api *kube.Client, in *inspection) error {
	stored, err := api.Configuration(ctx)
	if err != nil {
		return err
	}
	record, err := api.Record(ctx)
	if err != nil {
		return err
	}
	if stored.Etcd.External != nil {
		return errors.New("the cluster's etcd is external, and pawl runs only clusters whose control planes hold it")
	}
	if name := strings.ToLower(stored.ClusterName); desired.ValidName(name) {
		d.Manifest.Name = name
	}
	if shown := in.clusterName(); cmp.Or(shown.Marked, shown.Presumed()) != "" {
		d.Manifest.Name, d.Named = cmp.Or(shown.Marked, shown.Presumed()), true
	}
	if stored.ControlPlaneEndpoint == "" {
		d.note("kubeadm was given no controlPlaneEndpoint, so it will refuse a second control plane")
	}
	if kube.ReadPod(in.files[apiManifest]).Args.Has(kube.EncryptionFlag) {
		d.note("the API server has an encryption configuration; it is kept, and copied to new control planes")
	}
	if in.last("kubelet.cloud-provider") == "external" {
		d.note("the kubelets wait for a cloud controller; add a cloud section before you add a host")
	}
	d.note("the cluster's other settings are kept as they are; new hosts get a proxy, CAs and registry mirrors only if the manifest has them")
	return d.sections(ctx, in, record)
}

// sections takes over the settings that an earlier manifest gave the cluster.
func (d *description) sections(ctx context.Context, in *inspection, record kube.Record) error {
	files, err := remote.Read(ctx, in.host, kube.SectionsFile)
	if err != nil {
		return err
	}
	if _, text, kept := bytes.Cut(files[kube.SectionsFile], []byte("\n")); kept {
		var sections desired.Cluster
		if err := json.Unmarshal(text, &sections); err != nil {
			return fmt.Errorf("reading %s: %w", kube.SectionsFile, err)
		}
		d.Manifest = d.Manifest.WithSections(sections)
		return nil
	}
	given := in.settings()
	maps.Copy(given, record.Digests)
	delete(given, events.PartEncryption)
	delete(given, events.PartCloudController)
	d.Missing = slices.Sorted(maps.Keys(given))
	return nil
}

func (d *description) network(r *round, facts *events.PlaneFacts) error {
	m := &d.Manifest
	host, port, err := net.SplitHostPort(facts.Endpoint)
	if err != nil {
		return fmt.Errorf("the server in %s: %w", kube.AdminConf, err)
	}
	m.Endpoint.Host = host
	m.Endpoint.Port, err = strconv.Atoi(port)
	if err != nil {
		return fmt.Errorf("the server in %s: %w", kube.AdminConf, err)
	}
	if facts.Domain != m.Network.DNSDomain() {
		m.Network.Domain = facts.Domain
	}
	m.Network.Pods, m.Network.Services, m.Network.CNI = facts.Pods, facts.Services, desired.External
	if facts.Pods == "" {
		d.note("kubeadm was given no pod range, so network.pods has no effect")
	}
	ours, err := r.flannel()
	if ours {
		m.Network.CNI = desired.Flannel
	}
	return err
}
