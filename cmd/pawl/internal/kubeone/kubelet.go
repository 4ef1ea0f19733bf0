package kubeone

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/pawl/pawl/events/desired"
)

// kubeletLimits has the names of KubeletConfiguration's fields.
type kubeletLimits struct {
	SystemReserved              map[string]string `key:"systemReserved" json:"systemReserved,omitempty"`
	KubeReserved                map[string]string `key:"kubeReserved" json:"kubeReserved,omitempty"`
	EvictionHard                map[string]string `key:"evictionHard" json:"evictionHard,omitempty"`
	MaxPods                     *int              `key:"maxPods" json:"maxPods,omitempty"`
	ImageGCHighThresholdPercent *int              `key:"imageGCHighThresholdPercent" json:"imageGCHighThresholdPercent,omitempty"`
	ImageGCLowThresholdPercent  *int              `key:"imageGCLowThresholdPercent" json:"imageGCLowThresholdPercent,omitempty"`
	ImageMinimumGCAge           desired.Duration  `key:"imageMinimumGCAge" json:"imageMinimumGCAge,omitzero"`
	ImageMaximumGCAge           desired.Duration  `key:"imageMaximumGCAge" json:"imageMaximumGCAge,omitzero"`
}

func (c *converter) kubelet() {
	c.out.Kubelet = c.sharedLimits()
	logging := c.in.LoggingConfig
	if c.in.APIVersion == v1beta2 {
		logging.ContainerLogMaxSize = cmp.Or(logging.ContainerLogMaxSize, "100Mi")
	}
	maps.Copy(c.out.Kubelet, fieldsOf(struct {
		Size    string   `json:"containerLogMaxSize,omitempty"`
		Files   int      `json:"containerLogMaxFiles,omitempty"`
		Ciphers []string `json:"tlsCipherSuites,omitempty"`
	}{logging.ContainerLogMaxSize, logging.ContainerLogMaxFiles, c.in.TLSCipherSuites.Kubelet}))
}

// sharedLimits returns the limits of the whole cluster, and gives each converted host those that are its own.
// Limits that all hosts agree on are the cluster's.
func (c *converter) sharedLimits() desired.Fields {
	common, hosts := fieldsOf(c.in.KubeletConfig), c.allHosts()
	limitsOf := func(h host) desired.Fields {
		own := maps.Clone(common)
		maps.Copy(own, fieldsOf(h.Kubelet))
		return own
	}
	if len(hosts) > 0 && !slices.ContainsFunc(hosts, func(h host) bool { return !reflect.DeepEqual(limitsOf(h), limitsOf(hosts[0])) }) {
		return limitsOf(hosts[0])
	}
	// A host's mapping takes the place of the cluster's in KubeOne, where a kubelet would merge the two.
	shared := maps.Clone(common)
	for _, h := range hosts {
		maps.DeleteFunc(shared, func(key string, value json.RawMessage) bool {
			return value[0] == '{' && fieldsOf(h.Kubelet)[key] != nil
		})
	}
	for i, h := range hosts {
		own := limitsOf(h)
		maps.DeleteFunc(own, func(key string, value json.RawMessage) bool { return bytes.Equal(value, shared[key]) })
		if planes := len(c.out.ControlPlane); len(own) > 0 && i < planes {
			c.out.ControlPlane[i].Kubelet = own
		} else if len(own) > 0 {
			c.out.Workers[i-planes].Kubelet = own
		}
	}
	return shared
}
