package probe

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// archiveTimeout bounds the reading of a whole archive.
const archiveTimeout = 45 * time.Minute

// checkArchive checks an archive, or waits for a check that is already in progress.
// The check outlives the round that began it, since a large archive may take longer
// than a round is given.
func (p *prober) checkArchive(ctx context.Context, cluster string, origin events.Origin) *events.ArchiveFacts {
	read := p.archiveReads.DoChan(strings.Join([]string{cluster, origin.Archive, origin.Identity}, "\x00"), func() (any, error) {
		ctx, cancel := context.WithTimeout(p.serviceCtx, archiveTimeout)
		defer cancel()
		a, err := p.archives(cluster).Open(ctx, origin)
		if err != nil {
			return events.ArchiveFacts{Fault: remote.Fault(err)}, nil
		}
		a.Close()
		a.Facts.Pods, a.Facts.Services = ranges(a.Facts.Pods), ranges(a.Facts.Services)
		return a.Facts, nil
	})
	select {
	case result := <-read:
		return new(result.Val.(events.ArchiveFacts))
	case <-ctx.Done():
		return nil
	}
}

// lineage returns the lineage of a control plane's data. A control plane that was joined by
// hand has none recorded, and counts as current if it is a member of the restored etcd.
func (r *round) lineage(in *inspection, t events.Target) events.Lineage {
	noted := in.lineage()
	if noted.Epoch >= r.ask.Epoch || !in.has(etcdManifest) {
		return noted
	}
	ip := in.facts(t).IP
	if slices.ContainsFunc(r.restored().members, func(m events.Member) bool { return m.IP == ip && m.Name != "" }) {
		return events.Lineage{Epoch: r.ask.Epoch}
	}
	return noted
}

// restoredEtcd asks only those control planes whose own note has the latest lineage.
func (r *round) restoredEtcd() etcdView {
	view, _ := firstSuccess(r, r.inTurn, func(pl *plane) (etcdView, error) { // with no answer it has no members
		if in, err := pl.inspect(); err != nil || in.lineage().Epoch < r.ask.Epoch {
			return etcdView{}, errNoCluster
		}
		return pl.etcd(), pl.etcd().err
	})
	return view
}

// slowPlaneWait is how much longer to wait for the other control planes once one has opened the API.
const slowPlaneWait = 3 * time.Second

// restoreUnfinished reports whether the API may still show nodes as the archive had them. Only
// the control plane that began the restore records this, and the round may read the API
// through another.
func (r *round) restoreUnfinished() bool {
	if r.ask.Epoch == 0 {
		return false
	}
	unfinished := make(chan bool, 1)
	r.running.Go(func() {
		_, err := firstSuccess(r, r.inTurn, func(pl *plane) (struct{}, error) {
			in, err := r.inspectMember(pl)
			if err == nil && in.lineage().Unfinished == "" {
				err = errNoCluster
			}
			return struct{}{}, err
		})
		unfinished <- err == nil
	})
	select {
	case answer := <-unfinished:
		return answer
	case <-time.After(slowPlaneWait):
		return false
	}
}

const kubeletVersionScript = `program=/proc/$(systemctl show -p MainPID --value kubelet)/exe
[[ -x $program ]] || program=kubelet
"$program" --version || true`

// refreshAfterRestore replaces what a Node says of itself with what holds now. A restore
// deletes every Lease, so one that exists is from a kubelet that has been back since.
func (r *round) refreshAfterRestore(ctx context.Context, in *inspection, name string, node *events.NodeFacts) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	_, err := r.api().client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		node.Ready, node.LacksNetwork = events.Check{Saw: "its kubelet has not been heard from since the restore"}, false
	} else if err != nil {
		return err
	}
	out, err := in.host.Run(ctx, ssh.Script{Name: "kubelet-version", Body: kubeletVersionScript})
	if running := kube.ParseVersion(strings.TrimPrefix(strings.TrimSpace(string(out)), "Kubernetes ")); !running.IsZero() {
		node.Version = running
	}
	return err
}
