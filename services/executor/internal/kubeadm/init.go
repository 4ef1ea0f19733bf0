package kubeadm

import (
	"context"
	_ "embed"
	"net"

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
	return w.Run(ctx, step.Job{
		Script: library + script,
		Files:  map[string][]byte{configFile: config},
		Vars:   map[string]string{"digest": w.Digest, "api": net.JoinHostPort(w.Target.Host.PrivateAddress, kube.APIPort)},
	})
}
