package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// The ports of a member.
const (
	ClientPort = "2379"
	PeerPort   = "2380"
)

// Manifest is etcd's static pod.
const Manifest = "/etc/kubernetes/manifests/etcd.yaml"

const defaultQuota = 2 << 30

// Status is what a member says of itself, with or without a quorum.
type Status struct {
	Version  string
	Database events.Database
}

// Status asks the member for its status. Before 3.6, etcd does not report its quota, so that
// comes from the contents of its [Manifest].
func (c *Client) Status(ctx context.Context, manifest []byte) (Status, error) {
	s, err := c.etcd.Status(ctx, c.etcd.Endpoints()[0])
	if err != nil {
		return Status{}, fmt.Errorf("asking for etcd's status: %w", err)
	}
	return Status{s.Version, events.Database{
		Leader: s.Leader != 0 && s.Leader == s.Header.GetMemberId(),
		Size:   s.DbSize,
		InUse:  s.DbSizeInUse,
		Quota:  quota(s.DbSizeQuota, manifest),
	}}, nil
}

// quota returns zero if the quota is disabled, which etcd expresses as a negative value.
func quota(told int64, manifest []byte) int64 {
	flag, _ := strconv.ParseInt(kube.ReadPod(manifest).Args.Get("quota-backend-bytes"), 0, 64)
	return max(cmp.Or(told, flag, defaultQuota), 0)
}

// Compact drops the whole cluster's history, and returns once this member has freed its pages.
func (c *Client) Compact(ctx context.Context) error {
	now, err := c.etcd.Get(ctx, "health", clientv3.WithCountOnly())
	if err == nil {
		// If this is a repeat, the member waits for the first compaction to end before it refuses.
		_, err = c.etcd.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
	}
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return fmt.Errorf("compacting etcd: %w", err)
	}
	return nil
}

// Defragment rewrites this member's file without its free pages. The member serves nothing meanwhile.
func (c *Client) Defragment(ctx context.Context) error {
	if _, err := c.etcd.Defragment(ctx, c.etcd.Endpoints()[0]); err != nil {
		return fmt.Errorf("defragmenting etcd: %w", err)
	}
	return nil
}

// DisarmNoSpace clears that alarm for every member, and leaves any other raised.
func (c *Client) DisarmNoSpace(ctx context.Context) error {
	list, err := c.etcd.AlarmList(ctx)
	if err != nil {
		return fmt.Errorf("listing alarms: %w", err)
	}
	for _, alarm := range list.Alarms {
		if alarm.Alarm != pb.AlarmType_NOSPACE {
			continue
		}
		if _, err := c.etcd.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
			return fmt.Errorf("disarming the alarm of member %s: %w", hexID(alarm.MemberID), err)
		}
	}
	return nil
}
