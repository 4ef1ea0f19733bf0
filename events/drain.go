package events

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// DrainSurvey asks, before a run's first change, what its drains would delete.
// Listing every pod is costly, so it is done only if some node may be drained.
type DrainSurvey struct {
	// Always reports whether the run drains nodes at any version. Otherwise it does
	// so only if a kubelet is older than Version.
	Always  bool            `json:"always,omitempty"`
	Version desired.Version `json:"version,omitzero"`
	// Allowed is the manifest's rollout.deleteEmptyDirData.
	Allowed desired.Namespaces `json:"allowed,omitempty"`
}

// Due reports whether there is a survey, and a node may be drained in a cluster whose oldest kubelet has this version.
func (d *DrainSurvey) Due(oldest desired.Version) bool {
	return d != nil && (d.Always || oldest.Compare(d.Version) < 0)
}

// EmptyDirs are the pods of one Node whose emptyDir data may not be deleted.
type EmptyDirs struct {
	Node string `json:"node"`
	// Pods names the first of them as NAMESPACE/NAME, and More counts the rest.
	Pods       []string `json:"pods"`
	More       int      `json:"more,omitempty"`
	Namespaces []string `json:"namespaces"`
}

// Refusal says why the Node is not drained, and what allows it. A plan and a
// drain that meets a newer pod give the same words.
func (d EmptyDirs) Refusal(allowed desired.Namespaces) *Fault {
	pods := strings.Join(d.Pods, ", ")
	if d.More > 0 {
		pods += fmt.Sprintf(" and %d more", d.More)
	}
	return &Fault{
		Kind:    Permanent,
		Message: "a drain would delete the emptyDir data of " + pods,
		Fix: fmt.Sprintf("if that data can go, set rollout: {deleteEmptyDirData: [%s]} in the manifest, or for this run pass --waive '%s:*' --reason TEXT",
			strings.Join(allowed.With(d.Namespaces), ", "), CheckEmptyDir),
	}
}

// DrainSurveyFor returns what a run must ask before its first change, or nil if its goal drains no node.
func DrainSurveyFor(goal Goal, o *Options, m *desired.Cluster) *DrainSurvey {
	drains := goal == GoalReboot || goal == GoalPatch || goal == GoalMaintain
	if goal != GoalApply && !drains {
		return nil
	}
	return &DrainSurvey{Always: drains || len(o.Prune)+len(o.Replace) > 0, Version: m.Kubernetes, Allowed: m.Rollout.DeleteEmptyDirData}
}
