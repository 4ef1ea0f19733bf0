package probe

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
)

// cluster looks at what belongs to no node.
func (p *prober) cluster(ctx context.Context, name string, r *round) events.ClusterObserved {
	var addons stream.AddonsCompared
	var comparing sync.WaitGroup
	comparing.Go(func() {
		if r.api().err == nil {
			addons = p.compareAddons(ctx, name, r)
		}
	})
	facts := r.cluster(ctx)
	if comparing.Wait(); facts.API.OK {
		facts.Differences = events.FitDifferences(append(facts.Differences, addons.Differences...))
		facts.Hazards, facts.Releases = fitHazards(append(facts.Hazards, addons.Hazards...)), append(facts.Releases, addons.Releases...)
	}
	return facts
}

func (r *round) cluster(ctx context.Context) events.ClusterObserved {
	var (
		facts events.ClusterObserved
		wg    sync.WaitGroup
	)
	wg.Go(func() {
		err := r.objects(ctx, &facts)
		if err != nil {
			facts = events.ClusterObserved{} // a part of the answer could be taken for the whole
		}
		facts.API = check(err)
	})
	view, err := firstSuccess(r, r.ways, func(pl *plane) (etcdView, error) { return pl.etcd(), pl.etcd().err })
	wg.Wait()
	facts.Etcd, facts.EtcdID, facts.Members, facts.Alarms = check(err), view.id, view.members, view.alarms
	return facts
}

func (r *round) objects(ctx context.Context, facts *events.ClusterObserved) error {
	api := r.api()
	if api.err != nil {
		return api.err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var inventory kube.Inventory
	// Each of these fills in facts of its own.
	err := together(
		func() error {
			tokens, err := api.client.Tokens(ctx, "")
			facts.Tokens = len(tokens)
			return err
		},
		func() (err error) { facts.Flannel, err = r.flannel(); return err },
		func() error { return r.storedSettings(ctx, api.client, facts) },
		func() (err error) { inventory, err = api.client.Inventory(ctx); return err },
		func() error { return podNetwork(ctx, api.client, facts) },
		func() error {
			dns, err := r.dns()
			facts.DNS = &dns.DNSFacts
			return err
		},
		func() (err error) {
			if r.ask.Census {
				facts.Inherited, err = kubeOneAddons(ctx, api.client)
			}
			return err
		},
		func() error { facts.Checks = operatorChecks(ctx, api.client, r.ask.Checks); return nil },
		func() error { return r.nodes(ctx, api.client, facts) },
		func() error { return r.findLeftovers(ctx, api.client, facts) },
	)
	if err != nil {
		return err
	}
	facts.Addons = inventory.Facts()
	return together(
		func() error { return r.findAtRisk(ctx, api.client, inventory, facts) },
		func() error { return r.findKubeOnesWork(ctx, api, facts) },
		func() error { return r.findHolders(ctx, api.client, facts) },
		func() (err error) {
			facts.Hazards, err = r.hazards(ctx, api, facts.Oldest.Version, facts.Settings)
			return err
		},
		func() (err error) {
			if !r.ask.Compare || r.unexpanded == nil {
				return nil
			}
			if facts.Differences, err = r.compareStored(ctx, api.client, facts.Settings); err != nil || !r.ask.Census {
				return err
			}
			applied, err := r.compareApplied(ctx, facts.Version)
			facts.Differences = append(applied, facts.Differences...)
			return err
		},
	)
}

// together makes some calls at once. Its error is the first in their order, so that a fault reads the same each time.
func together(calls ...func() error) error {
	var wg sync.WaitGroup
	errs := make([]error, len(calls))
	for i, call := range calls {
		wg.Go(func() { errs[i] = call() })
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func (r *round) storedSettings(ctx context.Context, api *kube.Client, facts *events.ClusterObserved) error {
	stored, err := api.Configuration(ctx)
	if err != nil {
		return err
	}
	record, err := api.Record(ctx)
	if err != nil {
		return err
	}
	if installed, err := hasAll(ctx, api, record.CloudController); err != nil {
		return err
	} else if !installed {
		delete(record.Digests, events.PartCloudController)
	}
	r.secrets.unstamp(record.Digests, "") // each host reports a secret that cannot be read
	if stored.KubernetesVersion != "" {   // else an init has yet to install it
		if err := r.adoptKubeProxy(ctx, api, record.Digests); err != nil {
			return err
		}
	}
	facts.Version, facts.Settings, facts.Rotations = kube.ParseVersion(stored.KubernetesVersion), record.Digests, record.Rotations
	if !slices.Contains(record.Keys[events.PartEtcd], "imageTag") {
		facts.EtcdPin = kube.ParseVersion(stored.Etcd.Local.Tag)
	}
	return nil
}

// hasAll reports whether the list of workloads is not empty and all of them exist.
func hasAll(ctx context.Context, api *kube.Client, workloads []kube.Workload) (bool, error) {
	for _, workload := range workloads {
		if has, err := api.Has(ctx, workload); !has {
			return false, err
		}
	}
	return len(workloads) > 0, nil
}

func eachNode(ctx context.Context, api *kube.Client, visit func(*corev1.Node)) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return api.CoreV1().Nodes().List(ctx, opts)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(*corev1.Node))
		return nil
	})
}

// nodes sums up every Node, whether or not the manifest lists it.
func (r *round) nodes(ctx context.Context, api *kube.Client, facts *events.ClusterObserved) error {
	err := eachNode(ctx, api, func(node *corev1.Node) {
		seen := events.Sighting{Name: node.Name, IP: kube.InternalIP(node), Role: events.Worker, Version: kube.ParseVersion(node.Status.NodeInfo.KubeletVersion)}
		if _, plane := node.Labels[desired.ControlPlaneTaint().Key]; plane {
			seen.Role = events.ControlPlane
		}
		if !seen.Version.IsZero() && (facts.Oldest.Name == "" || seen.Version.Compare(facts.Oldest.Version) < 0) {
			facts.Oldest = seen
		}
		if seen.Role == events.ControlPlane && !seen.Version.IsZero() && (facts.OldestPlane.IsZero() || seen.Version.Compare(facts.OldestPlane) < 0) {
			facts.OldestPlane = seen.Version
		}
		if slices.Contains(r.ask.Find, seen.Name) || slices.Contains(r.ask.Find, seen.IP) {
			seen.UID = string(node.UID)
			facts.Found = append(facts.Found, seen)
		}
		if facts.NodeCount++; r.ask.Census {
			facts.Nodes = append(facts.Nodes, node.Name)
		}
		if kube.ReadyCondition(node).Status != corev1.ConditionTrue && len(facts.NotReady) < maxOutOfService {
			facts.NotReady = append(facts.NotReady, node.Name)
		}
		if mark := kube.MaintenanceOf(node); mark != nil && len(facts.Maintenance) < events.MaxInMaintenance {
			facts.Maintenance = append(facts.Maintenance, *mark)
		}
		if node.Spec.Unschedulable && kube.CordonedFor(node) != "" && len(facts.Cordoned) < maxOutOfService {
			facts.Cordoned = append(facts.Cordoned, node.Name)
		}
	})
	slices.Sort(facts.NotReady)
	slices.Sort(facts.Cordoned)
	return err
}

// maxOutOfService keeps those lists within an event, beside a census.
const maxOutOfService = 2000

// findFlannel looks for the DaemonSet, which is the last object to be applied.
func (r *round) findFlannel(ctx context.Context) (bool, error) {
	err := withCheckTimeout(ctx, func(ctx context.Context) error {
		_, err := r.api().client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, kube.Flannel, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// An etcdView is etcd as one member tells it.
type etcdView struct {
	id       string
	version  desired.Version
	database events.Database
	members  []events.Member
	alarms   []string
	err      error
}

func (r *round) viewEtcd(ctx context.Context, pl *plane) (v etcdView) {
	in, err := r.inspectMember(pl)
	if err != nil {
		return etcdView{err: err}
	}
	v.err = withCheckTimeout(ctx, func(ctx context.Context) error {
		client, err := etcd.Open(ctx, in.host, in.facts(pl.target).IP, in.files)
		if err != nil {
			return err
		}
		defer client.Close()
		status, err := client.Status(ctx, in.files[etcdManifest])
		if err != nil {
			return err
		}
		v.version, v.database = kube.ParseVersion(status.Version), status.Database
		v.members, v.id, err = client.Members(ctx)
		if err != nil {
			return err
		}
		v.alarms, err = client.Alarms(ctx)
		return err
	})
	v.err = in.explainExpiry(v.err, etcdNeeds...)
	return v
}
