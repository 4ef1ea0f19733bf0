package controller

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines"
)

// lookTimeout bounds a look that nobody is waiting at a terminal for.
const lookTimeout = 3 * time.Minute

// A look is a preview whose probes are made beside the driver's work.
type look struct {
	*machines.Preview
	// wish is the id of the manifest being tried, or empty for a look between runs.
	wish   string
	cancel context.CancelFunc
	err    error
}

// begin sends a look out, in place of any that is.
func (s *shift) begin(ctx context.Context, preview *machines.Preview, wish string) {
	if s.looking != nil {
		s.looking.cancel()
	}
	probing, cancel := context.WithTimeout(ctx, lookTimeout)
	l := &look{Preview: preview, wish: wish, cancel: cancel}
	s.looking = l
	s.errands.Go(func() {
		defer cancel()
		l.err = s.foresee(probing, preview)
		select {
		case s.looked <- l:
		case <-ctx.Done():
		}
	})
}

func (d *driver) foresee(ctx context.Context, preview *machines.Preview) (err error) {
	defer contain(&err)
	err = d.survey(ctx, d.cluster, preview)
	if err == nil {
		preview.Plan() // it can take long, and is kept
	}
	return err
}

// watch looks at a cluster that no run is looking at.
func (s *shift) watch(ctx context.Context) {
	if s.looking != nil {
		return
	}
	if preview := s.state.Watch(time.Now()); preview != nil {
		s.begin(ctx, preview, "")
	}
}

// conclude takes a look that has come back.
func (s *shift) conclude(ctx context.Context, l *look) error {
	if l != s.looking {
		return nil
	}
	s.looking = nil
	switch {
	case l.wish != "":
		s.tried = l
	case l.err != nil:
		s.log.Warn("the cluster was not looked at", "error", l.err)
	default:
		s.metrics.care.saw(l.Plan().Status)
		s.metrics.watched(s.cluster)
		return s.store(ctx, s.state.Notice(time.Now(), l.Preview))
	}
	return nil
}

// vet returns the input that a wish amounts to, once that is known. A manifest
// that the hosts would refuse must not displace a good one, or end its run.
//
// An interrupt does not wait for that. It cannot overtake the manifests before it,
// whose runs it is meant to stop, so those are refused untried.
func (s *shift) vet(ctx context.Context, wish events.Event, interrupted bool) (input events.Event, ready bool, err error) {
	want, ok := wish.Data.(events.Desired)
	if !ok {
		return wish, true, nil
	}
	tries := s.Watch > 0 && s.head.Sequence > 0
	if s.looking != nil && s.looking.wish == wish.ID {
		if !interrupted {
			return wish, false, nil
		}
		s.looking.cancel()
		s.looking = nil
	}
	want, err = s.stream.Resolve(ctx, s.cluster, want)
	if err != nil {
		return wish, false, err
	}
	if wish.ID == s.oversized {
		wish.Data = refusal(want, "what the log would record of it is larger than an event may be")
		return wish, true, nil
	}
	if tries && interrupted {
		wish.Data = refusal(want, "an interrupt came before its run had started: send it again if it is still wanted")
		return wish, true, nil
	}
	wish.Data = want
	if l := s.tried; l != nil && l.wish == wish.ID {
		s.tried = nil
		// If the hosts could not be probed, the run's own preflight checks them.
		if l.err == nil {
			wish.Data = l.Vet(want)
		}
		return wish, true, nil
	}
	if tries {
		if preview, err := s.state.Preview(time.Now(), want); err == nil {
			s.begin(ctx, preview, wish.ID)
			return wish, false, nil
		}
	}
	return wish, true, nil
}

func refusal(want events.Desired, why string) events.DesiredRefused {
	return events.DesiredRefused{
		Digest:   fmt.Sprintf("%x", sha256.Sum256([]byte(want.Manifest))),
		Problems: desired.Problems{{Message: why}},
		Actor:    want.Actor,
	}
}
