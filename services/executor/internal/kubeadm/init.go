package kubeadm

import (
	"bytes"
	"context"
	_ "embed"
	"net"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed init.sh
var initScript string

// Init brings up the first control plane, as far as it can go without the endpoint.
func Init(ctx context.Context, w *step.Work) error { return runInit(ctx, w, initScript) }

func runInit(ctx context.Context, w *step.Work, script string) error {
	config, err := initConfig(w)
	if err != nil {
		return err
	}
	files := staticPods(w)
	for name, pod := range w.Manifest.StaticPods {
		// admin.conf has no rights until the endpoint works, which such a pod may be there to bring about.
		files["init-pods/"+name+".yaml"] = bytes.ReplaceAll(pod,
			[]byte(`"path":"`+kube.AdminConf+`"`), []byte(`"path":"/etc/kubernetes/super-admin.conf"`))
	}
	files[configFile] = config
	return w.Run(ctx, step.Job{Script: library + script, Files: files, Vars: map[string]string{"digest": w.Digest, "api": localAPI(w)}})
}

func localAPI(w *step.Work) string {
	return net.JoinHostPort(w.Target.Host.PrivateAddress, kube.APIPort)
}

// staticPods returns the files of the manifest's static pods, which only control planes run.
func staticPods(w *step.Work) map[string][]byte {
	files := map[string][]byte{}
	if w.Target.Role == events.ControlPlane {
		for name, pod := range w.Manifest.StaticPods {
			files["static-pods/"+name+".yaml"] = pod
		}
	}
	return files
}
