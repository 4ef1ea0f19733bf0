package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/gitignore"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeconfig"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// kubeconfigOut is where a run that is done leaves the administrator's kubeconfig.
type kubeconfigOut struct {
	app  *app
	file string
}

func (a *app) addKubeconfigOut(flags *pflag.FlagSet) *kubeconfigOut {
	out := &kubeconfigOut{app: a}
	flags.StringVar(&out.file, "kubeconfig-out", "", "the `file` to write or merge the kubeconfig into (default NAME-kubeconfig)")
	return out
}

func (k *kubeconfigOut) path(m *manifest) string { return cmp.Or(k.file, m.Name+"-kubeconfig") }

// check refuses, before the run, a file that its end could not write safely.
func (k *kubeconfigOut) check(ctx context.Context, m *manifest) error {
	if _, err := os.Stat(filepath.Dir(k.file)); err != nil {
		return badInput("--kubeconfig-out: %w", err)
	}
	if m.Cloud.Managed() {
		return nil
	}
	file, err := kubeconfig.Open(k.path(m))
	if err != nil {
		return badInput("the kubeconfig cannot be written: %w\nMove that aside, or name another with --kubeconfig-out", err)
	}
	if gitignore.Tracked(ctx, file.Path) {
		return badInput("git tracks %s, and would commit the administrator's key\nRun git rm --cached %[1]s, or name another file with --kubeconfig-out", file.Path)
	}
	return nil
}

// write is an [epilogue].
func (k *kubeconfigOut) write(ctx context.Context, store *local.Store, m *manifest, report *runReport) (string, error) {
	if m.Cloud.Managed() {
		return "", nil // its provider hands out the credentials
	}
	kubeContext, err := k.save(ctx, store, m)
	if err != nil {
		return "", fmt.Errorf("the run is done, but its kubeconfig was not written: %w\nGet it with pawl kubeconfig", err)
	}
	report.Kubeconfig = k.path(m)
	kubectl := "kubectl --kubeconfig " + report.Kubeconfig
	if kubeContext != "" {
		kubectl += " --context " + kubeContext
	}
	return "To use the cluster: " + kubectl + " get nodes", nil
}

func (k *kubeconfigOut) save(ctx context.Context, store *local.Store, m *manifest) (kubeContext string, err error) {
	admin, err := stream.Kubeconfig.Ask(ctx, store.Stream, m.Name, k.app.desire(m, events.GoalApply))
	if err != nil {
		return "", err
	}
	file, err := kubeconfig.Open(k.path(m))
	if err != nil {
		return "", err
	}
	// Scripts take the file that is named after a cluster to mean that cluster.
	return file.Save([]byte(admin), k.file == "")
}
