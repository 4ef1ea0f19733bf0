package machinecontroller

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// Upgrade raises a MachineDeployment's kubelet version, and changes nothing else. It leaves
// one alone that has been paused, deleted or upgraded since the probe.
func Upgrade(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	deployments := plane.API.MachineDeployments()
	return w.Retry(ctx, func(ctx context.Context) error {
		live, err := deployments.Get(ctx, w.MachineDeployment, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && !behind(live, w.Version):
			return nil
		case err != nil:
			return err
		}
		// The webhook may quote what it refuses, and this spec need not be the manifest's.
		spec, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "template", "spec", "providerSpec")
		text, _ := json.Marshal(spec) // it was decoded from JSON
		w.Hide(desired.MachineDeployment{ProviderSpec: desired.Fields{"value": text}}.Sensitive()...)

		patch, _ := json.Marshal(object{ // plain data, which always encodes
			"metadata": object{"resourceVersion": live.GetResourceVersion()},
			"spec":     object{"template": object{"spec": object{"versions": object{"kubelet": w.Version.String()}}}},
		})
		if err := w.CheckOwner(ctx, plane); err != nil {
			return err
		}
		_, err = deployments.Patch(ctx, w.MachineDeployment, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager})
		return err
	})
}

func behind(live *unstructured.Unstructured, version desired.Version) bool {
	kubelet, _, _ := unstructured.NestedString(live.Object, "spec", "template", "spec", "versions", "kubelet")
	paused, _, _ := unstructured.NestedBool(live.Object, "spec", "paused")
	return !paused && live.GetDeletionTimestamp() == nil && kube.ParseVersion(kubelet).Compare(version) < 0
}
