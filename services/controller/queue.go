package controller

import (
	"slices"
	"sync"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// A queue holds one cluster's inputs until their consequences are stored. Operators' requests
// and services' reports each keep their order. A manifest that is being validated against the
// hosts delays no report, pause or interrupt.
type queue struct {
	mu                sync.Mutex
	requests, reports []stream.Input
	// stops are the pauses and interrupts among the requests.
	stops   []stream.Input
	arrived chan struct{}
}

// A nextRequest is the operator's request to decide on next.
type nextRequest struct {
	stream.Input
	// interrupted is true if an interrupt was sent after the request, and is still queued.
	interrupted bool
}

func is[T events.Data](in stream.Input) bool {
	_, ok := in.Data.(T)
	return ok
}

func (q *queue) add(in stream.Input) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if in.Source == events.CLI {
		q.requests = append(q.requests, in)
	} else {
		q.reports = append(q.reports, in)
	}
	if is[events.Paused](in) || is[events.Interrupted](in) {
		q.stops = append(q.stops, in)
	}
	q.notify()
}

func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.requests)+len(q.reports) == 0
}

func (q *queue) waitingBytes() (sum int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, in := range q.requests {
		sum += charge(in)
	}
	return sum
}

func charge(in stream.Input) int { return max(in.Size, minCharge) }

func (q *queue) notify() {
	select {
	case q.arrived <- struct{}{}:
	default:
	}
}

// next returns the request to decide on next, if there is one, and the reports for one
// decision. A pause or interrupt that the log has already answered is a duplicate, and has no
// effect on the requests before it.
func (q *queue) next(answered func(id string) bool) (request *nextRequest, reports []stream.Input) {
	q.mu.Lock()
	defer q.mu.Unlock()
	reports = slices.Clone(q.reports[:min(len(q.reports), machines.MaxInputs)])
	if len(q.requests) == 0 {
		return nil, reports
	}
	request = &nextRequest{Input: q.requests[0]}
	for _, stop := range q.stops {
		switch {
		case answered(stop.ID):
		case is[events.Paused](stop):
			// A pause overtakes manifests. It must not overtake a resume, which would then undo it.
			first := slices.IndexFunc(q.requests, func(in stream.Input) bool { return is[events.Paused](in) || is[events.Resumed](in) })
			return &nextRequest{Input: q.requests[first]}, reports
		default:
			request.interrupted = true
		}
	}
	return request, reports
}

// ack acknowledges and removes inputs from [queue.next]: either one request, or reports.
func (q *queue) ack(inputs []stream.Input) {
	if len(inputs) == 0 {
		return
	}
	for _, in := range inputs {
		// An input that comes again changes nothing, so a lost ack is harmless.
		_ = in.Ack()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if inputs[0].Source == events.CLI {
		q.requests, q.stops = without(q.requests, inputs[0]), without(q.stops, inputs[0])
	} else {
		clear(q.reports[:len(inputs)])
		q.reports = q.reports[len(inputs):]
	}
	if len(q.requests)+len(q.reports) > 0 {
		q.notify()
	}
}

func without(list []stream.Input, gone stream.Input) []stream.Input {
	switch i := slices.IndexFunc(list, gone.Same); {
	case i < 0:
		return list
	case i == 0:
		list[0] = stream.Input{}
		return list[1:] // the usual case, which takes constant time
	default:
		return slices.Delete(list, i, i+1)
	}
}
