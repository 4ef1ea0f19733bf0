package sim

import (
	"maps"
	"reflect"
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

// sections returns what a manifest says of each part that it mentions.
func sections(m *desired.Cluster) map[events.Part]string {
	said, proxy := map[events.Part]string{}, m.Proxy.HTTP
	say := func(part events.Part, section any, proxy string) {
		if !reflect.ValueOf(section).IsZero() || proxy != "" {
			said[part] = string(encode(section)) + proxy
		}
	}
	say(events.PartCertificate, m.Endpoint.AlternativeNames, "")
	say(events.PartKubeProxy, m.KubeProxy, proxy)
	say(events.PartRuntime, m.Containerd, proxy)
	say(events.PartKubelet, m.Kubelet, proxy)
	say(events.PartStaticPods, m.StaticPods, "")
	say(events.PartScheduler, m.Scheduler, proxy)
	say(events.PartControllerManager, m.ControllerManager, proxy)
	say(events.PartAPIServer, m.APIServer, proxy)
	say(events.PartEtcd, m.Etcd, "")
	return said
}

// admission is the part of the files that the API server reads.
const admission = events.PartFiles + "/" + events.PartAPIServer

// sectionsFor adds what the manifest says of one host's setup.
func sectionsFor(m *desired.Cluster, want desired.Host, plane bool) map[events.Part]string {
	said, g := sections(m), m.Group(want.Group)
	if len(g.Kubelet) > 0 {
		said[events.PartOwnKubelet] = string(encode(g.Kubelet))
	}
	if len(m.Sysctl)+len(g.Sysctl) > 0 {
		said[events.PartSysctl] = string(encode([]any{m.Sysctl, g.Sysctl}))
	}
	if plane && len(m.Files) > 0 {
		said[admission] = string(m.Files[0].Content)
	}
	return said
}

// broken tells that a part has a setting with which its program cannot start.
func (c *configuration) broken(part events.Part) bool {
	bad := func(part events.Part) bool { return strings.Contains(c.content[part], "bad") }
	return bad(part) || part == events.PartKubelet && bad(events.PartOwnKubelet) || part == events.PartAPIServer && bad(admission)
}

// mend takes the bad settings out by hand, and leaves pawl's notes as they were.
func (c *configuration) mend() {
	c.content = maps.Clone(c.content)
	maps.DeleteFunc(c.content, func(_ events.Part, text string) bool { return strings.Contains(text, "bad") })
}

// write puts the job's parts in place. Those that kubeadm stores come from the
// cluster, if one is given, and the rest from the manifest.
func (j *Job) write(to *configuration, from *cluster) {
	content, wanted := map[events.Part]string{}, sectionsFor(j.manifest, j.Target.Host, j.host.isPlane())
	maps.Copy(content, to.content)
	for _, part := range j.Parts {
		content[part] = wanted[part]
		if from != nil && !part.IsSetup() && !slices.Contains([]events.Part{events.PartRuntime, events.PartStaticPods}, part) {
			content[part] = from.content[part]
		}
	}
	maps.DeleteFunc(content, func(_ events.Part, text string) bool { return text == "" })
	to.content = content
}

func (j *Job) record(in *configuration) {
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

var podParts = []events.Part{events.PartEtcd, events.PartAPIServer, events.PartControllerManager, events.PartScheduler}

var allParts = []events.Part{
	events.PartSysctl, events.PartOwnKubelet, admission,
	events.PartCertificate, events.PartKubeProxy, events.PartRuntime, events.PartKubelet, events.PartStaticPods,
	events.PartScheduler, events.PartControllerManager, events.PartAPIServer, events.PartEtcd,
}
