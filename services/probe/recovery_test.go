package probe

import (
	"errors"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestOnlyTheRestoredEtcdVouchesForAnEarlierLineage(t *testing.T) {
	const holds = "trace " + etcdManifest + "\n"
	members := []events.Member{{Name: "cp1", IP: "10.0.0.1"}, {Name: "cp2", IP: "10.0.0.2"}, {IP: "10.0.0.3"}}
	founder := inspected(t, holds+"lineage 20 cp1\n")
	for _, c := range []struct {
		name, ip, shows string
		founder         *inspection
		want            events.Lineage
	}{
		{"the founder", "10.0.0.1", holds + "lineage 20 cp1\n", founder, events.Lineage{Epoch: 20, Unfinished: "cp1"}},
		{"joined by hand", "10.0.0.2", holds, founder, events.Lineage{Epoch: 20}},
		{"added and never started", "10.0.0.3", holds + "lineage 10 \n", founder, events.Lineage{Epoch: 10}},
		{"no member", "10.0.0.4", holds, founder, events.Lineage{}},
		{"listed by an old etcd", "10.0.0.2", holds, inspected(t, holds+"lineage 10\n"), events.Lineage{}},
		{"blank", "10.0.0.2", "lineage 10 abc\n", founder, events.Lineage{Epoch: 10, Unfinished: "abc"}},
	} {
		r := &round{ask: events.ProbeRequested{Epoch: 20}, inTurn: []*plane{
			{inspect: func() (*inspection, error) { return nil, errors.New("no route") }},
			{inspect: func() (*inspection, error) { return c.founder, nil }, etcd: func() etcdView { return etcdView{members: members} }},
		}}
		r.restored = r.restoredEtcd
		if got := r.lineage(inspected(t, c.shows), events.Target{Host: desired.Host{PrivateAddress: c.ip}}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
