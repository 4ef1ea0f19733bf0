package kubeadm

import (
	"context"
	_ "embed"
	"errors"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed configure_kube_proxy.sh
var configureKubeProxyScript string

// ConfigureKubeProxy stores kube-proxy's settings, and restarts it node by node.
func ConfigureKubeProxy(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Target)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	c, err := effectiveConfig(ctx, w, plane.API)
	if err != nil {
		return err
	}
	return withRecord(ctx, w, plane.API, func() error {
		if w.Manifest.WithoutKubeProxy() {
			return leaveKubeProxy(ctx, w, plane.API)
		}
		if c.kubeProxy == nil && len(w.Manifest.KubeProxy) > 0 {
			return errors.New("the manifest has a kubeProxy section, and the cluster has no kube-proxy")
		}
		if c.kubeProxy == nil {
			return nil
		}
		if err := errors.Join(disableKubeProxy(c.cluster, false), storeKubeProxy(ctx, w, plane.API, true)); err != nil {
			return err
		}
		config, err := documents(initDocument(w), c.cluster, c.kubeProxy)
		if err != nil {
			return err
		}
		job := step.Job{Script: library + addonEditsLibrary + configureKubeProxyScript, Files: map[string][]byte{configFile: config}}
		o := overwrite{w: w, api: plane.API, addons: []string{"kube-proxy"}}
		if err := o.preserveEdits(ctx, job.Files); err != nil {
			return err
		}
		return w.Run(ctx, job)
	})
}

// leaveKubeProxy deletes nothing: Services would stop working if what replaces it does not yet.
func leaveKubeProxy(ctx context.Context, w *step.Work, api *kube.Client) error {
	w.Say("kubeadm will no longer install kube-proxy; if its DaemonSet exists, delete that once its replacement works")
	return storeKubeProxy(ctx, w, api, false)
}

// storeKubeProxy tells kubeadm's upgrades whether to install it.
func storeKubeProxy(ctx context.Context, w *step.Work, api *kube.Client, wanted bool) error {
	return w.Retry(ctx, func(ctx context.Context) error {
		if stored, err := api.Configuration(ctx); err != nil || stored.Proxy.Disabled != wanted {
			return err
		}
		return editStoredConfig(ctx, api, func(cluster desired.Fields) error { return disableKubeProxy(cluster, !wanted) })
	})
}
