package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/lab"
)

func (b *bench) byHand(ctx context.Context) (err error) {
	for _, file := range []string{"cmd/benchlab/baseline.sh", "cmd/benchlab/network.yaml", "stories/testdata/kubeadm-host.sh"} {
		if err := b.CopyIn(ctx, lab.Operator, "integration/"+file, "."); err != nil {
			return err
		}
	}
	var hosts string
	for _, name := range b.Hosts() {
		hosts += " " + name + "=" + b.Address(name)
	}
	var runtime []string
	for _, name := range []string{"containerd", "runc", "cni-plugins"} {
		runtime = append(runtime, lab.Download(name).URL, lab.Download(name).Checksums)
	}
	next, err := desired.ParseVersion(lab.DefaultVersion)
	if err != nil {
		return err
	}
	script := fmt.Sprintf("endpoint=%s mirror=%s ignore=%s runtime='%s' etcd=%s bash baseline.sh ",
		lab.Endpoint, lab.Mirror, lab.IgnoredPreflightErrors, strings.Join(runtime, " "), desired.Upgrade{}.EtcdBefore(next))
	fmt.Fprintln(b.out, "Installing by hand.")
	if b.baseline.install, err = b.timed(ctx, script+"install "+lab.PreviousVersion+hosts); err != nil {
		return err
	}
	if err := b.settle(ctx); err != nil {
		return err
	}
	fmt.Fprintln(b.out, "Upgrading by hand.")
	b.baseline.upgrade, err = b.timed(ctx, script+"upgrade "+lab.DefaultVersion+hosts)
	return err
}
