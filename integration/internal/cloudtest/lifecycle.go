package cloudtest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/emulator"
)

// lifecycle and clustersOfOneName also run on a live cloud.

func lifecycle(t *testing.T, c Cloud) {
	s := Start(t, c)
	name := s.becomeNew(1)[0]
	Want(t, "servers at first", len(s.own()), 0)

	server := s.Have(name)
	if server.Status != events.ServerRunning || server.Pool != s.Manifest.Pools[0].Name ||
		server.Address+server.PrivateAddress == "" || !strings.HasSuffix(server.ProviderID, "/"+server.ID) {
		t.Fatalf("the new server is %+v", server)
	}
	s.Create(name).Succeeds()
	Want(t, "servers after a second create", s.own(), []events.Server{server})
	project, emulated := c.Emulator.(*emulator.Project)
	if emulated {
		made, pool := project.State().Servers[0], s.Manifest.Pools[0]
		labels := s.labels()
		labels["pawl-name"], labels["pawl-role"] = name, "worker"
		if image, noted := made.Labels["pawl-image"]; noted {
			labels["pawl-image"] = image
		}
		Want(t, "labels", made.Labels, labels)
		Want(t, "zone and user data", []string{made.Zone, made.UserData}, []string{pool.Zones[0], pool.UserData})
		Want(t, "addresses", []string{server.Address, server.PrivateAddress}, []string{made.Public.String(), made.Private.String()})
	}

	isMember := func() bool {
		b := s.See(events.CloudRequested{}).Balancer
		return b != nil && slices.ContainsFunc(b.Members, func(m events.Backend) bool { return m.Server == server.ID })
	}
	if s.Manifest.Cloud.HasBalancer() {
		s.SetMembers([]events.Server{server}, nil).Succeeds()
		Want(t, "is a member", isMember(), true)
	}

	for range 2 {
		s.Delete(server).Succeeds()
		Want(t, "servers after a delete", len(s.See(events.CloudRequested{Known: []string{server.ID}}).Servers), 0)
		Want(t, "is still a member", isMember(), false)
	}
	if emulated {
		left := project.State()
		Want(t, "things left behind", len(left.Servers)+len(left.Members), 0)
	}
}

func clustersOfOneName(t *testing.T, c Cloud) {
	s := Start(t, c)
	theirs := s.Have(s.becomeNew(1)[0])
	ours := s.Have(s.becomeNew(1)[0])
	Want(t, "own servers", s.own(), []events.Server{ours})

	s.Delete(theirs).Fails(events.Permanent, theirs.Name, "cluster's id")
	s.Create(theirs.Name).Fails(events.Permanent, theirs.Name, "not this cluster's")
	s.Delete(ours).Succeeds()

	theirs.Pool, theirs.Role = "", ""
	Want(t, "servers left", s.See(events.CloudRequested{Known: []string{ours.ID, theirs.ID}}).Servers, []events.Server{theirs})
}

func copiedID(t *testing.T, s *Service, p *emulator.Project) {
	labels := s.labels()
	labels["pawl-cluster"] = "another"
	theirs := p.Register(emulator.Server{Name: "node-1", Host: emulator.Numbered(200), Labels: labels})
	Want(t, "own servers", len(s.own()), 0)
	s.Delete(events.Server{ID: theirs.ID, Name: theirs.Name}).Fails(events.Permanent, "cluster's id and name")
	Want(t, "deletes", len(p.Calls(deletes)), 0)
}

func renamed(t *testing.T, s *Service, p *emulator.Project) {
	s.Manifest.Pools[0].ControlPlane = true
	s.Use(s.Manifest)
	server := s.Have("node-1")
	Want(t, "role", server.Role, events.ControlPlane)
	p.Change(func(s *emulator.State) { s.Server(server.ID).Name = "Do-Not-Touch" })
	server.Aliases = []string{"do-not-touch"}
	Want(t, "servers", s.own(), []events.Server{server})
	s.Create("node-1").Succeeds()
	Want(t, "creates", len(p.Calls(creates)), 1)

	p.Change(func(s *emulator.State) { s.Server(server.ID).Unlisted = true })
	Want(t, "servers by id", s.See(events.CloudRequested{Known: []string{server.ID}}).Servers, []events.Server{server})
}

func razed(t *testing.T, s *Service, p *emulator.Project) {
	server := s.Have("node-1")
	p.Change(func(s *emulator.State) { s.Razed = true })
	s.Restart() // it has looked the network up
	s.knowsNothing(events.CloudRequested{}, events.Permanent, `network "`+emulator.Network)
	s.Create("node-2").Fails(events.Permanent, `network "`+emulator.Network)

	seen := s.See(events.CloudRequested{Destroying: true})
	if len(seen.Servers) != 1 || seen.Balancer != nil || !strings.Contains(seen.Missing, emulator.Network) {
		t.Fatalf("the cloud shows %+v", seen)
	}
	s.Delete(server).Succeeds()
	Want(t, "servers", len(p.State().Servers), 0)
}

// Manager returns the Secret and the workload of the cloud's controller manager.
func (s *Service) Manager() (secret corev1.Secret, workload appsv1.DaemonSet) {
	s.t.Helper()
	objects, err := s.Controller()
	s.check(err)
	var kinds []string
	for _, raw := range objects {
		var object struct{ Kind string }
		s.check(json.Unmarshal(raw, &object))
		switch kinds = append(kinds, object.Kind); object.Kind {
		case "Secret":
			s.check(json.Unmarshal(raw, &secret))
			continue
		case "DaemonSet":
			s.check(json.Unmarshal(raw, &workload))
		}
		_, _ = transcript{s}.Write(raw) // only the Secret may hold the key
	}
	Want(s.t, "kinds", kinds, []string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "RoleBinding", "Secret", "DaemonSet"})
	return secret, workload
}

func controller(t *testing.T, c Cloud) {
	s := emulated(t, c)
	secret, before := s.Manager()
	if !slices.ContainsFunc(slices.Collect(maps.Values(secret.Data)), func(v []byte) bool { return bytes.Contains(v, []byte(c.Env[c.Secret])) }) {
		t.Error("the Secret lacks the key")
	}
	pod := before.Spec.Template.Spec
	if before.Namespace != "kube-system" || !pod.HostNetwork || !slices.Contains(pod.Containers[0].Args, "--configure-cloud-routes=false") ||
		!slices.Contains(pod.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists}) {
		t.Errorf("the workload is %+v", before)
	}
	_, again := s.Manager()
	Want(t, "the workload, asked for again", again, before)

	s.Manifest.Cloud.Controller = desired.InstallController
	stamp := s.See(events.CloudRequested{}).Controller
	s.Restart()
	Want(t, "the stamp, from another service", s.See(events.CloudRequested{}).Controller, stamp)

	// A stamp is so short that two keys may share one, and three hardly can.
	stamps := map[string]bool{stamp: true}
	for _, key := range []string{"the-key-that-replaces-it", "the-key-after-that"} {
		c.Emulator.Rekey(key)
		s.Setenv(c.Secret, key)
		stamps[s.See(events.CloudRequested{}).Controller] = true
	}
	Want(t, "new keys change the stamp", len(stamps) > 1, true)
	s.Manifest.Cloud.ControllerImage = "registry.example.com/manager:v1"
	_, after := s.Manager()
	Want(t, "image", after.Spec.Template.Spec.Containers[0].Image, s.Manifest.Cloud.ControllerImage)
	Want(t, "a new key leaves the pods running", maps.Equal(after.Spec.Template.Annotations, before.Spec.Template.Annotations), false)
}
