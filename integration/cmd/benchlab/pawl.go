package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pawl/pawl/integration/internal/lab"
)

func (b *bench) byPawl(ctx context.Context) (err error) {
	if b.pawl.install, err = b.converge(ctx, "Installing", lab.PreviousVersion); err != nil {
		return err
	}
	if err := b.settle(ctx); err != nil {
		return err
	}
	if b.pawl.upgrade, err = b.converge(ctx, "Upgrading", lab.DefaultVersion); err != nil {
		return err
	}
	return errors.Join(b.atRest(ctx), b.save(ctx))
}

func (b *bench) converge(ctx context.Context, doing, version string) (time.Duration, error) {
	fmt.Fprintln(b.out, doing, "with pawl.")
	manifest, err := b.Manifest(version, b.Hosts()...)
	if err != nil {
		return 0, err
	}
	if err := b.WriteFile(ctx, lab.Operator, "pawl.yaml", []byte(manifest+"rollout: {maxUnavailable: 30%}\n"), 0o644); err != nil {
		return 0, err
	}
	// The kernel's high-water mark goes with the process, so it is read until then.
	took, err := b.timed(ctx, `pawl apply -y & pid=$!; (while read -r _ peak _ < <(grep VmHWM /proc/$pid/status); do echo $peak >peak; sleep 1; done) & wait $pid`)
	if err != nil {
		return 0, err
	}
	peak, err := b.Output(ctx, lab.Operator, "cat peak")
	kiB, unread := strconv.ParseFloat(peak, 64)
	b.peakMiB = max(b.peakMiB, kiB/1024)
	path, failed := b.Output(ctx, lab.Operator, "pawl audit --critical-path")
	fmt.Fprintln(b.out, path)
	return took, errors.Join(err, unread, failed, b.addIdle(ctx))
}

// atRest takes the median of five, in turns.
func (b *bench) atRest(ctx context.Context) error {
	for _, host := range b.planes() {
		if _, err := b.Output(ctx, host, "pkill -x watcher"); err != nil {
			return err
		}
	}
	commands := []string{
		"ssh -o StrictHostKeyChecking=accept-new ops@" + b.Address("cp1") + " sudo kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes",
		"pawl apply -y", "pawl status",
	}
	samples := make([][]time.Duration, len(commands))
	for range 5 {
		for i, command := range commands {
			took, err := b.timed(ctx, command)
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], took)
		}
	}
	b.ssh, b.apply, b.status = median(samples[0]), median(samples[1]), median(samples[2])
	return nil
}

func (b *bench) save(ctx context.Context) error {
	if b.keep == "" {
		return nil
	}
	for file, format := range map[string]string{"log.jsonl": "json", "log.html": "html"} {
		text, err := b.Output(ctx, lab.Operator, "pawl audit -o "+format)
		if err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(b.keep, 0o777), os.WriteFile(filepath.Join(b.keep, file), []byte(text+"\n"), 0o666)); err != nil {
			return err
		}
	}
	return nil
}
