package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/virtual"
)

// virtualPod returns the static pod that keeps a virtual endpoint, by its name, if the cluster has one.
func virtualPod(ctx context.Context, w *step.Work) (desired.Fields, error) {
	endpoint := w.Manifest.Endpoint
	if !endpoint.Virtual {
		return desired.Fields{}, nil
	}
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return nil, err
	}
	seen, err := virtual.Look(ctx, h, endpoint.Host, false)
	if err != nil {
		return nil, err
	}
	if seen.Interface == "" {
		return nil, &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf("the virtual address %s is on none of the host's networks", endpoint.Host), Fix: "put the host on that network"}
	}
	pod, err := json.Marshal(virtual.Pod(endpoint.Host, seen.Interface))
	return desired.Fields{desired.VirtualPod: pod}, err
}
