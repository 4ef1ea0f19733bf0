package ibm

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/pawl/pawl/events"
)

// updateMaster returns once the provider shows the update under way or done.
// A second request for the same version does no harm, so it leaves no mark.
func (w work) updateMaster(ctx context.Context) error {
	var c cluster
	begun := func() (_ bool, err error) {
		c, err = w.client.cluster(ctx)
		return err == nil && (c.updating() || c.Version.version().Compare(w.Version) >= 0), err
	}
	err := w.retry(ctx, func() error {
		if begun, err := begun(); begun || err != nil {
			return err
		}
		// The provider takes a minor version, and brings its newest patch. Force would turn off its own checks.
		_, err := c.call(ctx, http.MethodPut, c.v1(), struct {
			Action  string `json:"action"`
			Force   bool   `json:"force"`
			Version string `json:"version"`
		}{"update", false, fmt.Sprintf("%d.%d", w.Version.Major, w.Version.Minor)})
		return err
	})
	if err != nil || c.updating() {
		return err
	}
	// An earlier update's cancellation shows until this one does, and says nothing about it.
	cancelledBefore := c.cancelled()
	visible, err := w.await(ctx, time.Now().Add(visibilityTimeout), "the master's update", func() (bool, error) {
		visible, err := begun()
		if err == nil && !visible && c.cancelled() && !cancelledBefore {
			return false, &events.Fault{
				Kind:    events.Permanent,
				Message: fmt.Sprintf("the update to %v was cancelled: %s", w.Version, describeState(c.State, c.Health, c.Status)),
				Fix:     "make the cluster healthy, and apply again",
			}
		}
		return visible, err
	})
	if visible || err != nil {
		return err
	}
	return &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("IBM Cloud took the request for %v, and after %v shows the master idle at %s", w.Version, visibilityTimeout, c.Version),
		Fix:     "see the master's status in ibmcloud ks cluster get, and apply again",
	}
}
