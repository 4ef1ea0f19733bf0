package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const configurationName, configurationKey = "kubeadm-config", "ClusterConfiguration"

// Configuration is what pawl reads of kubeadm's stored ClusterConfiguration.
type Configuration struct {
	ClusterName          string `json:"clusterName"`
	KubernetesVersion    string `json:"kubernetesVersion"`
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint"`
	ImageRepository      string `json:"imageRepository"`

	APIServer struct {
		Program
		CertSANs []string `json:"certSANs"`
	} `json:"apiServer"`
	ControllerManager Program `json:"controllerManager"`
	Scheduler         Program `json:"scheduler"`
	Etcd              struct {
		Local struct {
			Program
			Image
			DataDir string `json:"dataDir"`
		} `json:"local"`
		External *struct{} `json:"external"`
	} `json:"etcd"`
	DNS struct {
		Image
		Disabled bool `json:"disabled"`
	} `json:"dns"`
	Proxy struct {
		Disabled bool `json:"disabled"`
	} `json:"proxy"`
}

// Image overrides where one image comes from.
type Image struct {
	Repository string `json:"imageRepository"`
	Tag        string `json:"imageTag"`
}

// Program returns the stored settings of a static pod.
func (c *Configuration) Program(part events.Part) Program {
	return map[events.Part]Program{
		events.PartAPIServer:         c.APIServer.Program,
		events.PartControllerManager: c.ControllerManager,
		events.PartScheduler:         c.Scheduler,
		events.PartEtcd:              c.Etcd.Local.Program,
	}[part]
}

// Configuration reads kubeadm's configuration, which is empty before init has stored it.
func (c *Client) Configuration(ctx context.Context) (config Configuration, err error) {
	if err := c.Stored(ctx, configurationName, configurationKey, &config); !apierrors.IsNotFound(err) {
		return config, err
	}
	return config, nil
}

// EditConfiguration stores what edit does to kubeadm's configuration. It fails
// if that changed meanwhile.
func (c *Client) EditConfiguration(ctx context.Context, edit func(desired.Fields) error) error {
	configMaps := c.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	stored, err := configMaps.Get(ctx, configurationName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	doc := desired.Fields{}
	if err := yaml.Unmarshal([]byte(stored.Data[configurationKey]), &doc); err != nil {
		return err
	}
	if err := edit(doc); err != nil {
		return err
	}
	text, err := yaml.Marshal(doc)
	if err != nil {
		return err
	}
	stored.Data = with(stored.Data, configurationKey, string(text))
	_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: FieldManager})
	return err
}
