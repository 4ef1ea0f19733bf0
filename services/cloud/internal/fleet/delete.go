package fleet

import (
	"context"
	"errors"

	"github.com/pawl/pawl/events"
)

func (w *work) deleteServer(ctx context.Context) error {
	id := w.order.Server
	if id == "" {
		return Permanent("apply again", "the request to delete %s has no server id, and pawl does not delete a server by name", w.order.Name)
	}
	s, err := w.Get(ctx, id)
	if err != nil {
		return err
	}
	member := events.Backend{Server: id}
	if s != nil {
		if !w.owns(*s) {
			return Permanent("delete it yourself if it should go", "server %s (%s) does not carry this cluster's id and name", s.Name, id)
		}
		member.Address = s.PrivateAddress
	}
	// The balancer's member is removed first, because another server may get the address once this
	// one is deleted.
	if w.settings.HasBalancer() {
		if err := w.setMembers(ctx, nil, []events.Backend{member}); err != nil && !errors.Is(err, ErrMissing) {
			return err
		}
	}
	if s == nil {
		return nil
	}
	if err := w.deleteOwn(ctx, *s); err != nil || s.Labels[FloatingLabel] == "" {
		return err
	}
	if err := w.setUp(ctx, true); !errors.Is(err, ErrMissing) {
		return err
	}
	return nil
}

func (w *work) deleteOwn(ctx context.Context, s Server) error {
	id := s.ID
	if err := w.await(ctx, func() (string, error) { return "", w.Delete(ctx, id) }); err != nil {
		return err
	}
	failedBefore := s.Status == events.ServerFailed
	return w.watch(ctx, func(listing []Server) (string, error) {
		switch s, err := w.find(ctx, listing, id); {
		case s == nil:
			return "", err
		case s.Status == events.ServerFailed && !failedBefore:
			return "", Permanent("remove the cause in the cloud, then run this again", "the delete did not work: %s", s.describeStatus())
		}
		return "server " + w.order.Name + " to go", nil
	})
}
