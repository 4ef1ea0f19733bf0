package kubeadm

import (
	"context"
	_ "embed"
	"errors"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed configure_kube_proxy.sh
var configureKubeProxyScript string

// ConfigureKubeProxy stores kube-proxy's settings, and restarts it node by node.
func ConfigureKubeProxy(ctx context.Context, w *step.Work) error {
	plane, err := w.Enter(ctx, w.Target)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	c, err := effective(ctx, w, plane.API)
	if err != nil {
		return err
	}
	return withRecord(ctx, w, plane.API, func() error {
		if c.kubeProxy == nil && len(w.Manifest.KubeProxy) > 0 {
			return errors.New("the manifest has a kubeProxy section, and the cluster has no kube-proxy")
		}
		if c.kubeProxy == nil {
			return nil
		}
		config, err := documents(initDocument(w), c.cluster, c.kubeProxy)
		if err != nil {
			return err
		}
		return w.Run(ctx, step.Job{Script: library + configureKubeProxyScript, Files: map[string][]byte{configFile: config}})
	})
}
