package ibm

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

type worker struct {
	ID      string `json:"id"`
	Pool    string `json:"poolName"`
	Version struct {
		Actual release `json:"actual"`
		Target string  `json:"target"`
	} `json:"kubeVersion"`
	Lifecycle struct {
		State   string `json:"actualState"`
		Desired string `json:"desiredState"`
		Pending string `json:"pendingOperation"`
		Message string `json:"message"`
	} `json:"lifecycle"`
	Health struct {
		State   string `json:"state"`
		Message string `json:"message"`
	} `json:"health"`
	// A VPC worker has Interfaces, and a classic one Network.
	Interfaces []struct {
		Address string `json:"ipAddress"`
		Primary bool   `json:"primary"`
	} `json:"networkInterfaces"`
	Network struct {
		PrivateIP string `json:"privateIP"`
	} `json:"networkInformation"`
}

// workers returns the workers that exist, in order of id. A listing can omit a worker for a
// while, so each known worker that is missing from it is fetched by id.
func (c cluster) workers(ctx context.Context, known ...string) ([]worker, error) {
	workers, err := get[[]worker](ctx, c.client, c.v2("getWorkers")+"&showDeleted=false")
	if err != nil {
		return nil, err
	}
	for _, id := range known {
		if slices.ContainsFunc(workers, withID(id)) {
			continue
		}
		switch w, err := c.worker(ctx, id); {
		case err == nil:
			workers = append(workers, w)
		case statusOf(err) != http.StatusNotFound:
			return nil, err
		}
	}
	if slices.ContainsFunc(workers, withID("")) {
		return nil, transient("IBM Cloud described a worker without its id")
	}
	slices.SortFunc(workers, func(a, b worker) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(workers, func(w worker) bool { return w.Lifecycle.State == "deleted" }), nil
}

func (c cluster) worker(ctx context.Context, id string) (worker, error) {
	w, err := get[worker](ctx, c.client, c.v2("getWorker")+"&worker="+url.QueryEscape(id))
	if err == nil && w.ID != id {
		err = transient("IBM Cloud's answer is not about worker %s", id)
	}
	return w, err
}

// find asks for one worker, and believes a 404 only if the listing agrees.
func (c cluster) find(ctx context.Context, id string) (w worker, found bool, err error) {
	w, err = c.worker(ctx, id)
	if statusOf(err) != http.StatusNotFound {
		return w, err == nil, err
	}
	listed, err := c.workers(ctx)
	if i := slices.IndexFunc(listed, withID(id)); i >= 0 {
		return listed[i], true, nil
	}
	return worker{}, false, err
}

func withID(id string) func(worker) bool { return func(w worker) bool { return w.ID == id } }

// address returns the worker's private address, which is also the name of its Node.
func (w worker) address() string {
	for _, i := range w.Interfaces {
		if i.Primary {
			return i.Address
		}
	}
	return w.Network.PrivateIP
}

func (w worker) leaving() bool {
	return w.Lifecycle.Desired == "deleted" || strings.HasPrefix(w.Lifecycle.State, "delet") || strings.HasPrefix(w.Lifecycle.Pending, "delet")
}

// busy returns the operation that the provider is running on the worker, or "" if there is
// none. A failed operation counts as finished.
func (w worker) busy() string {
	switch life := w.Lifecycle; {
	case failed(life.State):
		return ""
	case life.Pending != "":
		return life.Pending
	case life.State != "deployed":
		return cmp.Or(life.State, "unknown")
	case w.leaving():
		return "deleting"
	case w.Version.Actual.pending():
		return "updating"
	}
	return ""
}

func (w worker) current() bool {
	return w.Version.Target != "" && w.Version.Actual.running() == w.Version.Target
}

// health returns the worker's health according to the provider, without regard to its Node.
func (w worker) health() events.Check {
	if w.Health.State == "normal" && !failed(w.Lifecycle.State) {
		return events.Check{OK: true}
	}
	return events.Check{Saw: describeState(w.Lifecycle.State, w.Health.State, cmp.Or(w.Lifecycle.Message, w.Health.Message))}
}
