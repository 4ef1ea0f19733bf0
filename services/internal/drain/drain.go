// Package drain evicts the pods of a cordoned Node, and says what holds them.
package drain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// pollInterval is how often a refused eviction is tried again, and the wait described.
	pollInterval   = 2 * time.Second
	overdueSeconds = 30
)

// An Eviction empties one Node.
type Eviction struct {
	API     kubernetes.Interface
	Node    string
	Rollout desired.Rollout
	// Waived lists the checks that do not apply.
	Waived []string
	// Wiped is true if the machine is wiped next, so that no pod is awaited long past its grace period.
	Wiped bool
	// Wanted is called before each listing of the pods. If it returns false or an error, the
	// eviction ends.
	Wanted func(context.Context) (bool, error)
	// Say tells the operator what it is waiting for.
	Say func(string)
}

// Run returns once the pods are gone. A refusal and a timeout are faults that name a fix.
func (e Eviction) Run(parent context.Context) error {
	ctx, cancel := context.WithTimeout(parent, time.Duration(e.Rollout.DrainTimeout))
	defer cancel()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	var (
		attempt     chan error
		refusal     error
		lastMessage string
	)
	blocked := blocker{"the API has not listed its pods", "raise rollout.drainTimeout"}
	note := func(h blocker) {
		if ctx.Err() == nil { // after the timeout, h would only describe that
			blocked = h
		}
	}
	for first := true; ; first = false {
		if wanted, err := e.Wanted(ctx); !wanted || err != nil {
			return err
		}
		list, refusals := e.helper(ctx).GetPodsForDeletion(e.Node)
		switch refused := errors.Join(refusals...); {
		case refused != nil && list != nil && strings.Contains(refused.Error(), "no controller"):
			return &events.Fault{
				Kind:    events.Permanent,
				Message: "it has pods that nothing would make again: " + refused.Error()[strings.LastIndex(refused.Error(), ": ")+2:],
				Fix:     e.barePodFix(),
			}
		case refused != nil:
			note(e.listBlocker(refused))
		case len(list.Pods()) == 0:
			return nil
		default:
			if err := e.protectData(ctx, list.Pods()); err != nil {
				return err
			}
			note(e.explain(ctx, list.Pods(), refusal))
			if attempt == nil {
				attempt = make(chan error, 1)
				go func(done chan<- error) { done <- e.evict(ctx, list.Pods()) }(attempt)
			}
			if !first && blocked.saw != lastMessage {
				lastMessage = blocked.saw
				e.Say("waiting for " + lastMessage)
			}
		}

		select {
		case refusal = <-attempt:
			attempt = nil
			if refusal != nil && ctx.Err() == nil {
				<-ticker.C
			}
		case <-ticker.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			message := fmt.Sprintf("it was not drained within %v: %s", e.Rollout.DrainTimeout, blocked.saw)
			return errors.Join(parent.Err(), &events.Fault{Kind: events.Permanent, Message: message, Fix: blocked.fix})
		}
	}
}

var errGone = errors.New("the pods are gone")

// evict returns as soon as the last of the pods is gone. kubectl's code alone looks once a second.
func (e Eviction) evict(ctx context.Context, pods []corev1.Pod) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", e.Node).String()}
	if changes, err := e.API.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, onNode); err == nil {
		defer changes.Stop()
		go func(left []corev1.Pod) {
			for change := range changes.ResultChan() {
				if gone, ok := change.Object.(*corev1.Pod); ok && change.Type == watch.Deleted {
					left = slices.DeleteFunc(left, func(pod corev1.Pod) bool { return pod.UID == gone.UID })
				}
				if len(left) == 0 {
					cancel(errGone)
				}
			}
		}(slices.Clone(pods))
	}
	if err := e.helper(ctx).DeleteOrEvictPods(pods); !errors.Is(context.Cause(ctx), errGone) {
		return err
	}
	return nil
}

func (e Eviction) helper(ctx context.Context) *drain.Helper {
	helper := &drain.Helper{
		Ctx:                  ctx,
		Client:               e.API,
		GracePeriodSeconds:   -1, // each pod's own
		IgnoreAllDaemonSets:  true,
		DeleteEmptyDirData:   true, // protectData is finer than this
		Force:                slices.Contains(e.Waived, events.CheckBarePods),
		DisableEviction:      slices.Contains(e.Waived, events.CheckBudget),
		EvictErrorRetryDelay: pollInterval,
		Out:                  io.Discard,
		ErrOut:               io.Discard,
	}
	if e.Wiped {
		helper.SkipWaitForDeleteTimeoutSeconds = overdueSeconds
	}
	return helper
}
