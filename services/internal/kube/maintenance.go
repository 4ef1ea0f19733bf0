package kube

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
)

const (
	// maintenanceMark is the annotation of a Node that is in it.
	maintenanceMark = "pawl/maintenance"
	// MaintenanceFile is its host's copy.
	MaintenanceFile = "/var/lib/pawl/maintenance"
)

// StartMaintenance marks and cordons a Node, and returns the mark as it has written it.
func StartMaintenance(node *corev1.Node, mark events.Maintenance) events.Maintenance {
	Cordon(node, events.StartMaintenance)
	earlier := MaintenanceOf(node)
	mark.Cordoned = CordonedFor(node) != "" || earlier != nil && earlier.Cordoned
	delete(node.Annotations, cordonedFor) // or a later run would take it for an unfinished turn, and lift it
	text, _ := json.Marshal(mark)         // plain data
	node.Annotations = with(node.Annotations, maintenanceMark, string(text))
	return mark
}

// EndMaintenance takes the mark off. A cordon that came with it is left for [Uncordon].
func EndMaintenance(node *corev1.Node) (changed bool) {
	mark := MaintenanceOf(node)
	if mark != nil && mark.Cordoned {
		node.Annotations[cordonedFor] = string(events.EndMaintenance)
	}
	delete(node.Annotations, maintenanceMark)
	return mark != nil
}

// MaintenanceOf returns a Node's mark, or nil. It is of that Node, whichever it names.
func MaintenanceOf(node *corev1.Node) *events.Maintenance {
	mark := DecodeMaintenance([]byte(node.Annotations[maintenanceMark]))
	if mark != nil {
		mark.Node = node.Name
	}
	return mark
}

// DecodeMaintenance returns nil for no text. Any that is not pawl's own counts as a reason.
func DecodeMaintenance(text []byte) *events.Maintenance {
	if len(text) == 0 {
		return nil
	}
	var mark events.Maintenance
	if json.Unmarshal(text, &mark) != nil {
		mark = events.Maintenance{Reason: string(text)}
	}
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), events.MaxNamed)], "") }
	mark.Node, mark.Place, mark.Reason, mark.Actor = clip(mark.Node), clip(mark.Place), clip(mark.Reason), mark.Actor.Clipped()
	return &mark
}
