package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pawl/pawl/integration/internal/lab"
)

// A scenario is the world in which both sides work.
type scenario struct {
	name string
	// slow gives pulls, downloads and pods' termination the times below. Otherwise they take none.
	slow    bool
	figures []figure
}

const (
	pullTime      = "3s"
	downloadSpeed = "30e6"
	stopTime      = "10s"
)

var scenarios = []scenario{
	{"instant", false, []figure{
		{"install", install, 1, 0.7}, {"upgrade", upgrade, 1.5, 0.9}, {"idle", idleShare, 0.1, 0.03},
		{"apply", idleApply, 5, 3}, {"status", status, 5, 3}, {"memory-mib", memory, 150, 150},
	}},
	{"slow", true, []figure{{"slow-install", install, 0.5, 0.5}, {"slow-upgrade", upgrade, 0.5, 0.5}, {"slow-memory-mib", memory, 150, 150}}},
}

// labOptions gives the slow scenario's hosts memory for their programs and etcd's data. A container's
// own disk may be FUSE, which costs so much CPU that downloads on several hosts would not keep their speed.
func (b *bench) labOptions() lab.Options {
	options := b.options
	if !b.slow {
		return options
	}
	inMemory := lab.HostOptions{Tmpfs: map[string]string{"/usr/local/bin": "1g", "/var/lib/pawl": "2g", "/var/lib/etcd": "1g"}}
	options.Hosts = map[string]lab.HostOptions{}
	for prefix, count := range map[string]int{"cp": options.Planes, "w": options.Workers} {
		for i := range count {
			options.Hosts[fmt.Sprint(prefix, i+1)] = inMemory
		}
	}
	return options
}

// slowDown is for before the install.
func (b *bench) slowDown(ctx context.Context) error {
	if !b.slow {
		return nil
	}
	for _, host := range b.Hosts() {
		if err := b.WriteFile(ctx, host, "/etc/lab/pull-time", []byte(pullTime), 0o644); err != nil {
			return err
		}
	}
	if err := b.Install(ctx, lab.LB, "slowmirror"); err != nil {
		return err
	}
	_, err := b.Output(ctx, lab.LB, "systemctl stop mirror && setsid -f slowmirror -speed "+downloadSpeed+" &>/dev/null </dev/null && "+
		"curl -fsI --retry 9 --retry-connrefused "+lab.Mirror)
	return err
}

// workload has one pod on each worker.
const workload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: work}
spec:
  replicas: %d
  selector: {matchLabels: {app: work}}
  template:
    metadata: {labels: {app: work}, annotations: {lab/stops-after: %s}}
    spec:
      containers: [{name: work, image: work}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: work}}}
`

// settle is for between the install and the upgrade, and is not timed. kubeadm upgrades no cluster whose nodes are not Ready.
func (b *bench) settle(ctx context.Context) error {
	commands := []string{"export KUBECONFIG=/etc/kubernetes/admin.conf", "kubectl wait --for=condition=Ready nodes --all --timeout=5m"}
	if b.slow {
		if err := b.WriteFile(ctx, "cp1", "work.yaml", fmt.Appendf(nil, workload, b.options.Workers, stopTime), 0o644); err != nil {
			return err
		}
		commands = append(commands, "kubectl apply -f work.yaml", "kubectl rollout status deployment work --timeout=5m")
	}
	_, err := b.Output(ctx, "cp1", strings.Join(commands, " && "))
	return err
}
