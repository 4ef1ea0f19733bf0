package request

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/gitignore"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeconfig"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// A KubeconfigFile is where a run that is done leaves the administrator's kubeconfig.
type KubeconfigFile struct{ file string }

// KubeconfigFlag adds the flag that names the file.
func KubeconfigFlag(flags *pflag.FlagSet) *KubeconfigFile {
	k := new(KubeconfigFile)
	flags.StringVar(&k.file, "kubeconfig-out", "", "the `file` to write or merge the kubeconfig into (default NAME-kubeconfig)")
	return k
}

func (k *KubeconfigFile) path(m *manifest.Manifest) string {
	return cmp.Or(k.file, m.KubeconfigFile)
}

// wanted reports whether there is one to write. A provider hands out the credentials itself.
func (k *KubeconfigFile) wanted(m *manifest.Manifest) bool {
	return k != nil && !m.Cloud.Managed() && m.Access.WritesAdmin()
}

// check refuses, before the run, a file that could not be written safely after it.
func (k *KubeconfigFile) check(ctx context.Context, m *manifest.Manifest) error {
	if _, err := os.Stat(filepath.Dir(k.file)); err != nil {
		return exit.BadInput("--kubeconfig-out: %w", err)
	}
	if k.file != "" && !m.Access.WritesAdmin() {
		return exit.BadInput("--kubeconfig-out names a file, and the manifest's access.adminKubeconfig says that none is written")
	}
	if !k.wanted(m) {
		return nil
	}
	file, err := kubeconfig.Open(k.path(m))
	if err != nil {
		return exit.BadInput("the kubeconfig cannot be written: %w\nMove that aside, or name another with --kubeconfig-out", err)
	}
	if gitignore.Tracked(ctx, file.Path) {
		return exit.BadInput("git tracks %s, and would commit the administrator's key\nRun git rm --cached %[1]s, or name another file with --kubeconfig-out", file.Path)
	}
	return nil
}

// write saves the kubeconfig, and returns advice on how to use it.
func (k *KubeconfigFile) write(ctx context.Context, client *stream.Client, m *manifest.Manifest, want events.Desired) (string, error) {
	kubeContext, err := k.save(ctx, client, m, want)
	if err != nil {
		return "", fmt.Errorf("the run is done, but its kubeconfig was not written: %w\nGet it with pawl kubeconfig", err)
	}
	kubectl := "kubectl --kubeconfig " + k.path(m)
	if kubeContext != "" {
		kubectl += " --context " + kubeContext
	}
	return "To use the cluster: " + kubectl + " get nodes", nil
}

func (k *KubeconfigFile) save(ctx context.Context, client *stream.Client, m *manifest.Manifest, want events.Desired) (kubeContext string, err error) {
	admin, err := stream.Kubeconfig.Named(client.As).Ask(ctx, client, m.Name, want)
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
