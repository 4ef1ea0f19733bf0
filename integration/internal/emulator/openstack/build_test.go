package openstack_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/cloudtest"
	"github.com/pawl/pawl/integration/internal/emulator"
	"github.com/pawl/pawl/integration/internal/emulator/openstack"
)

func creating(t *testing.T, provider string) (*cloudtest.Service, *emulator.Project) {
	c := start(t)
	s := cloudtest.Start(t, c)
	s.Creating(func(m *desired.Cluster) { m.Cloud.OpenStack.BalancerProvider, m.Pools[0].FloatingIP = provider, true })
	return s, c.Emulator.(*emulator.Project)
}

func TestTheAPIIsOpenToTheRangesAndTheNodesOnly(t *testing.T) {
	t.Parallel()
	for provider, filter := range map[string]string{"": "balancer", "ovn": "server"} {
		s, project := creating(t, provider)
		s.SetUp()
		s.Have("node-1")
		before := project.State()
		second := s.Have("node-2")
		cloudtest.Want(t, "address", second.Address, emulator.Numbered(11).Public.String())

		var sources []string
		for _, opening := range project.State().Open {
			if source, ok := strings.CutPrefix(opening, filter+": tcp 6443 from "); ok {
				sources = append(sources, source)
			}
		}
		cloudtest.Want(t, "who reaches the API", sources, []string{cloudtest.Office, "203.0.113.10/32", "203.0.113.11/32", openstack.RouterAddress.String() + "/32"})
		cloudtest.Want(t, "what is due", s.Due().Summary(), "")

		s.Delete(second).Succeeds()
		cloudtest.Want(t, "what is open once it is gone", project.State().Open, before.Open)
		cloudtest.Want(t, "what there is", project.State().Made, before.Made)
		s.TearDown(events.Order{})
		cloudtest.Want(t, "what is left", project.State().Made, nil)
	}
}

func TestAProviderThatCannotFilterIsNamed(t *testing.T) {
	t.Parallel()
	s, project := creating(t, "f5")
	if notes := s.Due().Notes; len(notes) != 1 || !strings.Contains(notes[0], "cannot restrict a load balancer of the provider f5") {
		t.Errorf("the notes are %q", notes)
	}
	s.SetUp()
	cloudtest.Want(t, "what is open", project.State().Open, []string{"balancer: tcp 6443 from 0.0.0.0/0"})
}

func TestAServerHasNoAddressUntilItHasItsFloatingIP(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.Manifest.Pools[0].FloatingIP = true
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	heal := project.Inject(emulator.Fault{Match: "^POST .*/floatingips", Status: 409})
	s.Create("node-1").Fails(events.Permanent, "could not give server node-1 a floating IP")
	heal()
	if server := s.See(events.CloudRequested{}).Servers[0]; server.Address+server.PrivateAddress != "" {
		t.Errorf("the server is %+v", server)
	}
	s.Mends("give server node-1 a floating IP")
	cloudtest.Want(t, "address", s.See(events.CloudRequested{}).Servers[0].Address, emulator.Numbered(10).Public.String())
}

func TestAFlavorWithNoDiskNeedsABootVolume(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.Manifest.Pools[0].Type = emulator.Diskless
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.Create("node-1").Fails(events.Permanent, "flavor diskless has no disk", "give pool nodes a bootVolume")

	s.Manifest.Pools[0].BootVolume = 50
	s.Use(s.Manifest)
	server := s.Have("node-1")
	cloudtest.Want(t, "size", project.State().Servers[0].BootVolume, 50)
	pool := events.PoolSpec{Name: "nodes", Type: emulator.Diskless, Image: emulator.Image}
	cloudtest.Want(t, "outdated", s.See(events.CloudRequested{Pools: []events.PoolSpec{pool}}).Servers[0].Outdated, "")
	s.Delete(server).Succeeds()
	cloudtest.Want(t, "what is left", project.State().Made, nil)
}

func TestTheManagerIsToldOfOVN(t *testing.T) {
	t.Parallel()
	s, _ := creating(t, "ovn")
	if secret, _ := s.Manager(); !strings.HasSuffix(string(secret.Data["cloud.conf"]), "lb-provider = ovn\nlb-method = SOURCE_IP_PORT\n") {
		t.Errorf("the manager has\n%s", secret.Data["cloud.conf"])
	}
}

// A request may take effect only after pawl has given it up, looked, and sent another.
func TestASecondNetworkIsDeleted(t *testing.T) {
	t.Parallel()
	s, project := creating(t, "")
	s.SetUp()
	made := project.State().Made
	request := httptest.NewRequest(http.MethodPost, "/network/v2.0/networks", strings.NewReader(
		`{"network": {"name": "twin", "description": "pawl-id=`+s.Manifest.Cloud.ID+`,pawl-cluster=`+s.Manifest.Name+`"}}`))
	project.Change(func(s *emulator.State) { token, _ := s.Issue(); request.Header.Set("X-Auth-Token", token) })
	project.ServeHTTP(httptest.NewRecorder(), request)
	cloudtest.Want(t, "there is a twin", slices.Contains(project.State().Made, "network twin"), true)
	s.Mends("which was made twice")
	cloudtest.Want(t, "what there is", project.State().Made, made)
}

func TestABalancerInErrorHoldsNothingElseBack(t *testing.T) {
	t.Parallel()
	s, project := creating(t, "")
	project.Change(func(s *emulator.State) { s.Broken = true })
	s.Order(events.SetUpCloud, events.Order{}).Fails(events.Permanent, "could not build load balancer", "balancerProvider")

	project.Change(func(s *emulator.State) { s.Broken = false })
	s.SetUp()
	s.Have("node-1")
	project.Change(func(s *emulator.State) { s.Broken = true })
	s.Manifest.Cloud.Create = &desired.Create{Allow: []string{"192.0.2.7/32"}, Network: "10.0.0.0/24", PublicKey: s.Manifest.Cloud.Create.PublicKey}
	s.Use(s.Manifest)
	s.Mends("admit tcp 22 from 192.0.2.7/32")

	l := events.Leftover{Kind: events.LoadBalancers, Name: "default/web"}
	l.ID = project.Leave(emulator.Leftover{Leftover: l, Cluster: "kubernetes"})
	order := events.Order{Leftovers: []events.Leftover{l}, Tag: "tag"}
	s.Order(events.MarkLeftovers, order).Succeeds()
	order.Doomed = []events.LeftoverKind{l.Kind}
	s.Order(events.MarkLeftovers, order).Fails(events.Permanent, "is in ERROR")
}

func TestAResetNeedsNoRightToOctavia(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.Manifest.Cloud.OpenStack.LoadBalancer = ""
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.Have("node-1")
	project.Inject(emulator.Fault{Match: "/lbaas/|/floatingips", Status: 403})
	if seen := s.See(events.CloudRequested{Destroying: true, Infrastructure: true, Tag: "tag"}); len(seen.Servers) != 1 || seen.Unlisted == nil {
		t.Errorf("the cloud shows %+v", seen)
	}
}

func TestARouterThatAnotherServerNeedsStays(t *testing.T) {
	t.Parallel()
	s, project := creating(t, "")
	s.SetUp()
	own := s.Have("node-1")
	stranger := project.Register(emulator.Server{Name: "database", Host: emulator.Numbered(200), Network: project.State().Servers[0].Network})
	s.Delete(own).Succeeds()
	s.Order(events.TearDownCloud, events.Order{}).Fails(events.Transient, stranger.ID, "is not pawl's")
	cloudtest.Want(t, "requests to disconnect it", len(project.Calls("remove_router_interface")), 0)
}

func TestAFloatingIPThatItsServiceKeepsStays(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	l := events.Leftover{Kind: events.LoadBalancers, Name: "default/web", KeepsAddress: true}
	l.ID = project.Leave(emulator.Leftover{Leftover: l, Cluster: "kubernetes"})
	order := events.Order{Leftovers: []events.Leftover{l}, Tag: "tag"}
	s.Order(events.MarkLeftovers, order).Succeeds()
	s.TearDown(order)
	cloudtest.Want(t, "what is left", project.State().Made, []string{"floatingip"})
}
