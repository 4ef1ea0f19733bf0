package ibm

import (
	"cmp"
	"fmt"
	"slices"
)

const poolID = ClusterID + "-5aa474f"

type worker struct {
	id, address string
	// slot is its place in the pool, which a successor takes over.
	slot          int
	runs, coming  string
	state, health string
	pending       string
	// doomed tells that its replacement was taken, and leaving that this shows.
	doomed, leaving bool
	unlisted        bool
}

func (c *Cloud) addWorker(slot int, runs string) *worker {
	w := &worker{id: fmt.Sprintf("kube-%s-%s-%s-%08x", ClusterID, ClusterName, Pool, 0x100+len(c.workers)), slot: slot, runs: runs}
	c.workers = append(c.workers, w)
	return w
}

func address(n int) string { return fmt.Sprintf("10.243.%d.%d", n/200, 10+n%200) }

func (c *Cloud) worker(id string) *worker {
	return find(c.workers, func(w *worker) bool { return w.id == id })
}

// A Worker is the truth about one, whatever the API shows.
type Worker struct {
	ID, Node, Runs string
	// Outdated tells that it is not at the master's release, and shows no work that would bring it there.
	Outdated bool
}

// Workers returns those that are not deleted, oldest first.
func (c *Cloud) Workers() []Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	var workers []Worker
	for _, w := range c.workers {
		if w.state != "deleted" {
			workers = append(workers, Worker{w.id, w.address, w.runs, w.runs != c.master.runs && w.state == "deployed"})
		}
	}
	return workers
}

// SetWorker gives one a state and a health, in the provider's words.
func (c *Cloud) SetWorker(id, state, health string) {
	c.change(func() { c.worker(id).state, c.worker(id).health = state, health })
}

// RemoveWorker deletes one as ibmcloud ks worker rm does, which turns its pool's rebalancing off.
func (c *Cloud) RemoveWorker(id string) {
	c.change(func() {
		c.worker(id).state, c.unbalanced = "deleted", true
		c.kube.forget(c.worker(id))
	})
}

// Rebalance turns it on again, and fills the pool with workers at the master's release.
func (c *Cloud) Rebalance() {
	c.change(func() {
		c.unbalanced = false
		for slot := range c.spec.PerZone * c.spec.Zones {
			if find(c.workers, func(w *worker) bool { return w.slot == slot && w.state != "deleted" }) == nil {
				w := c.addWorker(slot, c.master.runs)
				w.state, w.health, w.address = "deployed", "normal", address(slot)
				c.kube.register(w, true)
			}
		}
	})
}

// SetListed leaves a worker out of listings, or puts it back. It can still be asked for by id.
func (c *Cloud) SetListed(id string, listed bool) {
	c.change(func() { c.worker(id).unlisted = !listed })
}

type lifecycle struct {
	Actual  string `json:"actualState"`
	Desired string `json:"desiredState"`
	Pending string `json:"pendingOperation"`
	Message string `json:"message"`
	Reason  string `json:"reasonForDelete"`
}

type networkInterface struct {
	Address string `json:"ipAddress"`
	Primary bool   `json:"primary"`
}

type workerView struct {
	ID       string `json:"id"`
	Flavor   string `json:"flavor"`
	PoolID   string `json:"poolID"`
	PoolName string `json:"poolName"`
	Location string `json:"location"`
	Version  struct {
		Actual       string `json:"actual"`
		Desired      string `json:"desired"`
		Target       string `json:"target"`
		EndOfSupport string `json:"eos"`
	} `json:"kubeVersion"`
	Lifecycle lifecycle `json:"lifecycle"`
	Health    struct {
		State   string `json:"state"`
		Message string `json:"message"`
	} `json:"health"`
	Interfaces []networkInterface `json:"networkInterfaces,omitempty"`
	Network    struct {
		PrivateIP string `json:"privateIP"`
	} `json:"networkInformation,omitzero"`
}

func (c *Cloud) view(w *worker) workerView {
	v := workerView{ID: w.id, Flavor: "bx2.4x16", PoolID: poolID, PoolName: Pool, Location: zoneName(w.slot % c.spec.Zones)}
	v.Version.Actual, v.Version.Desired, v.Version.Target = w.runs, cmp.Or(w.coming, w.runs), c.master.runs
	v.Lifecycle, v.Health.State = lifecycle{Actual: w.state, Desired: "deployed", Pending: w.pending}, w.health
	if w.leaving {
		v.Lifecycle.Desired = "deleted"
	}
	if c.spec.Classic {
		v.Network.PrivateIP = w.address
	} else if w.address != "" {
		v.Interfaces = []networkInterface{{w.address, true}}
	}
	return v
}

func (c *Cloud) getWorkers(in request) reply {
	defer c.advance(func(j *job) bool { return j.worker != nil })
	views := []workerView{}
	for _, w := range c.workers {
		if !w.unlisted && (w.state != "deleted" || in.showDeleted) {
			views = append(views, c.view(w))
		}
	}
	// The provider promises no order.
	if c.record.Calls[GetWorkers]%2 == 0 {
		slices.Reverse(views)
	}
	return ok(views)
}

func (c *Cloud) getWorker(in request) reply {
	w := c.worker(in.Worker)
	if w == nil {
		return noWorker
	}
	defer c.advance(func(j *job) bool { return j.worker == w && w.state != "deleted" })
	return ok(c.view(w))
}
