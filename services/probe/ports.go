package probe

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

const (
	apiPort, etcdClientPort, etcdPeerPort, kubeletPort = 6443, 2379, 2380, 10250
	// maxWorkersTried is a sample. One rule of a firewall usually covers them all.
	maxWorkersTried = 8
	// maxTrialsAtOnce is low since each takes a connection of its own where sshd does not forward.
	maxTrialsAtOnce = 4
)

// A neighbour is a Ready node that a new one must reach.
type neighbour struct {
	events.Peer
	plane       bool
	kubeletPort int
}

func (r *round) findNeighbours(ctx context.Context) (found []neighbour, err error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	workers := 0
	err = eachNode(ctx, r.api().client, func(node *corev1.Node) {
		_, plane := node.Labels[desired.ControlPlaneTaint().Key]
		if kube.ReadyCondition(node).Status != corev1.ConditionTrue && !lacksOnlyNetwork(kube.ReadyCondition(node)) || kube.InternalIP(node) == "" {
			return
		}
		if !plane {
			workers++
		}
		if plane || workers <= maxWorkersTried {
			port := cmp.Or(int(node.Status.DaemonEndpoints.KubeletEndpoint.Port), kubeletPort)
			found = append(found, neighbour{events.Peer{Name: node.Name, IP: kube.InternalIP(node)}, plane, port})
		}
	})
	return found, err
}

// A trial is one port to try, from a host.
type trial struct {
	events.ShutPort
	from *ssh.Host
	// toPlane is set if it leads to a control plane, and inward if to the new host, where nothing listens yet.
	toPlane, inward bool
}

// trials lists the ports that Kubernetes will use between a new host and the cluster.
func (r *round) trials(in *inspection, self events.Peer, role events.Role, neighbours []neighbour) (trials []trial) {
	plane, entry := role == events.ControlPlane, r.api()
	for _, n := range neighbours {
		var outward, inward []int
		switch {
		case n.IP == self.IP:
		case n.plane && plane:
			outward, inward = []int{apiPort, etcdClientPort, etcdPeerPort, n.kubeletPort}, []int{apiPort, etcdClientPort, etcdPeerPort, n.kubeletPort}
		case n.plane:
			outward, inward = []int{apiPort}, []int{n.kubeletPort}
		case plane:
			outward = []int{n.kubeletPort}
		}
		for _, port := range outward {
			trials = append(trials, trial{ShutPort: events.ShutPort{From: self, To: n.Peer, Port: port}, from: in.host, toPlane: n.plane})
		}
		for _, port := range inward {
			if n.IP == entry.ip {
				trials = append(trials, trial{ShutPort: events.ShutPort{From: n.Peer, To: self, Port: port}, from: entry.host, inward: true})
			}
		}
	}
	return trials
}

// shutPorts tries the ports between the cluster and a host that has yet to join it.
func (r *round) shutPorts(ctx context.Context, in *inspection, self events.Peer, role events.Role) (shut []events.ShutPort, err error) {
	neighbours, err := r.neighbours()
	if err != nil {
		return nil, err
	}
	trials := r.trials(in, self, role, neighbours)
	var g errgroup.Group
	g.SetLimit(maxTrialsAtOnce)
	for i := range trials {
		g.Go(func() error {
			trials[i].Saw = trials[i].try(ctx)
			return nil
		})
	}
	_ = g.Wait() // each trial has its own result
	for _, t := range trials {
		// A control plane that is down is no firewall's fault, and must not keep others from joining.
		if t.Saw != "" && (!t.toPlane || r.serves(t.To.IP)) {
			shut = append(shut, t.ShutPort)
		}
	}
	return shut, nil
}

// try says what is wrong with the port, or nothing.
func (t trial) try(ctx context.Context) string {
	err := withCheckTimeout(ctx, func(ctx context.Context) error {
		conn, err := t.from.Dial(ctx, "tcp", net.JoinHostPort(t.To.IP, strconv.Itoa(t.Port)))
		if err != nil {
			return err
		}
		_ = conn.Close() // to connect was all
		return nil
	})
	if err == nil || t.inward && refused(err) { // the host itself has answered
		return ""
	}
	return whyNoConnection(err)
}

// refused goes by the text, since that is all that sshd gives of an error.
func refused(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "connection refused")
}

func whyNoConnection(err error) string {
	switch {
	case refused(err):
		return "the connection was refused"
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer within " + checkTimeout.String()
	}
	return remote.Line(err.Error())
}

// serves reports whether the API server and etcd work on the control plane at an address.
func (r *round) serves(ip string) bool {
	return slices.ContainsFunc(r.ask.Planes, func(t events.Target) bool {
		pl := r.planes[t.ID]
		return pl.api().ip == ip && pl.api().err == nil && pl.etcd().err == nil
	})
}
