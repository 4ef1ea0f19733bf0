package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
)

var (
	//go:embed leave_etcd.sh
	leaveEtcdScript string
	//go:embed stay_in_etcd.sh
	stayInEtcdScript string
)

// LeaveEtcd takes a control plane out of etcd while its member still runs. Its
// API server stops first, so that the balancer sends no client to a dead end.
// If the member is not removed, the control plane goes back into service.
func LeaveEtcd(ctx context.Context, w *step.Work) error {
	survivor, err := w.OpenPlane(ctx, w.Via, etcd.Credentials()...)
	if err != nil {
		return err
	}
	defer survivor.API.Close()
	err = leave(ctx, w, survivor)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if undo := returnToService(ctx, w); undo != nil {
		return fmt.Errorf("%w; and it was not put back into service: %s", err, undo.Error())
	}
	return err
}

func leave(ctx context.Context, w *step.Work, survivor *step.Plane) error {
	if !w.Lost {
		if err := w.Run(ctx, step.Job{Script: library + undoLibrary + leaveEtcdScript}); err != nil {
			return err
		}
		// If the handover fails, etcd holds an election, which takes a second and loses no data.
		if err := stepDown(ctx, w); err != nil {
			w.Say("etcd's leadership was not handed over: " + err.Error())
		}
	}
	return w.Retry(ctx, func(ctx context.Context) error { return removeMember(ctx, w, survivor) })
}

// returnToService starts the leaver's API server again, and undoes the cordon of its drain.
func returnToService(ctx context.Context, w *step.Work) error {
	if !w.Lost {
		w.Say("its member stays in etcd, so it goes back into service")
		job := step.Job{Script: library + undoLibrary + stayInEtcdScript, Vars: map[string]string{"api": localAPI(w)}}
		if err := w.Substep("stay").Run(ctx, job); err != nil {
			return err
		}
	}
	// The survivor may be the very control plane that has failed.
	through := w.Target
	if w.Lost {
		through = w.Via
	}
	plane, err := w.OpenPlane(ctx, through)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return w.Retry(ctx, func(ctx context.Context) error {
		uncordon := func(node *corev1.Node) bool {
			return hasAddress(node, w.Target.Host.PrivateAddress) && kube.Uncordon(node)
		}
		if err := plane.API.EditNode(ctx, w.Target.Host.Name, uncordon); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

func stepDown(ctx context.Context, w *step.Work) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	leaver, err := w.OpenMember(ctx, *w.Target)
	if err != nil {
		return err
	}
	defer leaver.Close()
	members, _, err := leaver.Members(ctx)
	if i := slices.IndexFunc(members, func(m events.Member) bool { return m.IP == w.Via.Host.PrivateAddress }); i >= 0 {
		return leaver.StepDown(ctx, members[i])
	}
	return err
}

// removeMember returns nil once a survivor lists no member at the target's address.
func removeMember(ctx context.Context, w *step.Work, survivor *step.Plane) error {
	ip := w.Target.Host.PrivateAddress
	client, err := etcd.Open(ctx, survivor.Host, survivor.IP, survivor.Files)
	if err != nil {
		return err
	}
	defer client.Close()
	members, _, err := client.Members(ctx)
	if err != nil {
		return err
	}
	member, err := memberAt(members, ip)
	if member == nil {
		return err
	}
	if err := w.CheckOwner(ctx, survivor); err != nil {
		return err
	}
	if !member.Learner {
		if err := w.CanRemove(ctx, members); err != nil {
			return err
		}
	}
	if err := client.Remove(ctx, *member); err != nil {
		return err
	}
	members, _, err = client.Members(ctx)
	if slices.ContainsFunc(members, func(m events.Member) bool { return m.IP == ip }) {
		return errors.New("etcd still lists the member")
	}
	return err
}

// memberAt returns the one member at an address, or nil if there is none.
func memberAt(members []events.Member, ip string) (found *events.Member, err error) {
	for _, m := range members {
		if m.IP != ip {
			continue
		}
		if found != nil {
			return nil, &events.Fault{
				Kind:    events.Permanent,
				Message: fmt.Sprintf("etcd's members %s and %s are both at %s", found.ID, m.ID, ip),
				Fix:     "remove the right one with etcdctl",
			}
		}
		found = &m
	}
	return found, nil
}
