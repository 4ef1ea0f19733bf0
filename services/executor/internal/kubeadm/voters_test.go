package kubeadm

import (
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
)

func TestAStepBacksOffIfAVoterHasFailedSinceItsGate(t *testing.T) {
	for name, do := range map[events.Step]step.Func{
		events.LeaveEtcd: LeaveEtcd, events.UndoJoin: UndoJoin, events.RollBack: RollBack, events.Reboot: host.Reboot,
	} {
		t.Run(string(name), func(t *testing.T) {
			c, w := liveWork(t)
			cp2, cp3 := c.AddNode("cp2", events.ControlPlane, w.Owner.Token()), c.AddNode("cp3", events.ControlPlane, w.Owner.Token())
			w.ID, w.Step, w.Target, w.Lost = "1", name, cp3.Target(events.ControlPlane), name == events.LeaveEtcd
			w.MachineID, w.CA = cp3.Proof()
			w.Voters = []events.Target{*w.Via, *cp2.Target(events.ControlPlane)}
			check(t, w.CanStop(t.Context()))

			w.Voters[1].Host.PrivateAddress = "10.0.0.19" // where nothing listens
			fault, ok := errors.AsType[*events.Fault](do(t.Context(), w))
			if !ok || fault.Kind != events.Transient || !strings.Contains(fault.Message, "etcd on cp2 does not answer") {
				t.Errorf("it ended with %+v, want it to back off and name cp2", fault)
			}
			if jobs := cp3.Launched(); len(jobs) > 0 {
				t.Errorf("cp3 ran %v", jobs)
			}
		})
	}
}
