//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

func TestTwoOperators(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.trap("cp1")
	winner, loser := s.launch("a", "apply -y --state a"), s.launch("b", "apply -y --state b")
	s.until(lab.Operator, "test -s a.exit -o -s b.exit")
	if s.sh("ls *.exit") == "a.exit" {
		winner, loser = loser, winner
	}
	run := s.log(winner.name)[0].Run
	s.says(loser.exits(4), `cp1 is locked by run `+run+`, started by root@operator`)
	s.says(s.on("cp1", "cat /var/lib/pawl/owner"), run)

	// A latecomer finds a step running, and a lock that is being renewed.
	s.trapped("cp1")
	s.says(s.pawl(4, "apply -y --state c"), `locked by run `+run)

	s.release("cp1")
	winner.exits(0)
	s.healthy(s.Hosts()...)
	s.equal("the owner", s.on("cp1", "cat /var/lib/pawl/owner"), "")
}

func TestFrozenOwner(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.trap("cp1")
	frozen := s.launch("frozen", "apply -y --state frozen")
	s.trapped("cp1")
	frozen.signal("STOP")
	s.release("cp1")

	// The next run leaves the worker out, so the frozen one wakes with work to do.
	s.manifest("cp1")
	s.says(s.pawl(0, "apply -y"), `taking over from run`)
	jobs := s.on("cp1", "ls /var/lib/pawl/jobs") + s.on("w1", "ls /var/lib/pawl/jobs")

	frozen.signal("CONT")
	s.says(frozen.exits(4), `lost its lock on cp1`)
	s.equal("jobs", s.on("cp1", "ls /var/lib/pawl/jobs")+s.on("w1", "ls /var/lib/pawl/jobs"), jobs)
	s.healthy("cp1")
	for _, e := range s.log("frozen") {
		if end, ok := e.Data.(events.StepFinished); ok && end.Step == events.Join && end.Fault == nil {
			t.Error("the woken run joined a host")
		}
	}
}
