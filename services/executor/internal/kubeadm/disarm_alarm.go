package kubeadm

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
)

// fullPercent is the share of its quota above which etcd would soon raise the alarm again.
const fullPercent = 95

// DisarmAlarm lets etcd take writes again, now that its members have been defragmented.
func DisarmAlarm(ctx context.Context, w *step.Work) error {
	plane, member, err := openOwnMember(ctx, w)
	if err != nil {
		return err
	}
	defer member.Close()
	return w.Retry(ctx, func(ctx context.Context) error {
		status, err := member.Status(ctx, plane.Files[etcd.Manifest])
		if err == nil {
			err = checkBelowQuota(status.Database)
		}
		if err != nil {
			return err
		}
		return member.DisarmNoSpace(ctx)
	})
}

func checkBelowQuota(db events.Database) error {
	if db.Quota == 0 || db.Size <= db.Quota/100*fullPercent {
		return nil
	}
	return &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("without its history etcd still holds %d bytes, over %d%% of its quota of %d", db.Size, fullPercent, db.Quota),
		Fix: "delete objects that you can spare, which the alarm allows; or raise --quota-backend-bytes in " + etcd.Manifest +
			" on each control plane in turn, and in the manifest's etcd.extraArgs",
	}
}
