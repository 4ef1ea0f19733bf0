package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
	"golang.org/x/sync/errgroup"
)

const (
	// label marks the containers and networks that a sweep removes.
	label = "pawl.lab"

	processLimit = 2048

	bootTimeout  = time.Minute
	pollInterval = 100 * time.Millisecond
)

func labelled() client.Filters { return make(client.Filters).Add("label", label) }

func dialDocker(ctx context.Context) (docker *testcontainers.DockerClient, err error) {
	defer func() {
		// testcontainers panics when it finds no engine.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	tclog.SetDefault(tclog.NewNoopLogger()) // Four lines a container would bury a story's own.
	if docker, err = testcontainers.NewDockerClientWithOpts(ctx); err != nil {
		return nil, err
	}
	_, err = docker.Ping(ctx, client.PingOptions{})
	return docker, err
}

// Off cuts a machine's power: its processes die at once, and its disk stays.
func (l *Lab) Off(ctx context.Context, name string) error {
	m, err := l.machine(name)
	if err != nil {
		return err
	}
	_, err = l.docker.ContainerStop(ctx, m.container(), client.ContainerStopOptions{Timeout: new(0)})
	return err
}

// On restores a machine's power, and returns once it has booted.
func (l *Lab) On(ctx context.Context, name string) error {
	m, err := l.machine(name)
	if err != nil {
		return err
	}
	if _, err := l.docker.ContainerStart(ctx, m.container(), client.ContainerStartOptions{}); err != nil {
		return err
	}
	return l.awaitBoot(ctx, name)
}

// Reboot runs a machine's reboot, and returns once it has booted. Unlike Off
// and On, it keeps what is in a tmpfs.
func (l *Lab) Reboot(ctx context.Context, name string) error {
	// The status says nothing: the shell may die before it can exit.
	if _, err := l.Run(ctx, name, "reboot", nil); err != nil {
		return err
	}
	return l.awaitBoot(ctx, name)
}

// Wipe makes a host blank, with a new machine-id and new SSH host keys.
func (l *Lab) Wipe(ctx context.Context, name string) error {
	m, err := l.machine(name)
	if err != nil {
		return err
	}
	if name == LB || name == Operator {
		return fmt.Errorf("%s is not a host", name)
	}
	if err := l.remove(ctx, m.container()); err != nil {
		return err
	}
	if err := l.create(ctx, m); err != nil {
		return err
	}
	return l.restoreOffers(ctx, name)
}

func (l *Lab) createNetworks(ctx context.Context, machines []machine) error {
	for _, s := range (machine{HostOptions: HostOptions{Public: anyPublic(machines)}}).networks() {
		_, err := l.docker.NetworkCreate(ctx, s.name, client.NetworkCreateOptions{
			Internal: true,
			IPAM:     &network.IPAM{Config: []network.IPAMConfig{{Subnet: s.prefix}}},
			Labels:   map[string]string{label: ""},
			// The bridge gets no address, so not even the Docker host can be reached.
			Options: map[string]string{"com.docker.network.bridge.inhibit_ipv4": "true"},
		})
		if err != nil {
			return fmt.Errorf("create network %s: %w", s.name, err)
		}
	}
	return nil
}

// create makes a machine and boots it.
func (l *Lab) create(ctx context.Context, m machine) error {
	description, err := json.Marshal(m)
	if err != nil {
		return err
	}
	endpoint := func(s subnet) *network.EndpointSettings {
		return &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: s.address(m)}}
	}
	first, others := m.networks()[0], m.networks()[1:]
	_, err = testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		Started: true,
		ContainerRequest: testcontainers.ContainerRequest{
			Name:       m.container(),
			Image:      m.Image,
			Entrypoint: []string{"/opt/lab/bin/boot.sh"},
			Labels:     map[string]string{label: string(description)},
			Env: map[string]string{
				"LAB_ROLE":           string(m.Role),
				"LAB_MACHINE_ID":     m.MachineID,
				"LAB_AUTHORIZED_KEY": m.AuthorizedKey,
			},
			ConfigModifier: func(c *container.Config) {
				c.Hostname = cmp.Or(m.Hostname, m.Name)
				c.StopSignal = "SIGKILL"
			},
			HostConfigModifier: m.confine,
			EndpointSettingsModifier: func(endpoints map[string]*network.EndpointSettings) {
				endpoints[first.name] = endpoint(first)
			},
		},
	})
	if err != nil {
		return fmt.Errorf("create %s: %w", m.Name, err)
	}
	// Connected only now, their interfaces are listed after the first.
	for _, s := range others {
		if _, err := l.docker.NetworkConnect(ctx, s.name, client.NetworkConnectOptions{Container: m.container(), EndpointConfig: endpoint(s)}); err != nil {
			return fmt.Errorf("connect %s to %s: %w", m.Name, s.name, err)
		}
	}
	return l.awaitBoot(ctx, m.Name)
}

// confine only ever narrows Docker's defaults. A lab machine must get no
// privilege, capability, device, bind mount or host namespace.
func (m machine) confine(c *container.HostConfig) {
	c.NetworkMode = container.NetworkMode(m.networks()[0].name)
	c.DNS = []netip.Addr{netip.MustParseAddr("127.0.0.1")} // Outside names fail at once.
	c.Memory = m.Memory
	c.PidsLimit = new(int64(processLimit))
	// The second hides the machine's cgroups, so that a host shows the same ones wherever the lab runs.
	c.Tmpfs = map[string]string{"/run": "mode=755", "/sys/fs/cgroup": "mode=755,size=64k"}
	for path, size := range m.Tmpfs {
		c.Tmpfs[path] = "exec,mode=755,size=" + size
	}
}

func (l *Lab) awaitBoot(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	_, err := l.Output(ctx, name, "until systemctl is-system-running; do sleep 0.05; done")
	return err
}

func (l *Lab) remove(ctx context.Context, id string) error {
	_, err := l.docker.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

func (l *Lab) sweep(ctx context.Context) error {
	containers, err := l.docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: labelled()})
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, c := range containers.Items {
		group.Go(func() error { return l.remove(ctx, c.ID) })
	}
	errs := []error{group.Wait()}
	networks, err := l.docker.NetworkList(ctx, client.NetworkListOptions{Filters: labelled()})
	errs = append(errs, err)
	for _, n := range networks.Items {
		_, err := l.docker.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
