package openstack_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/cloudtest"
	"github.com/pawl/pawl/integration/internal/emulator"
	"github.com/pawl/pawl/integration/internal/emulator/openstack"
	service "github.com/pawl/pawl/services/cloud/openstack"
)

func start(t *testing.T) cloudtest.Cloud {
	project := openstack.New()
	return cloudtest.Cloud{
		Run: service.Run, Emulator: project,
		Env: openstack.Env(cloudtest.Serve(t, project), project.State().Secret), Secret: "OS_PASSWORD",
		Manifest: cloudtest.Manifest(desired.Cloud{OpenStack: &desired.OpenStack{
			Network: emulator.Network, SecurityGroups: []string{emulator.Firewall}, LoadBalancer: emulator.Balancer, KeyPair: emulator.Key,
		}}),
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	cloudtest.Run(t, start)
}

func TestMissingRuleIsNamed(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	a, b := s.Have("node-1"), s.Have("node-2")
	cloudtest.Want(t, "provider id", a.ProviderID, "openstack:///"+a.ID)
	s.SetMembers([]events.Server{a, b}, nil).Succeeds()
	project.Change(func(s *emulator.State) { s.Rule = false })
	cloudtest.Want(t, "findings", s.See(events.CloudRequested{}).Balancer.Findings, []events.Finding{{
		Saw: "no rule of security group nodes lets load balancer api reach TCP port 6443 from 10.0.0.0/24",
		Fix: "openstack security group rule create --ingress --protocol tcp --dst-port 6443 --remote-ip 10.0.0.0/24 nodes",
	}})
}

func TestASubnetThatCannotBeReadCostsOnlyTheDiagnosis(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.SetMembers([]events.Server{s.Have("node-1")}, nil).Succeeds()
	project.Change(func(s *emulator.State) { s.Rule = false })
	project.Inject(emulator.Fault{Match: "GET .*/subnets/", Status: 403})
	balancer := s.See(events.CloudRequested{}).Balancer
	if len(balancer.Members) != 1 || balancer.Members[0].Health.OK || len(balancer.Findings) > 0 {
		t.Errorf("got %+v", balancer)
	}
}

func TestMemberOfAReusedAddressOutlivesTheOldServer(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	old := s.Have("node-1")
	s.SetMembers([]events.Server{old}, nil).Succeeds()
	project.Change(func(s *emulator.State) {
		s.Free, s.Reuse = nil, true
		s.Delete(s.Server(old.ID))
	})
	successor := s.Have("node-1")
	s.SetMembers([]events.Server{successor}, []events.Server{old}).Succeeds()
	s.Delete(old).Succeeds()
	cloudtest.Want(t, "members", s.See(events.CloudRequested{}).Balancer.Members,
		[]events.Backend{{Server: successor.ID, Address: old.PrivateAddress, Health: events.Check{OK: true}}})
}

func TestOneLoginUntilTheTokenExpires(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.Env["OS_PASSWORD"], c.Secret = "", "OS_APPLICATION_CREDENTIAL_SECRET"
	project := c.Emulator.(*emulator.Project)
	c.Env["OS_APPLICATION_CREDENTIAL_ID"], c.Env[c.Secret] = openstack.CredentialID, project.State().Secret
	s := cloudtest.Start(t, c)
	for logins := 1; logins <= 2; logins++ {
		s.See(events.CloudRequested{})
		s.See(events.CloudRequested{})
		cloudtest.Want(t, "logins", len(project.Calls("/auth/tokens")), logins)
		project.ExpireTokens()
	}
	s.Setenv("OS_REGION_NAME", "Elsewhere")
	s.WantFault(s.Observe(events.CloudRequested{}).Fault, events.Permanent, "Nova", "region")
}

func TestKeystoneNotFoundIsNotTheServers(t *testing.T) {
	t.Parallel()
	c := start(t)
	s, project := cloudtest.Start(t, c), c.Emulator.(*emulator.Project)
	s.Manifest.Cloud.OpenStack.LoadBalancer = ""
	s.Use(s.Manifest)
	server := s.Have("node-1")
	project.ExpireTokens()
	project.Inject(emulator.Fault{Match: "/auth/tokens", Status: 404})
	s.Delete(server).Fails(events.Permanent, "/auth/tokens")
	s.Restart()
	s.Delete(server).Fails(events.Permanent, "/auth/tokens")
}

func TestManagerMakesBalancersOnlyWhereThereIsOctavia(t *testing.T) {
	t.Parallel()
	for _, octavia := range []bool{true, false} {
		c := start(t)
		c.Manifest.Cloud.OpenStack.LoadBalancer = ""
		c.Emulator.(*emulator.Project).Change(func(s *emulator.State) { s.NoBalancers = !octavia })
		secret, _ := cloudtest.Start(t, c).Manager()
		if config := string(secret.Data["cloud.conf"]); !strings.HasSuffix(config, fmt.Sprintf("[LoadBalancer]\nenabled = %t\n", octavia)) {
			t.Errorf("with Octavia %t, the manager has\n%s", octavia, config)
		}
	}
}

func write(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

const password = `a "quoted" pass\word`

// files serves the project over TLS, and returns the files that lead to it.
func files(t *testing.T, c *cloudtest.Cloud, caFile string) map[string]string {
	project := c.Emulator.(*emulator.Project)
	project.Rekey(password)
	api := httptest.NewTLSServer(project)
	t.Cleanup(api.Close)
	c.Env, c.Manifest.Cloud.OpenStack.Cloud = map[string]string{}, "lab"
	return map[string]string{
		"ca.pem":      string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})),
		"secure.yaml": fmt.Sprintf("clouds: {lab: {auth: {password: '%s'}}}", password),
		"clouds.yaml": fmt.Sprintf(`clouds:
  lab:
    identity_api_version: 3
    cacert: %q
    auth: {auth_url: %q, username: ops, password: stale, project_name: lab, user_domain_name: Default}
`, caFile, api.URL+"/identity"),
	}
}

func TestCloudsFileOfTheOperator(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.Home = t.TempDir()
	write(t, filepath.Join(c.Home, ".config", "openstack"), files(t, &c, "~/.config/openstack/ca.pem"))
	s := cloudtest.Start(t, c)
	s.See(events.CloudRequested{})

	secret, _ := s.Manager()
	for _, line := range []string{`password = "a \"quoted\" pass\\word"`, `tenant-domain-name = "Default"`, `ca-file = "/etc/cloud-controller/ca.crt"`} {
		if !strings.Contains(string(secret.Data["cloud.conf"]), line+"\n") || len(secret.Data["ca.crt"]) == 0 {
			t.Errorf("the manager's files lack %s: %s", line, secret.Data)
		}
	}
}

func TestCloudsFileOfACluster(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		ca    string
		files map[string]string
		fault string
	}{
		"whole":            {ca: "ca.pem"},
		"a laptop's path":  {ca: "/home/ops/ca.pem"},
		"CA outside":       {ca: "../other.pem", fault: "other.pem"},
		"file outside":     {ca: "ca.pem", files: map[string]string{"OS_CLIENT_CONFIG_FILE": "../other.yaml"}, fault: "other.yaml"},
		"CA not trusted":   {fault: "certificate"},
		"no such entry":    {files: map[string]string{"clouds.yaml": "clouds: {}"}, fault: `no cloud "lab"`},
		"password is lost": {ca: "ca.pem", files: map[string]string{"secure.yaml": "clouds: {lab: {auth: hunter2}}"}, fault: "secure.yaml is not valid at line 1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.SecretsDir = t.TempDir()
			all, folder := files(t, &c, test.ca), filepath.Join(c.SecretsDir, c.Manifest.Name)
			write(t, c.SecretsDir, map[string]string{"other.pem": all["ca.pem"], "other.yaml": all["clouds.yaml"]})
			write(t, folder, all)
			write(t, folder, test.files)
			s := cloudtest.Start(t, c)
			if test.fault == "" {
				s.See(events.CloudRequested{})
				return
			}
			fault := s.Observe(events.CloudRequested{}).Fault
			s.WantFault(fault, events.Permanent, test.fault)
			cloudtest.Want(t, "the fault quotes the file", strings.Contains(fault.Message, "hunter2"), false)
			cloudtest.Want(t, "requests", c.Emulator.Requests(), 0)
		})
	}
}
