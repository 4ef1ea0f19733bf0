//go:build lab

package stories

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/moby/go-archive"
	"github.com/moby/moby/api/types/container"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/lab"
	"github.com/pawl/pawl/integration/internal/stack"
)

// closed takes every way out from the stack. Docker publishes no port from an
// internal network, so the test reaches a server at its own address.
const (
	composeServer = "10.78.0.11"
	composePage   = "10.78.0.12"
	closed        = `
services:
  setup: {command: ["-names=nats-1,nats-2,nats-3,` + composeServer + `", init]}
  web: {networks: {bus: {}, clients: {ipv4_address: ` + composePage + `}}}
  nats-1: {networks: {bus: {}, clients: {ipv4_address: ` + composeServer + `}}}
networks:
  clients: {internal: true, ipam: {config: [{subnet: 10.78.0.0/24}]}}
  outside: {internal: true}
`
)

func TestCompose(t *testing.T) {
	c := compose(t)
	c.run("up", "--detach")
	dir := t.TempDir()
	for _, user := range stack.Users {
		c.must(archive.Untar(strings.NewReader(c.run("run", "--rm", "-T", "setup", "export", user)), dir, &archive.TarOptions{NoLchown: true}))
	}
	for _, member := range c.healthy() {
		c.confined(member)
	}

	publisher := stack.Connect(t, c.url(), dir, "publisher")
	id, err := stream.Visit(publisher).Submit(t.Context(), "prod", events.Paused{})
	c.must(err)
	publisher.Close()

	c.run("stop")
	for _, member := range c.members() {
		if member.State.ExitCode != 0 {
			t.Errorf("%s exited %d on SIGTERM", member.Name, member.State.ExitCode)
		}
	}
	c.run("down")

	// New containers take the old passwords and CA, and have what was published.
	c.run("up", "--detach")
	c.healthy()
	ctx, cancel := context.WithTimeout(t.Context(), patience*time.Second)
	defer cancel()
	c.must(stream.Visit(stack.Connect(t, c.url(), dir, "auditor")).Follow(ctx, "prod", stream.Head{}, func(r stream.Record) bool { return r.Cause != id }))
	c.says(c.exec("curl", "-fsS", "--noproxy", "*", "--header", "Host: localhost", "http://"+composePage+":9464/"), `<title>Fleet`)
	stack.CheckRoles(t, c.url(), dir)
}

// A composition is compose.yaml as a project of its own, on internal networks.
type composition struct {
	story
	command []string
}

func compose(t *testing.T) composition {
	stack.BuildImages(t)
	for i := range 3 {
		t.Setenv(fmt.Sprintf("NATS_%d_PORT", i+1), "0")
	}
	t.Setenv("PAWL_WEB_PORT", "0")
	t.Setenv("PAWL_MEMORY", "1g") // for each of 17 containers
	c := composition{story{T: t}, []string{"docker", "compose"}}
	if exec.Command("docker", "compose", "version").Run() != nil {
		c.command = []string{"docker-compose"}
	}
	override := filepath.Join(t.TempDir(), "closed.yaml")
	c.must(os.WriteFile(override, []byte(closed), 0o600))
	c.command = append(c.command, "--project-name", "pawl-story", "--profile", "web", "--file", stack.Path(t, "compose.yaml"), "--file", override)
	c.run("down", "--volumes") // that of a story that was killed
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.run("logs", "--no-color", "--tail", "30"))
		}
		c.run("down", "--volumes")
	})
	return c
}

func (c composition) run(args ...string) string {
	c.Helper()
	return c.exec(append(c.command, args...)...)
}

func (c composition) exec(args ...string) string {
	c.Helper()
	var stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		c.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func (c composition) url() string { return "tls://" + composeServer + ":4222" }

func (c composition) members() (members []container.InspectResponse) {
	c.Helper()
	ids := strings.Fields(c.run("ps", "--all", "--quiet"))
	c.must(json.Unmarshal([]byte(c.exec(append([]string{"docker", "inspect"}, ids...)...)), &members))
	return members
}

func serviceOf(member container.InspectResponse) string {
	return member.Config.Labels["com.docker.compose.service"]
}

// healthy waits for every health check to pass, and returns what is running.
func (c composition) healthy() []container.InspectResponse {
	c.Helper()
	running, err := backoff.Retry(c.Context(), func() (running []container.InspectResponse, _ error) {
		for _, member := range c.members() {
			if serviceOf(member) == "setup" {
				continue
			}
			if health := member.State.Health; health == nil || health.Status != container.Healthy {
				return nil, fmt.Errorf("%s is %s, and not healthy", member.Name, member.State.Status)
			}
			running = append(running, member)
		}
		return running, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(3*time.Minute))
	c.must(err)
	replicas := map[string]int{}
	for _, member := range running {
		replicas[serviceOf(member)]++
	}
	c.equal("replicas", fmt.Sprint(replicas), "map[controller:2 executor:2 hetzner:2 ibm:2 nats-1:1 nats-2:1 nats-3:1 openstack:2 probe:2 web:1]")
	return running
}

// confined requires that a container can do and see no more than it must.
func (c composition) confined(member container.InspectResponse) {
	c.Helper()
	host := member.HostConfig
	c.equal(member.Name, fmt.Sprint(member.Config.User, " ", host.ReadonlyRootfs, " ", host.CapDrop, " ", host.CapAdd), "65532:65532 true [ALL] []")
	own, _, _ := strings.Cut(serviceOf(member), "-")
	published := map[string]string{"nats": "127.0.0.1 4222/tcp", "web": "127.0.0.1 9464/tcp"}
	for port, bindings := range host.PortBindings {
		for _, binding := range bindings {
			c.equal("what "+member.Name+" publishes", fmt.Sprint(binding.HostIP, " ", port), published[own])
		}
	}
	for _, mount := range member.Mounts {
		if mount.Destination != "/var/lib/nats" {
			c.equal("what "+member.Name+" mounts", fmt.Sprint(mount.Name, " writable: ", mount.RW), "pawl-story_"+own+" writable: false")
		}
	}
}

// The real systemd checks the units, and the real programs the files that they name.
func TestUnits(t *testing.T) {
	stack.BuildImages(t)
	s := begin(t, lab.Options{Planes: 1, WithoutPawl: true})
	s.must(s.CopyIn(t.Context(), "cp1", stack.Path(t, "dist/image/bin"), "."))
	s.must(s.CopyIn(t.Context(), "cp1", stack.Path(t, "deploy"), "."))
	s.on("cp1", `install bin/* /usr/local/bin && cp -r deploy/nats /etc && cp deploy/systemd/*.service /etc/systemd/system &&
		install -Dm644 deploy/systemd/sysusers.conf /etc/sysusers.d/pawl.conf`)
	s.on("cp1", "systemd-sysusers && id pawl-nats && id pawl-executor")
	for _, unit := range []string{"pawl@executor.service", "pawl-nats.service"} {
		s.equal("systemd's complaints", s.on("cp1", "systemd-analyze verify --man=no %s 2>&1", unit), "")
		s.Log(s.on("cp1", "set -o pipefail; systemd-analyze security --offline=yes --threshold=20 %s | tail -n1", unit))
	}
	s.on("cp1", "pawl-setup -dir credentials init && cp -r credentials/nats /etc/nats/private")
	s.says(s.on("cp1", "cd /etc/nats && nats-server --config server.conf --name cp1 --routes nats://cp1:6222 -t 2>&1"), `is valid`)
}
