package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Question is a request-reply exchange with a service. Neither side is in a log.
type Question[In, Out any] struct{ name string }

var (
	// Plan asks a controller what a run would do.
	Plan = Question[events.Desired, events.Plan]{"plan"}
	// Kubeconfig asks the active controller for the administrator's kubeconfig, which it logs.
	Kubeconfig = Question[events.Desired, string]{"kubeconfig"}
	// Access asks it for a personal credential, which it logs too.
	Access = Question[events.AccessRequest, events.Access]{"access"}
	// Sign asks a probe for a certificate from the cluster.
	Sign = Question[events.SignRequest, events.Access]{"sign"}
	// Logs asks a controller for some nodes' logs.
	Logs = Question[events.LogsRequest, []events.NodeLogs]{"logs"}
	// HostLogs asks an executor for them.
	HostLogs = Question[events.HostLogsRequest, []events.NodeLogs]{"host-logs"}
	// Status asks a controller what the log shows.
	Status = Question[struct{}, events.Status]{"status"}
	// Rollouts asks the active controller for the fleet's rollout of a name, or with none for the latest ones.
	Rollouts = Question[string, []events.RolloutStatus]{"rollouts"}
	// RolloutPlan asks it what a rollout would do.
	RolloutPlan = Question[events.RolloutDesired, events.RolloutPlan]{"rollout-plan"}
	// Credentials asks a probe to read that kubeconfig from a control plane.
	Credentials = Question[events.ProbeRequested, string]{"credentials"}
	// Renew asks an executor to keep a run's lock alive, and to exchange pauses with the control planes.
	Renew = Question[events.Renewal, events.Renewed]{"renew"}
	// SharePause asks a controller to leave its log's pause or resume on the control
	// planes: those of the manifest if one is given, and otherwise those of the log.
	SharePause = Question[events.Desired, events.PauseShared]{"share-pause"}
)

// Look asks the probe or a cloud's service to answer a request that is in no log.
func Look(service events.Source) Question[events.Event, []events.Event] {
	return Question[events.Event, []events.Event]{"look." + path.Base(string(service))}
}

// CloudController asks a cloud's service for the Kubernetes objects of its
// controller manager. They hold its credentials.
func CloudController(provider string) Question[desired.Cluster, []json.RawMessage] {
	return Question[desired.Cluster, []json.RawMessage]{"cloud-controller." + provider}
}

const (
	// maxQuestions is how many questions of one kind a service answers at once for one cluster.
	maxQuestions = 64
	// sizeHeader gives the size of a whole reply, which may come in parts.
	sizeHeader = "Pawl-Size"
	// startupWait is how long a question waits for its service to appear.
	startupWait = 5 * time.Second

	// retryHeader marks the reply of a replica that is stopping.
	retryHeader = "Pawl-Again"

	// heartbeatHeader asks for an empty message every heartbeatInterval, until the answer.
	heartbeatHeader   = "Pawl-Pulse"
	heartbeatInterval = 2 * time.Second
	// maxSilence is how long an asker waits without a heartbeat before it gives up on a replica
	// that died or froze. maxAttempts is large enough to outlast the time for which NATS keeps
	// routing questions to a frozen replica.
	maxSilence  = 3 * heartbeatInterval
	maxAttempts = 8
)

// After either of these errors, the question is sent again.
var (
	errSilent   = errors.New("the service received the question and stopped responding")
	errStopping = errors.New("the service is stopping: ask again")
)

type reply[Out any] struct {
	Answer   Out              `json:"answer"`
	Error    string           `json:"error,omitempty"`
	Problems desired.Problems `json:"problems,omitempty"`
	Damage   *DamageError     `json:"damage,omitempty"`
}

func (q Question[In, Out]) subject(cluster string) string {
	return "pawl.ask." + cluster + "." + q.name
}

// Named is the question as one user asks it, on a subject that ends in their name. NATS can then
// keep each user to their own. It is served with [events.Any] for a name. With no name it is q.
func (q Question[In, Out]) Named(name string) Question[In, Out] {
	return Question[In, Out]{strings.TrimSuffix(q.name+"."+name, ".")}
}

func manifestIn(request any) *events.Desired {
	switch request := request.(type) {
	case *events.Desired:
		return request
	case *events.LogsRequest:
		return &request.Cluster
	}
	return nil
}

// Ask sends the question about a cluster and waits for the answer until ctx ends. It may reach
// several replicas in turn, which is safe for every question.
func (q Question[In, Out]) Ask(ctx context.Context, c *Client, cluster string, in In) (Out, error) {
	var r reply[Out]
	if want := manifestIn(&in); want != nil {
		var err error
		*want, err = c.uploadLargeManifest(ctx, cluster, *want)
		if err != nil {
			return r.Answer, err
		}
	}
	request, err := json.Marshal(in)
	if err != nil {
		return r.Answer, err
	}
	var body []byte
	for range maxAttempts {
		body, err = c.exchangeWhenReady(ctx, q.subject(cluster), request)
		if !errors.Is(err, errSilent) && !errors.Is(err, errStopping) {
			break
		}
	}
	if err == nil {
		err = json.Unmarshal(body, &r)
	}
	switch {
	case err != nil:
		return r.Answer, fmt.Errorf("asking for %s: %w", q.name, err)
	case len(r.Problems) > 0:
		return r.Answer, r.Problems
	case r.Damage != nil:
		return r.Answer, r.Damage
	case r.Error != "":
		return r.Answer, errors.New(r.Error)
	}
	return r.Answer, nil
}

// askWithTimeout is [Question.Ask] for a question that takes no longer than a call to NATS.
func (q Question[In, Out]) askWithTimeout(ctx context.Context, c *Client, cluster string, in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return q.Ask(ctx, c, cluster, in)
}

// exchangeWhenReady is [Client.exchange], retried for a while if the service has not started yet.
func (c *Client) exchangeWhenReady(ctx context.Context, subject string, request []byte) ([]byte, error) {
	return backoff.Retry(ctx, func() ([]byte, error) {
		body, err := c.exchange(ctx, subject, request)
		if err != nil && !errors.Is(err, nats.ErrNoResponders) {
			err = backoff.Permanent(err)
		}
		return body, err
	}, backoff.WithBackOff(fastBackOff()), backoff.WithMaxElapsedTime(startupWait))
}

func (c *Client) exchange(ctx context.Context, subject string, request []byte) ([]byte, error) {
	sub, err := c.conn.SubscribeSync(c.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer unsubscribe(sub)
	asker := AskerOf(ctx)
	if err := c.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: sub.Subject, Data: request, Header: asker.header()}); err != nil {
		return nil, err
	}
	var body []byte
	for {
		listening, cancel := context.WithTimeout(ctx, maxSilence)
		part, err := sub.NextMsgWithContext(listening)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil, errSilent
		} else if err != nil {
			return nil, err
		}
		if part.Header.Get(retryHeader) != "" {
			return nil, errStopping
		}
		asker.reportProgress(part.Header)
		body = append(body, part.Data...)
		if size, _ := strconv.Atoi(part.Header.Get(sizeHeader)); len(part.Data) > 0 && len(body) >= size {
			return body, nil
		}
	}
}

// Serve answers the question for every cluster, concurrently, until ctx ends.
// Replicas share the work.
func (q Question[In, Out]) Serve(ctx context.Context, c *Client, answer func(ctx context.Context, cluster string, in In) (Out, error)) error {
	return q.serveAny(ctx, c, desired.ValidName, answer)
}

// ServeFleet is [Question.Serve] for a question about [events.Fleet].
func (q Question[In, Out]) ServeFleet(ctx context.Context, c *Client, answer func(context.Context, In) (Out, error)) error {
	return q.serve(ctx, c, events.Fleet, func(ctx context.Context, _ string, in In) (Out, error) { return answer(ctx, in) })
}

func (q Question[In, Out]) serveAny(ctx context.Context, c *Client, valid func(name string) bool, answer func(context.Context, string, In) (Out, error)) error {
	return q.serve(ctx, c, events.Any, func(ctx context.Context, cluster string, in In) (out Out, err error) {
		if !valid(cluster) {
			return out, errors.New("no cluster can have that name")
		}
		return answer(ctx, cluster, in)
	})
}

func (q Question[In, Out]) serve(ctx context.Context, c *Client, about string, answer func(context.Context, string, In) (Out, error)) error {
	queue, named := strings.CutSuffix(q.name, "."+events.Any)
	sub, err := c.conn.QueueSubscribeSync(q.subject(about), queue)
	if err != nil {
		return err
	}
	var (
		handlers sync.WaitGroup
		open     keyedCounter
	)
	defer handlers.Wait()
	defer unsubscribe(sub)
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		switch {
		case errors.Is(err, nats.ErrSlowConsumer):
			continue
		case err != nil:
			return err
		case !strings.HasPrefix(msg.Reply, nats.InboxPrefix):
			continue // an asker must not borrow this service's right to publish
		}
		handlers.Go(func() {
			asker, stop := startHeartbeat(msg)
			defer stop()
			if named {
				asker.Name = token(msg.Subject, 4)
			}
			var (
				in  In
				r   reply[Out]
				err error
			)
			cluster := clusterOf(msg.Subject)
			if open.add(cluster, 1) > maxQuestions {
				err = fmt.Errorf("%d such questions about the cluster are already open", maxQuestions)
			} else if len(msg.Data) > 0 {
				err = json.Unmarshal(msg.Data, &in)
			}
			if err == nil {
				err = recoverPanic(func() (err error) {
					r.Answer, err = answer(WithAsker(ctx, asker), cluster, in)
					return err
				})
			}
			open.add(cluster, -1)
			header := nats.Header{}
			if err != nil && ctx.Err() != nil {
				err, header = errStopping, nats.Header{retryHeader: {"true"}}
			}
			if err != nil && !errors.As(err, &r.Problems) && !errors.As(err, &r.Damage) {
				r.Error = err.Error()
			}
			// If the reply cannot be sent, the asker times out and asks again.
			_ = r.send(msg, header)
		})
	}
}

// A keyedCounter counts by key. It is safe for concurrent use.
type keyedCounter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *keyedCounter) add(key string, n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[key] += n
	if t.counts[key] == 0 {
		delete(t.counts, key)
	}
	return t.counts[key]
}

func (r reply[Out]) send(to *nats.Msg, header nats.Header) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	header.Set(sizeHeader, strconv.Itoa(len(body)))
	for part := range slices.Chunk(body, maxPart) {
		if err := to.RespondMsg(&nats.Msg{Header: header, Data: part}); err != nil {
			return err
		}
	}
	return nil
}
