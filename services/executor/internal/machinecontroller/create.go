// Package machinecontroller has the steps on MachineDeployments. They only write the
// object: machine-controller does the rest, and the probe tells how far it has come.
package machinecontroller

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// setLabel ties Machines to their MachineDeployment, as in those that KubeOne made.
const setLabel = "workerset"

// Create makes one of the manifest's MachineDeployments. It leaves one of that name as it is.
func Create(ctx context.Context, w *step.Work) error {
	want, listed := w.Manifest.MachineDeployment(w.MachineDeployment)
	if !listed {
		return fmt.Errorf("the manifest has no MachineDeployment %s", w.MachineDeployment)
	}
	want, err := want.Expand(func(name string) (string, error) {
		secret, err := w.Secret(name)
		w.Hide(secret)
		return secret, err
	})
	if err != nil {
		return err
	}
	w.Hide(want.Sensitive()...) // the webhook may quote what it refuses
	deployment, err := render(want, w.Version)
	if err != nil {
		return err
	}
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return w.Retry(ctx, func(ctx context.Context) error {
		if err := w.CheckOwner(ctx, plane); err != nil {
			return err
		}
		_, err := plane.API.MachineDeployments().Create(ctx, deployment, metav1.CreateOptions{FieldManager: kube.FieldManager})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

type object = map[string]any

func render(d desired.MachineDeployment, kubelet desired.Version) (*unstructured.Unstructured, error) {
	selector, labels := map[string]string{setLabel: d.Name}, map[string]string{}
	maps.Copy(labels, d.Labels)
	maps.Copy(labels, selector)
	// A new server comes before an old one goes, unless it needs that one's address.
	pace := object{"maxSurge": 1, "maxUnavailable": 0}
	var network struct{ CIDR string }
	if json.Unmarshal(d.ProviderSpec["network"], &network) == nil && network.CIDR != "" {
		pace = object{"maxSurge": 0, "maxUnavailable": 1}
	}
	text, err := json.Marshal(object{
		"apiVersion": kube.MachineAPI.String(), "kind": "MachineDeployment",
		"metadata": metav1.ObjectMeta{Name: d.Name, Namespace: metav1.NamespaceSystem, Annotations: d.Annotations},
		"spec": object{
			"replicas": d.Replicas, "minReadySeconds": 0,
			"selector": metav1.LabelSelector{MatchLabels: selector},
			"strategy": object{"type": "RollingUpdate", "rollingUpdate": pace},
			"template": object{
				"metadata": metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Labels: labels, Annotations: d.MachineAnnotations},
				"spec": machineSpec{
					Metadata: metav1.ObjectMeta{Labels: labels, Annotations: d.NodeAnnotations}, Taints: d.Taints,
					Versions: object{"kubelet": kubelet.String()}, ProviderSpec: object{"value": d.ProviderSpec},
				},
			},
		},
	})
	if err != nil {
		return nil, err
	}
	deployment := new(unstructured.Unstructured)
	return deployment, deployment.UnmarshalJSON(text)
}

// A machineSpec's metadata is for the Node.
type machineSpec struct {
	Metadata     metav1.ObjectMeta `json:"metadata"`
	Taints       []desired.Taint   `json:"taints,omitempty"`
	Versions     object            `json:"versions"`
	ProviderSpec object            `json:"providerSpec"`
}
