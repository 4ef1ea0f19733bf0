package hetzner_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/cloudtest"
	"github.com/pawl/pawl/integration/internal/emulator"
	"github.com/pawl/pawl/integration/internal/emulator/hetzner"
	service "github.com/pawl/pawl/services/cloud/hetzner"
)

func start(t *testing.T) cloudtest.Cloud {
	project := hetzner.New()
	return cloudtest.Cloud{
		Run: service.Run, Emulator: project,
		Env: hetzner.Env(cloudtest.Serve(t, project), project.State().Secret), Secret: "HCLOUD_TOKEN",
		Manifest: cloudtest.Manifest(desired.Cloud{Hetzner: &desired.Hetzner{
			Network: emulator.Network, Firewalls: []string{emulator.Firewall}, LoadBalancer: emulator.Balancer, SSHKeys: []string{emulator.Key},
		}}),
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	cloudtest.Run(t, start)
}

func TestFirewallFiltersOnlyPublicTargets(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	project.Change(func(s *emulator.State) { s.Rule = false })
	inside := s.Have("node-1")
	cloudtest.Want(t, "provider id", inside.ProviderID, "hcloud://"+inside.ID)
	s.SetMembers([]events.Server{inside}, nil).Succeeds()
	cloudtest.Want(t, "findings", len(s.See(events.CloudRequested{}).Balancer.Findings), 0)

	outside := project.Register(emulator.Server{Name: "outside", Host: emulator.Numbered(200), Outside: true})
	s.SetMembers([]events.Server{{ID: outside.ID}}, nil).Succeeds()
	s.WantFinding("no rule of firewall nodes", "--port 6443 --source-ips 203.0.113.2/32")

	project.Change(func(s *emulator.State) { s.Rule, s.Server(outside.ID).Status = true, events.ServerStopped })
	cloudtest.Want(t, "findings with the rule", len(s.See(events.CloudRequested{}).Balancer.Findings), 0)
}

func TestNameInUseIsAskedForOnce(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	project.Register(emulator.Server{Name: "node-1", Host: emulator.Numbered(200)})
	s.Create("node-1").Fails(events.Permanent, "not this cluster's")
	cloudtest.Want(t, "calls", project.Calls("^POST"), []emulator.Call{{Line: "POST /v1/servers", Status: 409}})
}

func TestWhatTheManifestNames(t *testing.T) {
	t.Parallel()
	s := cloudtest.Start(t, start(t))
	s.Manifest.Cloud.Hetzner = &desired.Hetzner{Network: "1", SSHKeys: []string{"4"}, LoadBalancer: "5"}
	s.Use(s.Manifest)
	server := s.Have("by-ids")

	s.Manifest.Cloud.Hetzner = &desired.Hetzner{SSHKeys: []string{"lost"}, LoadBalancer: "destroyed"}
	s.Use(s.Manifest)
	s.WantFault(s.Observe(events.CloudRequested{}).Fault, events.Permanent, `load balancer "destroyed"`)
	s.Create("node-1").Fails(events.Permanent, `SSH key "lost"`)
	s.Delete(server).Succeeds()
}

func TestSecretsAreEachClustersOwn(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.SecretsDir = t.TempDir()
	folder := filepath.Join(c.SecretsDir, c.Manifest.Name)
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, value := range c.Env {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(value+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := cloudtest.Start(t, c)
	s.See(events.CloudRequested{})
	s.Manifest.Name = "other"
	s.WantFault(s.Observe(events.CloudRequested{}).Fault, events.Permanent, "HCLOUD_TOKEN among the secrets of other")
}

// console makes a request as an operator would.
func console(t *testing.T, c cloudtest.Cloud, path, body string) {
	t.Helper()
	request := httptest.NewRequest(http.MethodPost, "/v1/"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+c.Env[c.Secret])
	answer := httptest.NewRecorder()
	c.Emulator.(*emulator.Project).ServeHTTP(answer, request)
	cloudtest.Want(t, answer.Body.String(), answer.Code, http.StatusCreated)
}

func TestChangesInTheConsoleAreMended(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.Creating(nil)
	s.SetUp()
	s.Have("node-1")
	open := project.State().Open
	if notes := s.Due().Notes; len(notes) != 1 || !strings.Contains(notes[0], "anyone can reach the API") {
		t.Errorf("the notes are %q", notes)
	}

	// They were made in this order: network, key, placement group, firewall, load balancer.
	console(t, c, "firewalls/1004/actions/set_rules", `{"rules": [{"direction": "in", "protocol": "tcp", "port": "10250", "source_ips": ["0.0.0.0/0"]}]}`)
	console(t, c, "load_balancers/1005/actions/add_service", `{"protocol": "tcp", "listen_port": 2379, "health_check": {"interval": 15}}`)
	console(t, c, "load_balancers/1005/actions/detach_from_network", `{}`)
	s.Mends("no longer admit tcp 10250 from 0.0.0.0/0", "delete the service on port 2379", "attach load balancer")
	cloudtest.Want(t, "what is open", project.State().Open, open)
}

func TestANetworkThatAnotherServerIsInStays(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.Creating(nil)
	s.SetUp()
	project.Register(emulator.Server{Name: "database", Host: emulator.Numbered(200), Network: "1001"})
	s.Order(events.TearDownCloud, events.Order{}).Fails(events.Transient, "still has 1 servers")
	cloudtest.Want(t, "what is left", project.State().Made, []string{"network " + s.Manifest.Cloud.OwnName(s.Manifest.Name)})
}

func TestTheManagerIsToldWhereToMakeBalancers(t *testing.T) {
	t.Parallel()
	s := cloudtest.Start(t, start(t))
	if before, _ := s.Manager(); before.Data["HCLOUD_LOAD_BALANCERS_LOCATION"] != nil {
		t.Error("the manager of a cluster that names no location has changed")
	}
	s.Creating(nil)
	secret, _ := s.Manager()
	for name, want := range map[string]string{"LOAD_BALANCERS_LOCATION": "fsn1", "LOAD_BALANCERS_USE_PRIVATE_IP": "true", "NETWORK": s.Manifest.Cloud.OwnName(s.Manifest.Name)} {
		cloudtest.Want(t, name, string(secret.Data["HCLOUD_"+name]), want)
	}
}

func TestADedicatedServerIsATargetAndAStrangerIsPassedOver(t *testing.T) {
	t.Parallel()
	s := cloudtest.Start(t, start(t))
	s.SetMembers([]events.Server{{PrivateAddress: hetzner.Foreign.String()}, {PrivateAddress: "203.0.113.99"}}, nil).Succeeds()
	if members := s.See(events.CloudRequested{}).Balancer.Members; len(members) != 1 || members[0].Address != "203.0.113.99" {
		t.Errorf("the members are %+v", members)
	}
}
