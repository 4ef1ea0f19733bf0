// Package addons has the steps that put objects into the cluster.
package addons

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"text/template"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

const (
	flannelImage       = "ghcr.io/flannel-io/flannel:v0.28.11"
	flannelPluginImage = "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1"
	policyImage        = "registry.k8s.io/networking/kube-network-policies:v1.1.1"
)

var (
	//go:embed flannel.yaml
	flannelManifest string
	//go:embed network_policy.yaml
	policyManifest string
)

// NetworkImages returns the images that every node needs for pawl's pod network.
func NetworkImages(network events.PodNetwork) []string {
	if network.Policy {
		return []string{flannelImage, flannelPluginImage, policyImage}
	}
	return []string{flannelImage, flannelPluginImage}
}

// InstallNetwork installs what the cluster lacks of flannel and of the controller
// for NetworkPolicy. The probe sees whether they work on each node.
func InstallNetwork(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	// The controller goes first, since a cluster that has flannel no longer counts as new.
	if w.PodNetwork.Policy {
		manifest, err := render(policyManifest, networkValues{Name: kube.NetworkPolicy, Image: policyImage})
		if err == nil {
			err = installOnce(ctx, w, plane.API, kube.NetworkPolicy, manifest)
		}
		if err != nil {
			return err
		}
	}
	manifest, err := renderFlannel(w.Manifest.Network.Pods, cmp.Or(w.PodNetwork.Backend, desired.VXLAN))
	if err != nil {
		return err
	}
	return installOnce(ctx, w, plane.API, kube.Flannel, manifest)
}

// installOnce applies the manifest only if its DaemonSet does not exist, so that edits to the
// DaemonSet are kept.
func installOnce(ctx context.Context, w *step.Work, api *kube.Client, name string, manifest []byte) error {
	installed, err := step.RetryValue(ctx, w, func(ctx context.Context) (bool, error) { return api.Has(ctx, kube.SystemDaemonSet(name)) })
	if installed || err != nil {
		return err
	}
	return apply(ctx, w, api, manifest)
}

type networkValues struct {
	Name, Image, PluginImage string
	Pods                     netip.Prefix
	Backend                  desired.Backend
}

// renderFlannel validates both values first, so that neither can inject text into the template.
func renderFlannel(podRange string, backend desired.Backend) ([]byte, error) {
	pods, err := netip.ParsePrefix(podRange)
	if err != nil {
		return nil, err
	}
	if backend != desired.VXLAN && backend != desired.WireGuard {
		return nil, &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf("flannel had the backend %q, which pawl does not set up", backend), Fix: "set network.backend"}
	}
	return render(flannelManifest, networkValues{kube.Flannel, flannelImage, flannelPluginImage, pods, backend})
}

func render(text string, values networkValues) ([]byte, error) {
	var manifest bytes.Buffer
	err := template.Must(template.New("").Parse(text)).Execute(&manifest, values)
	return manifest.Bytes(), err
}
