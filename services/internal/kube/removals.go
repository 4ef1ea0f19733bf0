package kube

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// RemovedAPIs returns a hazard if some of a holder's objects are of APIs that go between two releases.
// Kubernetes' own types say when each goes.
func RemovedAPIs(holder string, objects []*unstructured.Unstructured, from, to desired.Version) []events.Hazard {
	var removed []string
	for _, object := range objects {
		typed, _ := scheme.Scheme.New(object.GroupVersionKind()) // a custom resource has none
		if api, ok := typed.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
			if _, minor := api.APILifecycleRemoved(); from.Minor < minor && minor <= to.Minor {
				removed = append(removed, fmt.Sprintf("%s of %s, which 1.%d removes", object.GetKind(), object.GetAPIVersion(), minor))
			}
		}
	}
	if removed == nil {
		return nil
	}
	slices.Sort(removed)
	return []events.Hazard{RemovedAPI(holder+" has "+strings.Join(slices.Compact(removed), "; "), "move it to the API's later version first")}
}

// RemovedAPI is the hazard of something that uses an API which the upgrade removes.
func RemovedAPI(saw, fix string) events.Hazard {
	return events.Hazard{Meets: events.OnUpgrade, Stops: true, Blocker: events.Blocker{
		Check: events.CheckRemovedAPI, Saw: saw, Fix: fmt.Sprintf("%s; or pass --waive %s:cluster --reason TEXT", fix, events.CheckRemovedAPI),
	}}
}
