package ibm

import "net/http"

// admit records a request to replace or update a worker, and refuses it if need be.
func (c *Cloud) admit(id string, valid bool) (w *worker, refused reply) {
	c.record.Replaced[id]++
	switch w = c.worker(id); {
	case !valid:
		return nil, malformed
	case w == nil || w.state == "deleted":
		return nil, noWorker
	case w.doomed:
		return nil, refusal(http.StatusConflict, "E0002", "The worker node has an operation in progress.")
	}
	if !c.kube.drained(w) {
		c.record.Undrained = append(c.record.Undrained, id)
	}
	w.doomed = true
	return w, reply{}
}

func (c *Cloud) replaceWorker(in request) reply {
	old, refused := c.admit(in.Worker, !c.spec.Classic)
	if old == nil {
		return refused
	}
	release := old.runs
	if in.Update {
		release = c.master.runs
	}
	var next *worker
	deleting := phase{Deleting, func() { old.state, old.leaving = "deleting", true }}
	vacant := phase{Vacant, func() {
		old.state = "deleted"
		c.kube.forget(old)
	}}
	if c.unbalanced {
		c.begin(old, deleting, vacant)
		return reply{status: http.StatusNoContent}
	}
	c.begin(old, deleting, vacant,
		phase{Provisioning, func() {
			next = c.addWorker(old.slot, "")
			next.state, next.health, next.coming, next.doomed = "provisioning", "pending", release, true
		}},
		phase{Joining, func() {
			// A subnet may hand a freed address out again, and with it the Node's name.
			if next.address = old.address; old.slot%2 == 0 {
				next.address = address(len(c.workers) + next.slot*200)
			}
			c.join(next)
		}},
		phase{done, func() { c.settle(next) }})
	return reply{status: http.StatusNoContent}
}

func (c *Cloud) updateWorker(in request) reply {
	w, refused := c.admit(in.Worker, c.spec.Classic && in.Action == "update")
	if w == nil {
		return refused
	}
	release := c.master.runs
	c.begin(w,
		phase{ReloadPending, func() { w.state, w.pending, w.coming = "reload_pending", "reloading", release }},
		phase{Reloading, func() {
			w.state, w.health = "reloading", "pending"
			c.kube.register(w, false)
		}},
		phase{Joining, func() { c.join(w) }},
		phase{done, func() { c.settle(w) }})
	return reply{status: http.StatusNoContent}
}

func (c *Cloud) join(w *worker) {
	w.state, w.health, w.pending, w.runs, w.coming = "deployed", "normal", "", w.coming, ""
	c.kube.register(w, false)
}

func (c *Cloud) settle(w *worker) {
	w.doomed = false
	c.kube.register(w, true)
}
