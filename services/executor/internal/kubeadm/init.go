package kubeadm

import (
	"bytes"
	"context"
	_ "embed"
	"maps"
	"net"
	"path"
	"slices"

	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

//go:embed init.sh
var initScript string

// Init brings up the first control plane, as far as it can go without the endpoint.
func Init(ctx context.Context, w *step.Work) error {
	named := wantedFiles(w.Manifest)
	encrypted := w.Manifest.StartsEncrypted()
	if encrypted {
		keys, err := newKeys(w)
		if err != nil {
			return err
		}
		stages, err := keyFiles(keys)
		if err != nil {
			return err
		}
		maps.Copy(named, stages)
	}
	return runInit(ctx, w, initScript, named, encrypted)
}

func runInit(ctx context.Context, w *step.Work, script string, named remote.Files, encrypted bool) error {
	if err := resolveSecondAddress(ctx, w); err != nil {
		return err
	}
	config, err := initConfig(w, encrypted)
	if err != nil {
		return err
	}
	files, err := staticPods(ctx, w)
	if err != nil {
		return err
	}
	for _, file := range slices.Collect(maps.Keys(files)) {
		// admin.conf has no rights until the endpoint works, which such a pod may be there to bring about.
		files["init-pods/"+path.Base(file)] = bytes.ReplaceAll(files[file],
			[]byte(`"path":"`+kube.AdminConf+`"`), []byte(`"path":"/etc/kubernetes/super-admin.conf"`))
	}
	files[configFile] = config
	addHostFiles(files, named)
	host.AddSetup(w, files)
	addPatches(w, files)
	return w.Run(ctx, step.Job{Script: library + script, Files: files, Vars: map[string]string{"digest": w.Digest, "api": localAPI(w)}})
}

func localAPI(w *step.Work) string {
	return net.JoinHostPort(w.Target.Host.PrivateAddress, kube.APIPort)
}
