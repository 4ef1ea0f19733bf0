package openstack

import (
	"net/netip"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
)

func TestAdmits(t *testing.T) {
	type rule = rules.SecGroupRule
	for _, test := range []struct {
		rule rule
		want bool
	}{
		{rule{}, true},
		{rule{Protocol: "6", PortRangeMin: 6000, PortRangeMax: 7000, RemoteIPPrefix: "10.0.0.0/8"}, true},
		{rule{Protocol: "tcp", RemoteGroupID: "balancers"}, true},
		{rule{Protocol: "tcp", RemoteGroupID: "nodes"}, false},
		{rule{Protocol: "udp"}, false},
		{rule{Protocol: "tcp", PortRangeMin: 30000, PortRangeMax: 32767}, false},
		{rule{Protocol: "tcp", PortRangeMin: 22, PortRangeMax: 22}, false},
		{rule{RemoteIPPrefix: "10.0.0.0/25"}, false},
		{rule{RemoteIPPrefix: "192.168.0.0/16"}, false},
	} {
		test.rule.Direction, test.rule.EtherType = "ingress", "IPv4"
		if got := allowsAPIPort(test.rule, netip.MustParsePrefix("10.0.0.0/24"), []string{"balancers"}); got != test.want {
			t.Errorf("%+v: got %t", test.rule, got)
		}
	}
}
