package kube

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
)

const recordName, recordKey = "pawl-settings", "record.json"

// Record says which of kubeadm's stored settings came from the manifest, so that
// pawl can take those back and leave the rest.
type Record struct {
	Digests events.Settings `json:"digests"`
	// Keys are the flags, fields or names that each part set.
	Keys map[events.Part][]string `json:"keys"`
	// CloudController is what runs the controller that pawl installed.
	CloudController []Workload `json:"cloudController,omitempty"`
	// EncryptionKey is the SHA-256 of the one file of keys that control planes may be given.
	EncryptionKey string `json:"encryptionKey,omitempty"`

	// Rotations are those in progress.
	Rotations map[events.Keys]events.Published `json:"rotations,omitempty"`

	resourceVersion string
}

// Workload names a Deployment, a DaemonSet or the like.
type Workload struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// KubeProxy is the DaemonSet that kubeadm installs.
var KubeProxy = SystemDaemonSet("kube-proxy")

// SystemDaemonSet names a DaemonSet in kube-system.
func SystemDaemonSet(name string) Workload {
	return Workload{"daemonsets", metav1.NamespaceSystem, name}
}

// SectionsFile has a control plane's copy of [desired.Cluster.Applied]: a line with its digest, and then its JSON.
// An older copy has no name, and only what [desired.Cluster.WithSections] takes.
const SectionsFile = "/var/lib/pawl/sections"

// Has reports whether a workload exists.
func (c *Client) Has(ctx context.Context, w Workload) (bool, error) {
	err := c.AppsV1().RESTClient().Get().Namespace(w.Namespace).Resource(w.Resource).Name(w.Name).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Record reads the cluster's record, which is empty if there is none.
func (c *Client) Record(ctx context.Context) (record Record, err error) {
	record = Record{Digests: events.Settings{}, Keys: map[events.Part][]string{}}
	record.resourceVersion, err = c.stored(ctx, recordName, recordKey, &record)
	if !apierrors.IsNotFound(err) {
		return record, err
	}
	return record, nil
}

// EditRecord stores what edit does to the cluster's record.
func (c *Client) EditRecord(ctx context.Context, edit func(*Record)) error {
	record, err := c.Record(ctx)
	if err != nil {
		return err
	}
	edit(&record)
	return c.store(ctx, recordName, recordKey, record, record.resourceVersion)
}

// store writes a ConfigMap in kube-system. With a version, it fails if that has changed.
func (c *Client) store(ctx context.Context, name, key string, value any, resourceVersion string) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	object := corev1.ConfigMap(name, metav1.NamespaceSystem).WithData(map[string]string{key: string(text)})
	if resourceVersion != "" {
		object.WithResourceVersion(resourceVersion)
	}
	_, err = c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(ctx, object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	return err
}

// Stored decodes a YAML document from a ConfigMap in kube-system.
func (c *Client) Stored(ctx context.Context, name, key string, into any) error {
	_, err := c.stored(ctx, name, key, into)
	return err
}

func (c *Client) stored(ctx context.Context, name, key string, into any) (resourceVersion string, err error) {
	stored, err := c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = yaml.Unmarshal([]byte(stored.Data[key]), into)
	}
	if err != nil {
		return "", fmt.Errorf("reading ConfigMap %s: %w", name, err)
	}
	return stored.ResourceVersion, nil
}
