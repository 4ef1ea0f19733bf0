package addons

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

const pollInterval = 500 * time.Millisecond

// await asks what is missing until nothing is, and tells the operator as that changes.
func (s *session) await(ctx context.Context, missing func(context.Context) (string, error)) error {
	var lastMessage string
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		what, err := missing(ctx)
		switch {
		case err != nil || what == "":
			return true, err
		case time.Now().After(s.deadline):
			return true, &events.Fault{
				Kind:    events.Permanent,
				Message: fmt.Sprintf("after %v it is still waiting for %s", s.timeout(), what),
				Fix:     "see what holds that up with kubectl describe, or give the add-on a longer timeout, and apply again",
			}
		case what != lastMessage:
			lastMessage = what
			s.Say("waiting for " + what)
		}
		return false, nil
	})
}

// awaitEach looks at one object at a time, so that a large add-on costs the API no more than a small one.
func (s *session) awaitEach(ctx context.Context, refs []kube.Ref, missing func(kube.Ref, *unstructured.Unstructured) (string, error)) error {
	for _, ref := range refs {
		err := s.await(ctx, func(ctx context.Context) (string, error) {
			live, err := s.get(ctx, ref)
			if err != nil {
				return "", err
			}
			return missing(ref, live)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitedForReady says what an object is still waiting for, or fails if it will never be ready.
func awaitedForReady(ref kube.Ref, live *unstructured.Unstructured) (string, error) {
	isJob := kindOf(ref) == jobKind
	switch {
	case live == nil && isJob:
		return "", nil // it ended, and its time to live was short
	case live == nil:
		return ref.String() + ", which has been deleted", nil
	}
	result, err := status.Compute(live)
	if err != nil {
		return "", fmt.Errorf("reading the status of %s: %w", ref, err)
	}
	// To kstatus a Job is current once it runs, but later add-ons need its result.
	completed, _, _ := unstructured.NestedString(live.Object, "status", "completionTime")
	switch {
	case result.Status == status.FailedStatus:
		return "", &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("%s has failed: %s", ref, result.Message),
			Fix:     "see why with kubectl describe, and apply again",
		}
	case result.Status != status.CurrentStatus, isJob && completed == "":
		return fmt.Sprintf("%s (%s)", ref, result.Message), nil
	}
	return "", nil
}
