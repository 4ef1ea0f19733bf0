package machines_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A configuration is the settings on a host or in a cluster. Its maps are
// replaced and never changed, so a copy keeps what it had.
type configuration struct {
	// content is what is really there, and digests what pawl has noted of it.
	content map[events.Part]string
	digests events.Settings
	// apiRemoved tells that the API server's manifest was taken away.
	apiRemoved bool
}

// sections returns what a manifest says of each part.
func sections(m *desired.Cluster) map[events.Part]string {
	proxy := m.Proxy.HTTP
	return map[events.Part]string{
		events.PartCertificate:       fmt.Sprint(m.Endpoint.AlternativeNames),
		events.PartKubeProxy:         fmt.Sprint(m.KubeProxy, proxy),
		events.PartRuntime:           fmt.Sprint(m.Containerd, proxy),
		events.PartKubelet:           fmt.Sprint(m.Kubelet, proxy),
		events.PartStaticPods:        fmt.Sprint(m.StaticPods),
		events.PartScheduler:         fmt.Sprint(m.Scheduler, proxy),
		events.PartControllerManager: fmt.Sprint(m.ControllerManager, proxy),
		events.PartAPIServer:         fmt.Sprint(m.APIServer, proxy),
		events.PartEtcd:              fmt.Sprint(m.Etcd),
	}
}

// broken tells that a part has a setting with which its program cannot start.
func (c *configuration) broken(part events.Part) bool {
	return strings.Contains(c.content[part], "bad")
}

// write puts the job's parts in place. Those that kubeadm stores come from the
// cluster, if one is given, and the rest from the manifest.
func (j *job) write(to *configuration, from *cluster) {
	content, wanted := map[events.Part]string{}, sections(j.manifest)
	maps.Copy(content, to.content)
	for _, part := range j.Parts {
		content[part] = wanted[part]
		if from != nil && !slices.Contains([]events.Part{events.PartRuntime, events.PartStaticPods}, part) {
			content[part] = from.content[part]
		}
	}
	to.content = content
}

func (j *job) record(in *configuration) {
	digests := events.Settings{}
	maps.Copy(digests, in.digests)
	for _, part := range j.Parts {
		if digests[part] = j.Settings[part]; digests[part] == "" {
			delete(digests, part)
		}
	}
	if in.digests = digests; len(digests) == 0 {
		in.digests = nil // as JSON would have it
	}
}

func (s *sim) revert() {
	m := &s.manifest
	*m = desired.Cluster{
		Name: m.Name, Kubernetes: m.Kubernetes, Endpoint: desired.Endpoint{Host: m.Endpoint.Host},
		ControlPlane: m.ControlPlane, Workers: m.Workers, Network: m.Network, Rollout: m.Rollout,
	}
}
