package kubeadm

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

const storeSettingsScript = `validate_config
run_kubeadm init phase upload-config all --config "$config"`

// StoreSettings puts the manifest's settings where kubeadm's joins and upgrades
// read them. Nothing that runs is changed.
func StoreSettings(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Target)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if err := shareEncryption(ctx, w, plane.API); err != nil {
		return err
	}
	// The nodes' files follow from the settings that are about to be replaced.
	if _, err := step.RetryValue(ctx, w, plane.API.UpdateHistory); err != nil {
		return err
	}
	c, err := effectiveConfig(ctx, w, plane.API)
	if err != nil {
		return err
	}
	config, err := documents(initDocument(w), c.cluster, c.kubelet)
	if err != nil {
		return err
	}
	return withRecord(ctx, w, plane.API, func() error {
		return w.Run(ctx, step.Job{Script: library + storeSettingsScript, Files: map[string][]byte{configFile: config}})
	})
}
