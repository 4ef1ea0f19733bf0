package openstack

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator"
)

type attachment struct {
	Server string `json:"server_id"`
}

func (c *cloud) cinder(routes map[string]emulator.Handler) []kind {
	volumes := kind{path: "/volume/v3/volumes", complete: completeVolume, remove: func(s *emulator.State, _ *emulator.Request, v *resource) refusal {
		completeVolume(s, v)
		return refusal{http.StatusBadRequest, "the volume must not be attached"}.If(len(v.Attachments) > 0)
	}}
	routes["GET /volume/v3/volumes/detail"] = c.listOf(volumes)
	routes["DELETE /compute/v2.1/servers/{server}/os-volume_attachments/{id}"] = func(_ *emulator.State, r *emulator.Request) (int, any) {
		volume := c.byID("volumes", r.PathValue("id"))
		if volume == nil {
			return refuse(http.StatusNotFound, "no such volume")
		}
		volume.Attachments = nil
		return http.StatusAccepted, nil
	}
	return []kind{volumes}
}

func completeVolume(s *emulator.State, v *resource) {
	v.Attachments = slices.DeleteFunc(slices.Clone(v.Attachments), func(a attachment) bool { return s.Server(a.Server) == nil })
}

func (c *cloud) leave(s *emulator.State, l emulator.Leftover) string {
	if l.Kind == events.Volumes {
		return c.add(s, "volumes", &resource{thing: thing{Name: l.Name}, Metadata: map[string]string{"cinder.csi.openstack.org/cluster": "kubernetes"}, Attachments: []attachment{{l.Server}}})
	}
	name := "kube_service_" + l.Cluster + "_" + strings.Replace(l.Name, "/", "_", 1)
	lb := &resource{thing: thing{Name: name}, Tags: []string{name}, VIPSubnet: c.subnetOf(cmp.Or(s.Server(l.Server), &emulator.Server{}).Network)}
	c.add(s, "loadbalancers", lb)
	c.createBalancer(s, nil, lb)
	c.add(s, "floatingips", &resource{
		Port: lb.VIPPort, FloatingIP: emulator.Numbered(250).Public, Description: "Floating IP for Kubernetes external service " + l.Name + " from cluster " + l.Cluster,
	})
	return lb.ID
}
