package ibm

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
)

// missesUntilGone is how many polls in a row must miss a worker before it counts as gone.
const missesUntilGone = 3

// replaceWorker asks the provider to bring a worker to its target version, and returns once
// the provider shows that. The request has no idempotency key, and takes a while to become
// visible. So the Node is marked first, and a step that finds a mark waits for
// visibilityTimeout before it asks again.
func (w work) replaceWorker(ctx context.Context) error {
	c, err := w.cluster(ctx)
	if err != nil {
		return err
	}
	r := &replacement{work: w, target: c}
	// Only an attempt that the provider certainly did not take is repeated.
	if err := w.retry(ctx, func() error { return r.attempt(ctx) }); err != nil || r.visible {
		return err
	}
	if err := r.await(ctx, time.Now().Add(visibilityTimeout)); err != nil || r.visible {
		return err
	}
	return &events.Fault{
		Kind:    events.Uncertain,
		Message: fmt.Sprintf("IBM Cloud was asked to replace worker %s, and after %v shows no sign of it", w.Order.Server, visibilityTimeout),
		Fix:     "see ibmcloud ks worker get, and apply again",
	}
}

type replacement struct {
	work
	target cluster
	// visible is true once the provider shows the worker as busy, leaving, gone or at its target.
	visible bool
	pool    string
	// ownMark is the last mark that this step tried to write.
	ownMark mark
}

// attempt requests the replacement, unless it is already visible. A nil error means that it is
// visible, or that the request may have been accepted.
func (r *replacement) attempt(ctx context.Context) error {
	if err := r.awaitTurn(ctx); err != nil || r.visible {
		return err
	}
	err := r.target.checkRebalancing(ctx, r.pool)
	accepted := err == nil
	if accepted {
		err = r.target.replace(ctx, r.Order.Server)
		accepted = !notAccepted(err)
	}
	if !accepted {
		// If the mark cannot be removed, the next attempt only has to wait longer.
		_ = r.editNode(ctx, r.target, func(node *corev1.Node) bool { return markOn(node).Equal(r.ownMark.Time) && unmark(node) })
		return err
	}
	if err != nil {
		r.Say("the request may have been taken, and is not repeated: " + err.Error())
	}
	return nil
}

// awaitTurn returns when the replacement is visible, or when no earlier request can still
// become visible and the Node has this step's mark.
func (r *replacement) awaitTurn(ctx context.Context) error {
	if err := r.await(ctx, time.Time{}); err != nil || r.visible {
		return err
	}
	for {
		// A worker with no Node cannot be marked, so every attempt assumes that a request has just been made.
		earlier := mark{time.Now()}
		err := r.editNode(ctx, r.target, func(node *corev1.Node) bool {
			earlier = markOn(node)
			return false
		})
		if err == nil {
			err = r.await(ctx, earlier.visibleBy())
		}
		if err != nil || r.visible {
			return err
		}
		if overtaken, err := r.mark(ctx, earlier); !overtaken || err != nil {
			return err
		}
	}
}

// mark puts this step's mark in the place of an earlier one, unless another run
// has done so first. The API refuses the later of two writes to one Node.
func (r *replacement) mark(ctx context.Context, earlier mark) (overtaken bool, err error) {
	r.ownMark = mark{time.Now()} // never the zero mark, which every unmarked Node has
	err = r.editNode(ctx, r.target, func(node *corev1.Node) bool {
		found := markOn(node)
		overtaken = !found.Equal(earlier.Time) && !found.Equal(r.ownMark.Time)
		if !overtaken {
			// The timeout counts from this write, however many earlier writes were refused.
			r.ownMark = mark{time.Now()}
			r.ownMark.putOn(node)
		}
		return !overtaken
	})
	return overtaken, err
}

// await looks for the replacement until the deadline, and at least once.
func (r *replacement) await(ctx context.Context, deadline time.Time) (err error) {
	id, missed := r.Order.Server, 0
	r.visible, err = r.work.await(ctx, deadline, "the replacement that was asked for", func() (bool, error) {
		w, found, err := r.target.find(ctx, id)
		if err != nil {
			return false, err
		}
		if found {
			missed, r.pool = 0, w.Pool
			return w.busy() != "" || w.leaving() || w.current(), nil
		}
		missed++
		if missed < missesUntilGone {
			return false, transient("IBM Cloud does not show worker %s", id)
		}
		return true, nil
	})
	return err
}

// replace asks for a VPC worker's successor, or has a classic one reloaded under the same id.
func (c cluster) replace(ctx context.Context, worker string) (err error) {
	if c.classic() {
		_, err = c.call(ctx, http.MethodPut, c.v1()+"/workers/"+url.PathEscape(worker), struct {
			Action string `json:"action"`
		}{"update"})
		return err
	}
	_, err = c.call(ctx, http.MethodPost, "/v2/vpc/replaceWorker", struct {
		Cluster string `json:"cluster"`
		Worker  string `json:"workerID"`
		Update  bool   `json:"update"`
	}{c.ID, worker, true})
	return err
}
