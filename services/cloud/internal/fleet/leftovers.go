package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
)

// A Sweeper knows the load balancers and volumes that a cluster's controllers have made.
type Sweeper interface {
	// Mark makes one findable without the cluster. It leaves alone one that the cloud lacks, or that
	// does not look as the controller would have made it: anyone who can write a Service can name any id.
	Mark(ctx context.Context, l events.Leftover, tag string) error
	// Marked returns those that have a tag.
	Marked(ctx context.Context, tag string) ([]events.Leftover, error)
	// Sweep returns the changes that delete a marked one. It detaches a volume from these servers only.
	Sweep(ctx context.Context, l events.Leftover, hosts []string) (Survey, error)
}

// These mark a leftover. The first has the tag as its value.
const (
	LeftoverLabel = "pawl-left-by"
	RetainLabel   = "pawl-retain"
)

func (w *work) markLeftovers(ctx context.Context) error {
	for _, l := range w.order.Leftovers {
		switch err := w.await(ctx, func() (string, error) { return unlessBusy(l, w.Mark(ctx, l, w.order.Tag)) }); {
		case err == nil:
		case ctx.Err() != nil || slices.Contains(w.order.Doomed, l.Kind):
			return failedTo("mark "+l.String(), err)
		default: // it is to stay, and is no reason to keep the cluster
			w.say(fmt.Sprintf("%s stays unmarked: %v", l, err))
		}
	}
	return nil
}

func unlessBusy(l events.Leftover, err error) (awaited string, _ error) {
	if errors.Is(err, ErrBusy) {
		return l.String(), nil
	}
	return "", err
}

// tearDown takes the leftovers first, since they may be in the network.
func (w *work) tearDown(ctx context.Context) error {
	return w.closeGaps(ctx, func() ([]Gap, error) {
		marked, err := w.marked(ctx, w.order.Tag)
		if err != nil && len(w.order.Leftovers) > 0 {
			return nil, err
		}
		for _, l := range marked {
			ordered := slices.ContainsFunc(w.order.Leftovers, func(o events.Leftover) bool { return o.Kind == l.Kind && o.ID == l.ID })
			if ordered && !l.Retained {
				survey, err := w.Sweep(ctx, l, w.order.Hosts)
				return survey.Gaps, err
			}
		}
		survey, err := w.Dismantle(ctx)
		return survey.Gaps, err
	})
}

func (p *project) marked(ctx context.Context, tag string) ([]events.Leftover, error) {
	if tag == "" {
		return nil, nil
	}
	all, err := p.Marked(ctx, tag)
	if err != nil {
		return nil, err
	}
	return all[:min(len(all), events.MaxLeftovers)], nil
}

// InUse is the error for a volume that is attached to a server which is not the cluster's. One that has just been deleted may still show.
func InUse(l events.Leftover, server string) error {
	return &events.Fault{Kind: events.Transient, Message: l.String() + " is attached to server " + server, Fix: "if it is to go, detach it; then run pawl reset again"}
}
