package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
)

// fromKubeOne is a cluster with machine-controller's workers.
var fromKubeOne = genre{draw: (*story).drawFromKubeOne, edits: machineEdits, ailments: ailments, accidents: hostAccidents}

var machineEdits = []act{
	{6, set(`{"kubernetes": "1.35.1"}`)},
	{4, aimFar},
	{3, func(st *story) {
		st.fresh++
		st.do("want-deployment", "new"+strconv.Itoa(st.fresh), pick(st, "0", "1", "2"))
	}},
	{1, set(`{"kubelet": {"maxPods": 50}}`)},
	{1, (*story).grow},
	{1, (*story).replace},
}

func (st *story) drawFromKubeOne() {
	st.listHosts(pick(st, 1, 3, 3), pick(st, 0, 0, 1, 2))
	st.do("built")
	st.do("webhook", pick(st, "-1", "10", "300"))
	for _, name := range []string{"a", "b", "c"}[:pick(st, 1, 2, 2, 3)] {
		st.do("deployment", name, pick(st, "0", "1", "2", "4"), pick(st, st.manifest.Kubernetes.String(), "1.33.4", "1.31.9"))
		if trouble := pick(st, "", "", "", "", "", "spoil", "spoil", "pause"); trouble != "" {
			st.do(trouble+"-deployment", name)
		}
	}
	for range 1 + st.dice.IntN(2) {
		st.act(st.edits)
	}
	st.options.CreateMachineDeployments, st.options.UpgradeMachineDeployments = !st.oneIn(3), !st.oneIn(4)
}

// cureMachines mends the MachineDeployment that is named, or lets the run take it along.
func (st *story) cureMachines(c complaint) bool {
	// A cluster that was built anew, after every host was wiped, has no machine-controller.
	if c.is("machine-controller") && st.options.CreateMachineDeployments && !slices.ContainsFunc(st.hosts, func(h *host) bool { return h.plane != nil && h.cluster.kubeOne != nil }) {
		st.options.CreateMachineDeployments = false
		return true
	}
	if st.genre != &fromKubeOne || !c.is(events.CheckMachines, "skew") {
		return false
	}
	all := st.kubeOne().deployments
	i := slices.IndexFunc(all, func(d *deployment) bool {
		return strings.Contains(strings.ReplaceAll(c.text, ":", " "), "MachineDeployment "+d.name+" ")
	})
	switch {
	case i < 0:
		return false
	case c.is(events.CheckMachines):
		if !all[i].spoilt {
			return false
		}
		st.do("mend-deployment", all[i].name)
	case all[i].paused:
		st.say("unpause %s", all[i].name)
		all[i].paused = false
	case !st.options.UpgradeMachineDeployments:
		st.options.UpgradeMachineDeployments = true
	default:
		return false
	}
	return true
}
