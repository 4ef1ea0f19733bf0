// Package step is what every step is built from: its request, detached jobs on
// its host, and calls to the API that only the owner of the hosts may make.
package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// A Func performs a step. It may be interrupted anywhere, so it checks the current state
// before it acts.
type Func func(context.Context, *Work) error

// Work is one granted step.
type Work struct {
	events.StepRequested
	// Manifest has its secrets filled in, and Unexpanded has only their names.
	Manifest, Unexpanded *desired.Cluster
	Owner                Owner
	Pool                 *ssh.Pool
	// Mark is what a lock and an unlock leave on the control planes.
	Mark events.RunMark
	// Timeout is the run's timeout.
	Timeout time.Duration
	// CloudController asks the cloud's service for its controller's objects, which hold credentials.
	CloudController func(context.Context) ([]json.RawMessage, error)
	// Secret returns a secret that the manifest names, or a permanent fault that says where to put it.
	Secret func(name string) (string, error)
	// File returns a file of at most limit bytes that was uploaded for the cluster.
	File func(ctx context.Context, digest string, limit int) ([]byte, error)
	// Archives is where the cluster's backups are.
	Archives archive.Store
	// Say tells the operator what the step is doing or waiting for.
	Say func(string)
	// Locked and Unlockable are what a lock step reports, and Output what a hook does.
	Locked     []string
	Unlockable map[string]events.Fault
	Output     string

	// hidden is text that the step must not report.
	hidden []string
}

var oneWord = regexp.MustCompile(`^[\w.:/@+-]*$`)

// CheckProviderID refuses an ID that would not stay a single word in the kubelet's environment
// file. The ID comes from a cloud, so the manifest's validation has not seen it.
func (w *Work) CheckProviderID() error {
	if !oneWord.MatchString(w.ProviderID) {
		return fmt.Errorf("the provider ID %q cannot be given to a kubelet", w.ProviderID)
	}
	return nil
}

// Read returns those of a host's files that exist. It does not check the host's lock.
func (w *Work) Read(ctx context.Context, t *events.Target, paths ...string) (remote.Files, error) {
	h, err := remote.Connect(ctx, w.Pool, *t)
	if err != nil {
		return nil, err
	}
	return remote.Read(ctx, h, paths...)
}

// Plane is a control plane that the run has just been seen to own.
type Plane struct {
	Host  *ssh.Host
	IP    string
	API   *kube.Client
	Files remote.Files
}

// OpenPlane opens the API through a control plane, and reads some of its files.
// Close the API when done.
func (w *Work) OpenPlane(ctx context.Context, t *events.Target, paths ...string) (*Plane, error) {
	h, err := remote.Connect(ctx, w.Pool, *t)
	if err != nil {
		return nil, err
	}
	files, err := remote.Read(ctx, h, append(paths, ownerFile, kube.AdminConf)...)
	if err != nil {
		return nil, err
	}
	if holder := ParseOwner(string(files[ownerFile])); !holder.Is(w.Owner) {
		return nil, NotOwnerFault(t.Name(), holder)
	}
	api, err := kube.Open(files[kube.AdminConf], net.JoinHostPort(t.Host.PrivateAddress, kube.APIPort), h.Dial)
	return &Plane{Host: h, IP: t.Host.PrivateAddress, API: api, Files: files}, err
}

// CheckOwner fails if another run has taken over since the plane was opened. Work that is
// long, or cannot be undone, calls it again.
func (w *Work) CheckOwner(ctx context.Context, p *Plane) error {
	files, err := remote.Read(ctx, p.Host, ownerFile)
	if holder := ParseOwner(string(files[ownerFile])); err == nil && !holder.Is(w.Owner) {
		return NotOwnerFault(p.IP, holder)
	}
	return err
}

const (
	callTimeout = 15 * time.Second
	retryFor    = time.Minute
)

// Retry calls the API or etcd until it succeeds, refuses for good, or a minute
// has passed. The call must be safe to repeat.
func (w *Work) Retry(ctx context.Context, call func(context.Context) error) error {
	delays := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 1.5, MaxInterval: 3 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err := call(ctx)
		if isPermanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(retryFor),
		backoff.WithNotify(func(err error, _ time.Duration) { w.Say(fmt.Sprintf("trying again, for up to %v: %v", retryFor, err)) }))

	var fault *events.Fault
	switch {
	case err == nil, errors.As(err, &fault):
		return err
	case isPermanent(err):
		return &events.Fault{Kind: events.Permanent, Message: err.Error(), Fix: "remove what makes the API refuse it"}
	default:
		return &events.Fault{Kind: events.Transient, Message: fmt.Sprintf("after %v: %v", retryFor, err), Fix: "see pawl status"}
	}
}

// RetryValue is [Work.Retry] for a call that returns something.
func RetryValue[T any](ctx context.Context, w *Work, call func(context.Context) (T, error)) (answer T, err error) {
	err = w.Retry(ctx, func(ctx context.Context) (err error) {
		answer, err = call(ctx)
		return err
	})
	return answer, err
}

func isPermanent(err error) bool {
	denied := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
	malformed := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	return denied || malformed || errors.As(err, new(*events.Fault))
}
