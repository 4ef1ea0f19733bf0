package cloudtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/emulator"
)

// Office is the range that [Service.Creating] allows.
const Office = "198.51.100.0/24"

const tag = "of-this-cluster"

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops"

// Creating changes the manifest to one that names nothing of the project, and has pawl create it all.
func (s *Service) Creating(change func(*desired.Cluster)) {
	m := s.Manifest
	m.Pools = []desired.Pool{{Name: "nodes", ControlPlane: true, Type: emulator.Type, Image: emulator.Image}}
	m.Cloud.Create = &desired.Create{Allow: []string{Office}, Network: "10.0.0.0/24", PublicKey: publicKey}
	if m.Cloud.Hetzner != nil {
		m.Cloud.Hetzner = &desired.Hetzner{Location: "fsn1"}
	} else {
		m.Cloud.OpenStack = &desired.OpenStack{}
	}
	if change != nil {
		change(&m)
	}
	s.Use(m)
}

func onBareProject(run func(*testing.T, *Service, *emulator.Project)) func(*testing.T, Cloud) {
	return onProject(func(t *testing.T, s *Service, p *emulator.Project) {
		s.Creating(nil)
		run(t, s, p)
	})
}

// Due returns what the service would set up.
func (s *Service) Due() events.Infrastructure {
	s.t.Helper()
	return s.See(events.CloudRequested{Infrastructure: true}).Infrastructure
}

// SetUp has the service make what is due, after which nothing must be.
func (s *Service) SetUp() {
	s.t.Helper()
	s.Order(events.SetUpCloud, events.Order{}).Succeeds()
	Want(s.t, "what is still due", s.Due().Summary(), "")
}

// Mends requires that a change with all the words is due, and has it made.
func (s *Service) Mends(words ...string) {
	s.t.Helper()
	if due := s.Due().Summary(); !has(due, words) {
		s.t.Fatalf("%q is due, want %q", due, words)
	}
	s.SetUp()
}

// TearDown deletes the cluster's servers, and then the rest.
func (s *Service) TearDown(order events.Order) {
	s.t.Helper()
	for _, server := range s.remains().Servers {
		s.Delete(server).Succeeds()
	}
	s.Order(events.TearDownCloud, order).Succeeds()
	Want(s.t, "what is still to delete", s.remains().Infrastructure.Summary(), "")
}

func (s *Service) remains() events.CloudObserved {
	s.t.Helper()
	return s.See(events.CloudRequested{Destroying: true, Infrastructure: true, Tag: tag})
}

func openToServers(p *emulator.Project) []string {
	return slices.DeleteFunc(p.State().Open, func(opening string) bool { return !strings.HasPrefix(opening, "server: ") })
}

func buildsAndDismantles(t *testing.T, s *Service, p *emulator.Project) {
	first := s.See(events.CloudRequested{Infrastructure: true})
	if due := first.Infrastructure; !due.Touches(events.NetworkAnchor) || !due.Touches(events.EndpointAnchor) || first.Balancer != nil {
		t.Fatalf("an empty project shows %+v", first)
	}
	Want(t, "what a look has made", p.State().Made, nil)
	s.SetUp()
	made := p.State().Made
	s.SetUp()
	Want(t, "what there is after a second set-up", p.State().Made, made)

	server := s.Have("node-1")
	s.SetMembers([]events.Server{server}, nil).Succeeds()
	balancer, state := s.See(events.CloudRequested{}).Balancer, p.State()
	if balancer.Address != state.Front.Public.String() || len(balancer.Findings) > 0 || !balancer.Members[0].Health.OK {
		t.Errorf("the balancer is %+v", balancer)
	}
	if server.PrivateAddress == "" || state.Servers[0].Group == "" {
		t.Errorf("the server is %+v, and in the cloud %+v", server, state.Servers[0])
	}
	Want(t, "what is open", openToServers(p), []string{"server: tcp 22 from " + Office, "server: tcp 6443 from " + Office})
	Want(t, "what is due", s.Due().Summary(), "")

	s.TearDown(events.Order{})
	Want(t, "what is left", p.State().Made, nil)
	Want(t, "what a reset then misses", s.remains().Missing, "")
}

func cutInASetUp(t *testing.T, s *Service, p *emulator.Project) {
	const create = "^POST .*/networks$"
	p.Inject(emulator.Fault{Match: create, Times: 1, After: true, Hang: true})
	cut := s.Order(events.SetUpCloud, events.Order{})
	s.Until("the network is made", func() bool { return len(p.Calls(create)) > 0 })
	s.Restart()
	_ = cut.Wait() // the service that takes over may finish it, or report it as cut short

	// The next one loses only a reply.
	p.Inject(emulator.Fault{Match: "^POST .*/load_?balancers$", Times: 1, After: true})
	s.SetUp()
	made := slices.DeleteFunc(p.State().Made, func(thing string) bool { return thing == "port" })
	Want(t, "what there is, each once", made, slices.Compact(slices.Clone(made)))
	Want(t, "requests for a network", len(p.Calls(create)), 1)
}

func newRanges(t *testing.T, s *Service, p *emulator.Project) {
	s.SetUp()
	server := s.Have("node-1")
	s.Creating(func(m *desired.Cluster) { m.Cloud.Create.Allow = []string{"192.0.2.7/32", "2001:db8::/32"} })
	s.Mends("admit tcp 22 from 192.0.2.7/32", "no longer admit tcp 22 from "+Office)
	want := []string{"server: tcp 22 from 192.0.2.7/32", "server: tcp 22 from 2001:db8::/32", "server: tcp 6443 from 192.0.2.7/32", "server: tcp 6443 from 2001:db8::/32"}
	Want(t, "what is open", openToServers(p), want)
	Want(t, "the old range is still let in", strings.Contains(strings.Join(p.State().Open, "\n"), Office), false)

	p.Change(func(s *emulator.State) { s.Server(server.ID).Firewalls = nil })
	s.Mends("put node-1 ")
	Want(t, "what is open once it is put back", openToServers(p), want)
}

func noServerWithoutFirewall(t *testing.T, s *Service, p *emulator.Project) {
	heal := p.Inject(emulator.Fault{Match: "^POST .*/(firewalls|security-groups)$", Status: 403})
	s.Order(events.SetUpCloud, events.Order{}).Fails(events.Permanent, "could not create")
	heal()
	s.Create("node-1").Fails(events.Permanent, "the project has none")
	Want(t, "servers", len(p.State().Servers), 0)
}

func onlyItsOwn(t *testing.T, s *Service, p *emulator.Project) {
	s.SetUp()
	theirs := p.State().Made
	s.Creating(func(m *desired.Cluster) { m.Cloud.ID = newID() })
	Want(t, "what another cluster of the name would delete", s.remains().Infrastructure.Summary(), "")
	s.SetUp()
	s.TearDown(events.Order{})
	Want(t, "what is left", p.State().Made, theirs)
}

func outdated(t *testing.T, s *Service, p *emulator.Project) {
	made := s.Have("node-1")
	// This one has only the marks that the first release gave.
	p.Register(emulator.Server{Name: "node-2", Host: emulator.Numbered(200), Labels: s.labels()})
	for spec, want := range map[events.PoolSpec]string{
		{Type: emulator.Type, Image: emulator.Image}: "",
		{Type: "large", Image: emulator.Image}:       "the type " + emulator.Type,
		{Type: emulator.Type, Image: "debian-13"}:    "the image " + emulator.Image,
	} {
		spec.Name = made.Pool
		seen := s.See(events.CloudRequested{Pools: []events.PoolSpec{spec}}).Servers
		Want(t, "what they have in the place of "+spec.Type+" and "+spec.Image, []string{seen[0].Outdated, seen[1].Outdated}, []string{want, want})
	}
}

func leftovers(t *testing.T, s *Service, p *emulator.Project) {
	s.Manifest.Cloud.Controller = desired.InstallController
	s.Use(s.Manifest)
	host := p.Register(emulator.Server{Name: "listed", Host: emulator.Numbered(200)})
	leave := func(kind events.LeftoverKind, name, cluster string) events.Leftover {
		l := events.Leftover{Kind: kind, Name: name, UID: strings.ReplaceAll(name, "/", "-")}
		l.ID = p.Leave(emulator.Leftover{Leftover: l, Cluster: cluster, Server: host.ID})
		return l
	}
	// A Service or a PersistentVolume can name what is another's.
	otherBalancer, otherVolume := leave(events.LoadBalancers, "shop/web", "another"), leave(events.Volumes, "database", "")
	otherBalancer.UID, otherVolume.Name = "forged", "pvc-forged"
	strangers := p.State().Made
	kept := leave(events.Volumes, "pvc-kept", "")
	kept.Retained = true
	found := []events.Leftover{otherBalancer, otherVolume, kept, leave(events.Volumes, "pvc-1", ""), leave(events.LoadBalancers, "default/web", s.Manifest.Name+"-"+s.Manifest.Cloud.ID)}
	s.Order(events.MarkLeftovers, events.Order{Tag: tag, Leftovers: found}).Succeeds()

	// A volume that an earlier reset has marked may have been attached by hand since, under another name.
	reused := leave(events.Volumes, "pvc-reused", "")
	s.Order(events.MarkLeftovers, events.Order{Tag: tag, Leftovers: []events.Leftover{reused, {Kind: events.Volumes, Name: "restored", ID: reused.ID, Retained: true}}}).Succeeds()

	marked, all := s.remains().Leftovers, p.State().Made
	Want(t, "how many are marked", len(marked), 4)
	s.TearDown(events.Order{})
	Want(t, "what is left with no consent", p.State().Made, all)

	s.Order(events.TearDownCloud, events.Order{Tag: tag, Leftovers: marked}).Fails(events.Transient, "volume pvc-1 is attached to server "+host.ID)
	s.TearDown(events.Order{Tag: tag, Leftovers: marked, Hosts: []string{host.ID}})
	Want(t, "what is left", p.State().Made, slices.Sorted(slices.Values(append(strangers, "volume pvc-kept", "volume pvc-reused"))))
}
