package ibm

import (
	"fmt"
	"net/http"
	"strings"
)

var offered = []string{NewPatch, NextMinor}

type master struct {
	runs, pending string
	state, health string
	failing       bool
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

func (c *Cloud) getCluster(request) reply {
	type masterLifecycle struct {
		State  string `json:"masterState,omitempty"`
		Health string `json:"masterHealth,omitempty"`
	}
	type cluster struct {
		ID        string          `json:"id"`
		Name      string          `json:"name"`
		Type      string          `json:"type"`
		Provider  string          `json:"provider,omitempty"`
		Group     string          `json:"resourceGroup"`
		Version   string          `json:"masterKubeVersion"`
		Lifecycle masterLifecycle `json:"lifecycle,omitzero"`
		masterLifecycle
	}
	defer c.advance(func(j *job) bool { return j.worker == nil })
	m := c.master
	view := cluster{ID: ClusterID, Name: ClusterName, Type: "kubernetes", Group: ResourceGroup, Version: pendingRelease(m.runs, m.pending)}
	if c.spec.Classic { // with v1-compatible, it is described as the older API does
		view.masterLifecycle = masterLifecycle{m.state, m.health}
	} else {
		view.Provider, view.Lifecycle = c.provider(), masterLifecycle{m.state, m.health}
	}
	return ok(view)
}

func pendingRelease(runs, pending string) string {
	if pending == "" {
		return runs
	}
	return runs + " --> " + pending + " (pending)"
}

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
	c.begin(nil,
		phase{MasterUpdating, func() { m.state, m.pending = "updating", to }},
		phase{done, func() {
			if m.state, m.pending = "deployed", ""; !m.failing {
				m.runs = to
			}
		}})
	return reply{status: http.StatusNoContent}
}
