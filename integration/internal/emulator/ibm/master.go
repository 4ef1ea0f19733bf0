package ibm

import (
	"fmt"
	"net/http"
	"strings"
)

var offered = []string{NewPatch, NextMinor}

// maxSkew is by how many minor versions a worker may trail the master, unless an update is forced.
const maxSkew = 2

type master struct {
	runs, pending       string
	state, health       string
	failing, cancelling bool
}

// Master returns the release that it runs.
func (c *Cloud) Master() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.master.runs
}

// SetMaster gives it a state and a health, in the provider's words.
func (c *Cloud) SetMaster(state, health string) {
	c.change(func() { c.master.state, c.master.health = state, health })
}

// FailMasterUpdates has each update end as the master was: deployed, normal, and on the old release.
func (c *Cloud) FailMasterUpdates(fail bool) { c.change(func() { c.master.failing = fail }) }

// CancelMasterUpdates has each update end in update_cancelled, with its release still shown as pending.
func (c *Cloud) CancelMasterUpdates(cancel bool) { c.change(func() { c.master.cancelling = cancel }) }

func getVersions(request) reply {
	type version struct {
		Major int `json:"major"`
		Minor int `json:"minor"`
		Patch int `json:"patch"`
	}
	versions := map[string][]version{"openshift": {{4, 19, 12}}}
	for _, release := range offered {
		var v version
		_, _ = fmt.Sscanf(release, "%d.%d.%d", &v.Major, &v.Minor, &v.Patch) // the constants have that form
		versions["kubernetes"] = append(versions["kubernetes"], v)
	}
	return ok(versions)
}

func (c *Cloud) updateMaster(in request) reply {
	m, to := &c.master, ""
	for _, release := range offered {
		if strings.HasPrefix(release, in.Version+".") && release >= m.runs {
			to = release
		}
	}
	if in.Action != "update" || to == "" {
		return malformed
	}
	if find(c.jobs, func(j *job) bool { return j.worker == nil && len(j.phases) > 0 }) != nil {
		return refusal(http.StatusConflict, "E0002", "The master is already being updated.")
	}
	leftBehind := func(w *worker) bool {
		return w.state != "deleted" && w.runs != "" && minorOf(to)-minorOf(w.runs) > maxSkew
	}
	if !in.Force && find(c.workers, leftBehind) != nil {
		return refusal(http.StatusBadRequest, "E0001", "A worker node would be too far behind the master.")
	}
	c.begin(nil,
		phase{MasterUpdating, func() { m.state, m.pending = "updating", to }},
		phase{done, c.endMasterUpdate})
	return reply{status: http.StatusNoContent}
}

func (c *Cloud) endMasterUpdate() {
	switch m := &c.master; {
	case m.cancelling:
		m.state = "update_cancelled"
	case m.failing:
		m.state, m.pending = "deployed", ""
	default:
		m.state, m.runs, m.pending = "deployed", m.pending, ""
		if c.spec.UpdateMovesAPI {
			c.moveAPI()
		}
	}
}

func minorOf(release string) (minor int) {
	_, _ = fmt.Sscanf(release, "1.%d", &minor) // the constants have that form
	return minor
}
