package kubeadm

import (
	"context"
	"strings"
	"syscall"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
)

// defragmentTimeout allows for the largest database that etcd advises, on a slow disk.
const defragmentTimeout = 20 * time.Minute

// Defragment drops etcd's history, and gives one member's free pages back to its disk.
func Defragment(ctx context.Context, w *step.Work) error {
	plane, member, err := openOwnMember(ctx, w)
	if err != nil {
		return err
	}
	defer member.Close()
	ctx, cancel := context.WithTimeout(ctx, defragmentTimeout)
	defer cancel()

	w.Say("compacting")
	if err := member.Compact(ctx); err != nil {
		return &events.Fault{Kind: events.Uncertain, Message: err.Error(), Fix: "see etcd's log on the host, under /var/log/pods"}
	}
	if err := w.CheckOwner(ctx, plane); err != nil {
		return err
	}
	if err := w.CanStop(ctx); err != nil {
		return err
	}
	w.Say("defragmenting")
	if err := member.Defragment(ctx); err != nil {
		return defragmentFault(err)
	}
	return nil
}

// openOwnMember connects to the target's own member, once that votes in a quorum. It asks no API server.
func openOwnMember(ctx context.Context, w *step.Work) (plane *step.Plane, member *etcd.Client, err error) {
	plane, err = w.OpenPlane(ctx, w.Target, append(etcd.Credentials(), etcd.Manifest)...)
	if err != nil {
		return nil, nil, err
	}
	plane.API.Close()
	err = w.Retry(ctx, func(ctx context.Context) (err error) {
		member, err = etcd.Open(ctx, plane.Host, plane.IP, plane.Files)
		if err != nil {
			return err
		}
		_, _, err = member.Members(ctx)
		if err != nil {
			member.Close()
		}
		return err
	})
	return plane, member, err
}

// defragmentFault returns a permanent fault, because a kubelet that has killed the
// unresponsive member once would do so on every attempt.
func defragmentFault(err error) *events.Fault {
	fix := "see etcd's log on the host. If the kubelet restarted it, raise its liveness probe's failureThreshold in " + etcd.Manifest
	// The member's error arrives as text.
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		fix = "make room in etcd's data folder for a second copy of the data in use"
	}
	return &events.Fault{Kind: events.Permanent, Message: err.Error(), Fix: fix}
}
