package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events/desired"
)

const kubeletName, kubeletKey = "kubelet-config", "kubelet"

// Documents are what kubeadm and pawl have stored of a cluster's settings.
type Documents struct {
	Cluster desired.Fields `json:"cluster"`
	Kubelet desired.Fields `json:"kubelet"`
	Record  Record         `json:"record"`
}

// Configuration decodes what pawl reads of the ClusterConfiguration.
func (d Documents) Configuration() (config Configuration, err error) {
	text, err := json.Marshal(d.Cluster)
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	return config, err
}

// Documents reads the stored settings through the API.
func (c *Client) Documents(ctx context.Context) (d Documents, err error) {
	d.Record, err = c.Record(ctx)
	return d, errors.Join(err, c.Stored(ctx, configurationName, configurationKey, &d.Cluster), c.Stored(ctx, kubeletName, kubeletKey, &d.Kubelet))
}

// DocumentsInEtcd reads the documents with no API server. They are not readable if the API
// server encrypts ConfigMaps, or uses another prefix in etcd.
func DocumentsInEtcd(ctx context.Context, get func(context.Context, string) ([]byte, error)) (d Documents, readable bool, err error) {
	for _, doc := range []struct {
		name, key string
		into      any
	}{{configurationName, configurationKey, &d.Cluster}, {kubeletName, kubeletKey, &d.Kubelet}, {recordName, recordKey, &d.Record}} {
		value, err := get(ctx, "/registry/configmaps/kube-system/"+doc.name)
		if err != nil {
			return d, false, err
		}
		if value == nil && doc.name == recordName {
			break
		}
		object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
		stored, ok := object.(*corev1.ConfigMap)
		if !ok {
			return d, false, nil
		}
		if err := yaml.Unmarshal([]byte(stored.Data[doc.key]), doc.into); err != nil {
			return d, false, fmt.Errorf("reading ConfigMap %s: %w", doc.name, err)
		}
	}
	return d, true, nil
}
