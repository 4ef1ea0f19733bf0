package cloudtest

import (
	"crypto/rand"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/emulator"
)

// Run runs the whole suite for a cloud that rents out servers. Its Emulator is
// an [*emulator.Project], or nil: only the cases that inject nothing then run.
func Run(t *testing.T, start func(*testing.T) Cloud) {
	each(t, start, map[string]func(*testing.T, Cloud){
		"Common":            func(t *testing.T, _ Cloud) { Common(t, start) },
		"Lifecycle":         lifecycle,
		"ClustersOfOneName": clustersOfOneName,
		"Controller":        controller,

		"UnknownChangesNothing":   onProject(unknownChangesNothing),
		"SlowAndLimited":          onProject(slowAndLimited),
		"Pages":                   onProject(pages),
		"KnownIsAskedFor":         onProject(knownIsAskedFor),
		"ExactNames":              onProject(exactNames),
		"TokenExpiresInAStep":     onProject(tokenExpiresInAStep),
		"KeyIsRevokedInAStep":     onProject(keyIsRevokedInAStep),
		"LostReply":               onProject(lostReply),
		"LostRequest":             onProject(lostRequest),
		"CutInACreate":            onProject(cutInACreate),
		"CreateIsRefused":         onProject(createIsRefused),
		"ServerFails":             onProject(serverFails),
		"CopiedID":                onProject(copiedID),
		"Renamed":                 onProject(renamed),
		"Razed":                   onProject(razed),
		"Matching":                onProject(matching),
		"Members":                 onProject(members),
		"BusyBalancer":            onProject(busyBalancer),
		"Findings":                onProject(findings),
		"Outdated":                onProject(outdated),
		"BuildsAndDismantles":     onBareProject(buildsAndDismantles),
		"CutInASetUp":             onBareProject(cutInASetUp),
		"NewRanges":               onBareProject(newRanges),
		"NoServerWithoutFirewall": onBareProject(noServerWithoutFirewall),
		"OnlyItsOwn":              onBareProject(onlyItsOwn),
		"Leftovers":               onProject(leftovers),
	})
}

// Serve puts an emulated project on a port of its own, with hosts to hand out,
// and returns its URL.
func Serve(t *testing.T, project *emulator.Project) string {
	project.Change(func(s *emulator.State) {
		for n := 10; n < 150; n++ {
			s.Free = append(s.Free, emulator.Numbered(n))
		}
	})
	api := httptest.NewServer(project)
	t.Cleanup(api.Close)
	return api.URL
}

// Manifest is one for an emulated project, given the provider's section.
func Manifest(section desired.Cloud) desired.Cluster {
	section.ID = newID()
	return desired.Cluster{
		Name: "conformance", Kubernetes: desired.Version{Major: 1, Minor: 34, Patch: 3},
		Endpoint: desired.Endpoint{Port: emulator.MemberPort}, Cloud: section,
		Pools: []desired.Pool{{Name: "nodes", Type: emulator.Type, Image: emulator.Image, Zones: []string{"zone-1"}, UserData: "#cloud-config\n"}},
	}
}

func newID() string { return strings.ToLower(rand.Text()) }

func onProject(run func(*testing.T, *Service, *emulator.Project)) func(*testing.T, Cloud) {
	return func(t *testing.T, c Cloud) {
		s := emulated(t, c)
		run(t, s, c.Emulator.(*emulator.Project))
	}
}

// Create orders a server of the manifest's first pool.
func (s *Service) Create(name string) *Step {
	s.t.Helper()
	pool := s.Manifest.Pools[0]
	order := events.Order{Name: name, Pool: pool.Name}
	if len(pool.Zones) > 0 {
		order.Zone = pool.Zones[0]
	}
	return s.Order(events.CreateServer, order)
}

// Have creates a server, and returns it as the service sees it.
func (s *Service) Have(name string) events.Server {
	s.t.Helper()
	s.Create(name).Succeeds()
	own := s.own()
	i := slices.IndexFunc(own, func(server events.Server) bool { return server.Name == name })
	if i < 0 {
		s.t.Fatalf("%s was created, and the cluster has only %+v", name, own)
	}
	return own[i]
}

// Delete orders a server deleted.
func (s *Service) Delete(server events.Server) *Step {
	s.t.Helper()
	return s.Order(events.DeleteServer, events.Order{Server: server.ID, Name: server.Name})
}

// SetMembers orders servers added to the balancer, and others removed.
func (s *Service) SetMembers(add, remove []events.Server) *Step {
	s.t.Helper()
	backends := func(servers []events.Server) (list []events.Backend) {
		for _, server := range servers {
			list = append(list, events.Backend{Server: server.ID, Address: server.PrivateAddress})
		}
		return list
	}
	return s.Order(events.SetMembers, events.Order{Add: backends(add), Remove: backends(remove)})
}

// WantFinding requires the balancer to have one that has all the words.
func (s *Service) WantFinding(words ...string) {
	s.t.Helper()
	found := s.See(events.CloudRequested{}).Balancer.Findings
	if !slices.ContainsFunc(found, func(f events.Finding) bool { return f.Fix != "" && has(f.Saw+"\n"+f.Fix, words) }) {
		s.t.Fatalf("the findings are %+v, want one with a fix and %q", found, words)
	}
}

func has(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (s *Service) own() []events.Server {
	s.t.Helper()
	return s.See(events.CloudRequested{}).Servers
}

// labels are those of the cluster's own servers.
func (s *Service) labels() map[string]string {
	return map[string]string{"pawl-id": s.Manifest.Cloud.ID, "pawl-cluster": s.Manifest.Name, "pawl-pool": s.Manifest.Pools[0].Name}
}

// becomeNew gives the cluster an id that no other has, and deletes its servers
// when the test ends. It returns names for them.
func (s *Service) becomeNew(count int) (names []string) {
	manifest := s.Manifest
	manifest.Cloud.ID = newID()
	s.Use(manifest)
	s.t.Cleanup(func() {
		s.Use(manifest)
		for _, server := range s.own() {
			s.Delete(server).Succeeds()
		}
	})
	pool := manifest.Pools[0]
	pool.Count = count
	for _, host := range manifest.PoolHosts(pool) {
		names = append(names, host.Name)
	}
	return names
}

// Want requires two values to be deeply equal.
func Want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}
