package view

import (
	"fmt"
	"io"

	"github.com/pawl/pawl/events"
)

// machineDeployments writes a table of machine-controller's workers, if there are any.
func machineDeployments(w io.Writer, all []events.MachineDeployment) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{{"MACHINEDEPLOYMENT", "VERSION", "READY", "MACHINES", ""}}
	for _, d := range all {
		version, note := "-", ""
		if !d.Kubelet.IsZero() {
			version = d.Kubelet.String()
		}
		switch {
		case d.Held:
			note = "paused or being deleted"
		case d.Rolling():
			note = "rolling"
		}
		rows = append(rows, []string{printable(d.Name), version, fmt.Sprintf("%d/%d", d.Current, d.Replicas), fmt.Sprint(d.Machines), note})
	}
	fmt.Fprintln(w)
	table(w, "", rows)
}
