package kubeadm

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/services/executor/internal/edits"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed addon_edits.sh
var addonEditsLibrary string

// addonEditsFile has a line "KIND NAME TYPE BASE64" for each patch.
const addonEditsFile = "addon-edits"

// An addonObject is one of the objects that kubeadm prints for an add-on.
type addonObject struct {
	metav1.PartialObjectMetadata
	text []byte
}

func addonObjects(stream []byte) (objects []addonObject) {
	for text := range bytes.SplitSeq(stream, []byte("\n---")) {
		object := addonObject{text: text}
		if yaml.Unmarshal(text, &object.PartialObjectMetadata) == nil && object.Kind != "" {
			objects = append(objects, object)
		}
	}
	return objects
}

// preserveAddonEdits does for the objects of CoreDNS and kube-proxy what preserveFileEdits does
// for a file. kubeadm takes a patch only for CoreDNS's Deployment, so the job
// applies the others once kubeadm has replaced their objects.
func (o *overwrite) preserveAddonEdits(ctx context.Context, unedited []int, files map[string][]byte) error {
	// kubeadm itself keeps the first three.
	rules := edits.Rules{Replace: slices.Concat([]string{"spec.replicas", "data.Corefile", "data.config.conf"}, proxyVariables), Upgrade: o.upgrades()}
	if o.w.Manifest.Kubeadm.ImageRepository != "" {
		rules.Replace = append(rules.Replace, "image.repository")
	}
	for _, addon := range o.addons {
		var earlier []addonObject
		for _, id := range unedited {
			earlier = append(earlier, addonObjects(o.generator.file(id, addon+".yaml"))...)
		}
		for _, next := range addonObjects(o.generator.file(o.next, addon+".yaml")) {
			patch, err := o.preserveObjectEdits(ctx, next, earlier, rules)
			if err != nil {
				return fmt.Errorf("%s %s: %w", next.Kind, next.Name, err)
			}
			if patch.JSON == nil {
				continue
			}
			if next.Kind == "Deployment" {
				files[patchFile("corednsdeployment", patch)] = patch.JSON
				continue
			}
			files[addonEditsFile] = fmt.Appendln(files[addonEditsFile], strings.ToLower(next.Kind), next.Name, patch.Type, base64.StdEncoding.EncodeToString(patch.JSON))
		}
	}
	return nil
}

// preserveObjectEdits also treats the API server's defaults as edits, which does no harm.
func (o *overwrite) preserveObjectEdits(ctx context.Context, next addonObject, earlier []addonObject, rules edits.Rules) (edits.Patch, error) {
	resource, _ := meta.UnsafeGuessKindToResource(next.GroupVersionKind())
	live, err := step.RetryValue(ctx, o.w, func(ctx context.Context) ([]byte, error) {
		object, err := o.api.Dynamic.Resource(resource).Namespace(next.Namespace).Get(ctx, next.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return object.MarshalJSON()
	})
	if live == nil {
		return edits.Patch{}, err
	}
	versions := edits.Versions{Live: live, Next: next.text}
	for _, object := range earlier {
		if object.Kind == next.Kind && object.Name == next.Name {
			versions.Unedited = append(versions.Unedited, object.text)
		}
	}
	return edits.Preserve(versions, rules)
}
