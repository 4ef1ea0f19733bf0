// Package lab runs test hosts for pawl: unprivileged containers on an internal
// network, with real sshd, kubeadm, etcd and control plane, and stand-ins for
// systemd, the container runtime and the kubelet. docs/lab.md is its manual.
package lab

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

// The machines that every lab has beside its hosts.
const (
	LB       = "lb"
	Operator = "operator"
)

// These keep the addresses of control planes, workers and guests apart.
const maxPlanes, maxWorkers = 9, 19

// Options describe a lab.
type Options struct {
	Planes, Workers int

	// Versions are the Kubernetes releases on offer; by default, DefaultVersion.
	Versions []string

	// Debian is the suite that every machine runs; by default, bookworm.
	Debian string

	// Hosts sets some hosts apart, by their lab names: cp1, w1 and so on.
	Hosts map[string]HostOptions

	// WithoutPawl leaves the checkout's pawl unbuilt, and out of the operator.
	WithoutPawl bool
}

// HostOptions set one host apart. They outlast a wipe.
type HostOptions struct {
	// Hostname is by default the lab name, which the manifest gives either way.
	Hostname string

	// Public adds a first interface on a second network. The manifest then has
	// that address as address, and the usual one as privateAddress.
	Public bool

	// Tmpfs maps paths to sizes, such as "1m". A host cannot unmount them.
	Tmpfs map[string]string

	// MachineID is by default random.
	MachineID string
}

// A Lab is a set of machines. There is one at a time on a Docker engine, as
// their addresses are fixed. Its methods may be called concurrently.
type Lab struct {
	docker   *testcontainers.DockerClient
	builder  *builder
	lock     *flock.Flock
	machines map[string]machine
}

// Up builds what is missing and starts a lab of blank hosts. It waits for any
// lab that a live process started, and replaces any other.
func Up(ctx context.Context, opts Options) (*Lab, error) {
	machines, err := opts.machines()
	if err != nil {
		return nil, err
	}
	l, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.acquire(ctx); err != nil {
		return nil, err
	}
	if err := l.start(ctx, opts, machines); err != nil {
		return nil, errors.Join(err, l.Down(context.WithoutCancel(ctx)))
	}
	return l, nil
}

// Attach finds the machines that an earlier Up left, which may be none.
func Attach(ctx context.Context) (*Lab, error) {
	l, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	containers, err := l.docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: labelled()})
	if err != nil {
		return nil, err
	}
	for _, c := range containers.Items {
		var m machine
		if json.Unmarshal([]byte(c.Labels[label]), &m) == nil {
			l.machines[m.Name] = m
		}
	}
	return l, nil
}

// Down removes every machine and network. Images and caches stay.
func (l *Lab) Down(ctx context.Context) error {
	return errors.Join(l.sweep(ctx), l.lock.Unlock(), l.docker.Close())
}

// Hosts lists the control planes and then the workers.
func (l *Lab) Hosts() []string { return append(l.named(rolePlane), l.named(roleWorker)...) }

func (l *Lab) named(r role) []string {
	names := slices.SortedFunc(maps.Keys(l.machines), func(a, b string) int { return cmp.Compare(l.machines[a].Number, l.machines[b].Number) })
	return slices.DeleteFunc(names, func(name string) bool { return l.machines[name].Role != r })
}

func (l *Lab) machine(name string) (machine, error) {
	m, ok := l.machines[name]
	if !ok {
		return m, fmt.Errorf("no running lab has a machine %q", name)
	}
	return m, nil
}

func connect(ctx context.Context) (*Lab, error) {
	// The reaper's image cannot always be pulled, and would end a lab that is
	// meant to outlive its process. Up sweeps by label instead.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return nil, err
	}
	docker, err := dialDocker(ctx)
	if err != nil {
		return nil, fmt.Errorf("the lab needs a running Docker engine: %w", err)
	}
	b, err := newBuilder(ctx, docker)
	if err != nil {
		return nil, err
	}
	return &Lab{docker: docker, builder: b, lock: flock.New(filepath.Join(b.cache, "lock")), machines: map[string]machine{}}, nil
}

func (l *Lab) acquire(ctx context.Context) error {
	if ok, err := l.lock.TryLock(); ok || err != nil {
		return err
	}
	l.builder.say("waiting for another process's lab to end")
	_, err := l.lock.TryLockContext(ctx, pollInterval)
	return err
}

func (l *Lab) start(ctx context.Context, opts Options, machines []machine) error {
	versions := opts.Versions
	if len(versions) == 0 {
		versions = []string{DefaultVersion}
	}
	image, err := l.builder.image(ctx, cmp.Or(opts.Debian, "bookworm"), versions)
	if err != nil {
		return err
	}
	publicKey, privateKey, err := newKey()
	if err != nil {
		return err
	}
	operatorFiles := bundle{"root/.ssh/id_ed25519": {data: privateKey, mode: 0o600}}
	if !opts.WithoutPawl {
		pawl, err := l.builder.program(ctx, "./cmd/pawl", "pawl", "")
		if err != nil {
			return err
		}
		operatorFiles["usr/local/bin/pawl"] = executable(pawl)
	}

	if err := l.sweep(ctx); err != nil {
		return err
	}
	if err := l.createNetworks(ctx, machines); err != nil {
		return err
	}
	for _, m := range machines {
		m.Image, m.Versions, m.AuthorizedKey = image, versions, publicKey
		l.machines[m.Name] = m
	}
	// No machine is cancelled half made, where Down could miss it.
	var group errgroup.Group
	for _, m := range l.machines {
		group.Go(func() error {
			if err := l.create(ctx, m); err != nil {
				return err
			}
			switch m.Name {
			case LB:
				return l.Balancer(ctx, BalancerOn)
			case Operator:
				return l.upload(ctx, Operator, operatorFiles)
			}
			return nil
		})
	}
	return group.Wait()
}

func newKey() (public string, private []byte, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return "", nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", nil, err
	}
	return string(ssh.MarshalAuthorizedKey(signer.PublicKey())), pem.EncodeToMemory(block), nil
}
