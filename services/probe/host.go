package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// inspection returns that of a target, which the round shares if it is a control plane.
func (r *round) inspection(ctx context.Context, t events.Target) (*inspection, error) {
	if pl := r.planes[t.ID]; pl != nil {
		return pl.inspect()
	}
	return r.inspect(ctx, t)
}

// host looks at one node: its files, its programs, and what the API holds on it. The inspection is nil with a fault.
func (r *round) host(ctx context.Context, t events.Target) (events.HostObserved, *inspection) {
	in, err := r.inspection(ctx, t)
	if err != nil {
		return events.HostObserved{Fault: inspectFault(err)}, nil
	}
	h := in.facts(t)
	h.Lineage, h.Backup = r.lineage(in, t), in.backup()
	h.Cluster, h.Remains = in.clusterName(), in.remains()
	h.Sections, h.RuntimeEdited = in.get("sections"), len(h.Traces) > 0 && in.get("runtime-edited") != ""
	h.Altered = in.values["altered"]
	live := sync.OnceValues(func() (liveSettings, error) { return r.readLiveSettings(ctx, in, t) })
	// These must succeed, or something unknown would be reported as missing.
	encryption, err := in.encryption(ctx)
	if err == nil {
		err = r.adoptHost(live, t, &h)
	}
	if err == nil {
		err = r.secrets.host(ctx, in, t.Host.Group, &h)
	}
	if err == nil && r.ask.Compare {
		err = r.compareHost(live, t, &h)
	}
	if err == nil {
		h.Virtual, err = r.virtual(ctx, in, t)
	}
	if err != nil {
		return events.HostObserved{Fault: inspectFault(err)}, nil
	}

	h.Keyrings = in.keyrings(encryption)

	var wg sync.WaitGroup
	wg.Go(func() {
		h.KeyTrust, h.Fault = r.hostKeys().checkKey(t, in.host)
		h.StaleKeys = r.hostKeys().stale(in)
	})
	wg.Go(func() { h.Endpoint, h.EndpointAnswers = r.endpoint(ctx, in, t) })
	wg.Go(func() {
		node, err := r.node(ctx, in, h.Name, t)
		if node != nil && err == nil && r.restoring() {
			err = r.refreshAfterRestore(ctx, in, h.Name, node)
		}
		if node != nil && err == nil && in.asksForCertificate() {
			err = r.countCertificateRequests(node, desired.Host{Name: h.Name, Address: t.Host.Address}, h.System.Addresses)
		}
		if node != nil && !node.Ready.OK {
			node.Ready = check(in.explainExpiry(errors.New(node.Ready.Saw), pki.Kubelet))
		}
		if err == nil && !h.Occupied() && h.IP != "" {
			h.ShutPorts, err = r.shutPorts(ctx, in, events.Peer{Name: h.Name, IP: h.IP}, t.Role)
		}
		// Only the end of a run reads it, and a node is probed again after its turn.
		if node != nil && err == nil && node.Ready.OK && h.Enrolled && (!r.ask.UnderWay || h.Operation.Kind == "" && node.Cordoned == "") {
			h.DNS = r.askDNS(ctx, in, h.Name)
		}
		h.Node, h.Lookup = node, check(err)
	})
	if r.ask.Compare && !r.ask.UnderWay && in.has(apiManifest) {
		wg.Go(func() { h.Refusals = r.refusals(ctx, in, h.Settings) })
	}
	if len(h.Traces) > 0 {
		wg.Go(func() { h.Kubelet = check(in.explainExpiry(kubelet(ctx, in), pki.Kubelet)) })
		wg.Go(func() { h.Certificates = in.expiries(ctx, h.IP) })
	}
	if in.has(apiManifest) || in.has(etcdManifest) {
		wg.Go(func() {
			h.Plane = planeFacts(ctx, in, r.planes[t.ID])
			h.Plane.Encryption, h.Plane.PawlKeyFile = kube.EncryptionOf(encryption), kube.PawlKeyFile(in.files[apiManifest])
		})
	}
	wg.Wait()
	if h.Fault == nil && r.needsSurvey(in, &h) {
		if err := in.survey(ctx, r.ask.Endpoint, &h.System); err != nil {
			h.Fault = inspectFault(err)
		}
	}
	if h.Fault != nil {
		return events.HostObserved{Fault: h.Fault}, nil // facts from a host with the wrong key are discarded
	}
	in.explainCrashes(ctx, &h)
	return h, in
}

func (r *round) countCertificateRequests(node *events.NodeFacts, host desired.Host, shown []string) error {
	pending, err := r.requests()
	found := kube.FilterRequests(pending, host, shown)
	node.Requests, node.Misfit, node.Unproven = len(found.Valid), remote.Line(found.Problem), found.Unproven
	return err
}

// domain is the cluster's, as the kubelet has it.
func (in *inspection) domain() string {
	return strings.ToLower(strings.Trim(in.get("kubelet.clusterDomain"), `"'.`))
}

// ranges spells a flag's address ranges as a parsed manifest does.
func ranges(flag string) string {
	list := strings.Split(flag, ",")
	for i, text := range list {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			list[i] = prefix.Masked().String()
		}
	}
	return strings.Join(list, ",")
}

// minKubeletUptime is how long a kubelet must have run before it can verify a change.
const minKubeletUptime = 4 * time.Second

var errYoungKubelet = fmt.Errorf("it has not yet stayed up for %d seconds", minKubeletUptime/time.Second)

func kubelet(ctx context.Context, in *inspection) error {
	if err := healthz(ctx, in.host, "http://127.0.0.1:10248/healthz"); err != nil {
		return err
	}
	if in.untilSteady() > 0 {
		return errYoungKubelet
	}
	return nil
}

// untilSteady is for how much longer the kubelet had to stay up.
func (in *inspection) untilSteady() time.Duration {
	if in.operation().Progress != events.Changed {
		return 0
	}
	return max(minKubeletUptime-time.Duration(in.number("kubelet-age-ms"))*time.Millisecond, 0)
}

func inspectFault(err error) *events.Fault {
	fault := remote.Fault(err)
	if fault.Output != "" {
		fault.Message, fault.Output = remote.Line(fault.Output), ""
	}
	if fault.Fix == "" {
		fault.Fix = "check that the host is up, and that root can run bash on it"
	}
	return fault
}

// planeFacts checks a control plane's programs. pl is nil for a control plane that the
// manifest lists as a worker.
func planeFacts(ctx context.Context, in *inspection, pl *plane) *events.PlaneFacts {
	facts := &events.PlaneFacts{
		Endpoint: kube.Endpoint(in.files[kube.AdminConf]),
		Pods:     ranges(in.get("manager.cluster-cidr")),
		Services: ranges(in.get("api.service-cluster-ip-range")),
		Domain:   in.domain(),
		Version:  kube.ParseVersion(in.get("version.kube-apiserver")),
	}
	if pl == nil {
		return facts
	}
	var wg sync.WaitGroup
	wg.Go(func() { facts.API, facts.Version = check(pl.api().err), cmp.Or(pl.api().version, facts.Version) })
	wg.Go(func() {
		facts.Etcd, facts.EtcdVersion, facts.Database = check(pl.etcd().err), pl.etcd().version, pl.etcd().database
		if facts.EtcdVersion.IsZero() { // a plan must know it even while the member is down
			_, tag, _ := strings.Cut(path.Base(kube.ReadPod(in.files[etcdManifest]).Image), ":")
			facts.EtcdVersion = kube.ParseVersion(tag)
		}
	})
	wg.Go(func() {
		facts.ControllerManager = check(in.explainExpiry(healthz(ctx, in.host, "https://127.0.0.1:10257/healthz"), pki.ControllerManager))
	})
	wg.Go(func() {
		facts.Scheduler = check(in.explainExpiry(healthz(ctx, in.host, "https://127.0.0.1:10259/healthz"), pki.Scheduler))
	})
	wg.Wait()
	facts.Oldest = facts.Version
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		if v := kube.ParseVersion(in.get("version." + component)); !v.IsZero() && (facts.Oldest.IsZero() || v.Compare(facts.Oldest) < 0) {
			facts.Oldest = v
		}
	}
	return facts
}

// node returns nil, and no error, only if the API says that there is no such Node.
func (r *round) node(ctx context.Context, in *inspection, name string, t events.Target) (*events.NodeFacts, error) {
	api := r.api()
	if api.err != nil {
		return nil, api.err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	node, err := api.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // absence is an answer
	}
	if err != nil {
		return nil, err
	}
	facts := &events.NodeFacts{
		UID:         string(node.UID),
		IP:          kube.InternalIP(node),
		Version:     kube.ParseVersion(node.Status.NodeInfo.KubeletVersion),
		Cordoned:    kube.CordonedFor(node),
		Schedulable: !node.Spec.Unschedulable,
		Ready:       events.Check{OK: true},
		Runtime:     remote.Value(node.Status.NodeInfo.ContainerRuntimeVersion),

		ProviderID:    node.Spec.ProviderID,
		Placed:        kube.HasTopology(node),
		Uninitialized: kube.Uninitialized(node),
		Retainted:     kube.Retainted(node),
	}
	if in.has(kubeletConf) {
		facts.Drift = kube.Reregister(node, t.Role, in.files)
	}
	facts.Drift = append(facts.Drift, kube.Relabel(node, t.Host)...) // from here on it has the manifest's labels
	facts.Group, facts.Maintenance = node.Labels[r.ask.GroupBy], kube.MaintenanceOf(node)
	if ready := kube.ReadyCondition(node); ready.Status != corev1.ConditionTrue {
		facts.Ready, facts.LacksNetwork = events.Check{Saw: remote.Line(ready.Message)}, lacksOnlyNetwork(ready)
	}
	if posted, boot := node.Status.NodeInfo.BootID, in.get("boot-id"); posted != "" && boot != "" && posted != boot {
		facts.Ready, facts.LacksNetwork = events.Check{Saw: "its status is from before the host last booted"}, false
	}
	if facts.Flannel, err = r.flannelOn(ctx, name); err == nil {
		facts.StaticPods, err = r.staticPods(ctx, in, name)
	}
	return facts, err
}

// lacksOnlyNetwork relies on the kubelet putting several causes in brackets.
func lacksOnlyNetwork(ready corev1.NodeCondition) bool {
	return ready.Status == corev1.ConditionFalse && strings.HasPrefix(ready.Message, "container runtime network not ready")
}
