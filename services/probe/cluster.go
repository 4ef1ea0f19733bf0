package probe

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
)

// cluster looks at what belongs to no node.
func (r *round) cluster(ctx context.Context) events.ClusterObserved {
	var (
		facts events.ClusterObserved
		looks sync.WaitGroup
	)
	looks.Go(func() { facts.API = check(r.objects(ctx, &facts)) })
	view, err := firstGood(r, func(pl *plane) (etcdView, error) { return pl.etcd(), pl.etcd().err })
	facts.Etcd, facts.EtcdID, facts.Members, facts.Alarms = check(err), view.id, view.members, view.alarms
	looks.Wait()
	return facts
}

func (r *round) objects(ctx context.Context, facts *events.ClusterObserved) error {
	api := r.entry()
	if api.err != nil {
		return api.err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	tokens, err := api.client.Tokens(ctx, "")
	if err != nil {
		return err
	}
	facts.Tokens = len(tokens)
	if facts.Flannel, err = r.flannel(); err != nil || !r.ask.Census {
		return err
	}
	nodes := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return api.client.CoreV1().Nodes().List(ctx, opts)
	})
	return nodes.EachListItem(ctx, metav1.ListOptions{}, func(node runtime.Object) error {
		facts.Nodes = append(facts.Nodes, node.(metav1.Object).GetName())
		return nil
	})
}

// findFlannel looks for the DaemonSet, which is the last object to be applied.
func (r *round) findFlannel(ctx context.Context) (bool, error) {
	err := within(ctx, func(ctx context.Context) error {
		_, err := r.entry().client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, kube.Flannel, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// An etcdView is etcd as one member tells it.
type etcdView struct {
	id      string
	members []events.Member
	alarms  []string
	err     error
}

func (r *round) viewEtcd(ctx context.Context, pl *plane) (v etcdView) {
	in, err := r.holder(pl)
	if err != nil {
		return etcdView{err: err}
	}
	v.err = within(ctx, func(ctx context.Context) error {
		client, err := etcd.Open(ctx, in.host, in.files)
		if err != nil {
			return err
		}
		defer client.Close()
		if v.members, v.id, err = client.Members(ctx); err != nil {
			return err
		}
		v.alarms, err = client.Alarms(ctx)
		return err
	})
	return v
}

// credentials returns admin.conf from a control plane of the cluster. It needs
// no API server, so it works when the kubeconfig is needed most.
func (p *prober) credentials(ctx context.Context, _ string, ask events.ProbeRequested) (string, error) {
	r := p.begin(ctx, ask)
	defer r.end()
	return firstGood(r, func(pl *plane) (string, error) {
		in, err := r.holder(pl)
		if err != nil {
			return "", err
		}
		if in.mark().Stage != "" {
			return "", errors.New("no control plane has finished its init or join: run pawl apply")
		}
		return string(in.files[kube.AdminConf]), nil
	})
}
