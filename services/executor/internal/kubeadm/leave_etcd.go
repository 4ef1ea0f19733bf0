package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/remote"
)

//go:embed leave_etcd.sh
var leaveEtcdScript string

// LeaveEtcd takes a control plane out of etcd while its member still runs. Its
// API server stops first, so that the balancer sends no client to a dead end.
func LeaveEtcd(ctx context.Context, w *step.Work) error {
	survivor, err := w.Enter(ctx, w.Via, etcd.Credentials()...)
	if err != nil {
		return err
	}
	defer survivor.API.Close()
	if !w.Lost {
		if err := w.Run(ctx, step.Job{Script: library + undoLibrary + leaveEtcdScript}); err != nil {
			return err
		}
		// Without it there is an election, which costs a second and no data.
		if err := stepDown(ctx, w); err != nil {
			w.Say("etcd's leadership was not handed over: " + err.Error())
		}
	}
	return w.Retry(ctx, func(ctx context.Context) error { return removeMember(ctx, w, survivor) })
}

func stepDown(ctx context.Context, w *step.Work) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return err
	}
	files, err := remote.Read(ctx, h, etcd.Credentials()...)
	if err != nil {
		return err
	}
	leaver, err := etcd.Open(ctx, h, w.Target.Host.PrivateAddress, files)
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
	there := func() (*events.Member, error) {
		members, _, err := client.Members(ctx)
		if err != nil {
			return nil, err
		}
		return memberAt(members, ip)
	}
	member, err := there()
	if member == nil {
		return err
	}
	if err := w.StillOwner(ctx, survivor); err != nil {
		return err
	}
	if err := client.Remove(ctx, *member); err != nil {
		return err
	}
	if member, err = there(); member != nil {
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
