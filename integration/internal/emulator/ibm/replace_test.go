package ibm_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

const (
	mark    = "pawl/replace-asked"
	waiting = "for IBM Cloud to show"
)

func wantReplaced(t *testing.T, c *ibm.Cloud, w ibm.Worker, want int) {
	t.Helper()
	if got := c.Record().Replaced[w.ID]; got != want {
		t.Errorf("its replacement was asked for %d times, want %d", got, want)
	}
}

func TestAReplaceRepeatedAtEveryStageIsAskedForOnce(t *testing.T) {
	t.Parallel()
	type view struct {
		stage   ibm.Stage
		workers int
		busy    string
		leaving bool
	}
	for name, test := range map[string]struct {
		spec  ibm.Spec
		views []view
	}{
		"vpc":     {vpc, []view{{ibm.Deleting, 4, "deleting", true}, {ibm.Vacant, 3, "", false}, {ibm.Provisioning, 4, "provisioning", false}, {ibm.Joining, 4, "", false}}},
		"classic": {classic, []view{{ibm.ReloadPending, 4, "reloading", false}, {ibm.Reloading, 4, "reloading", false}, {ibm.Joining, 4, "", false}}},
	} {
		t.Run(name, func(t *testing.T) {
			c, p := setUp(t, test.spec)
			w := c.Workers()[3] // which is listed last, as its successor will be
			var holds []*ibm.Hold
			for _, v := range test.views {
				holds = append(holds, c.Hold(v.stage, 1))
			}
			for i, want := range test.views {
				p.do(w, events.ReplaceWorker)
				seen := p.see(w.ID).Workers
				last := seen[len(seen)-1]
				if got := (view{want.stage, len(seen), last.Busy, last.Leaving}); got != want {
					t.Errorf("got %+v, want %+v", got, want)
				}
				holds[i].Release()
				p.see()
			}
			p.do(w, events.ReplaceWorker)
			if last := p.see().Workers[3]; last.Runs != ibm.NewPatch || !last.Health.OK || (last.ID == w.ID) != test.spec.Classic {
				t.Errorf("it ended as %+v", last)
			}
			wantReplaced(t, c, w, 1)
		})
	}
}

func TestAReplaceThatDoesNotShowYetSurvivesALostLog(t *testing.T) {
	eachKind(t, func(t *testing.T, c *ibm.Cloud, p pawl) {
		w, hold := c.Workers()[0], c.Hold(ibm.Accepted, 1)
		t.Run("the run that is lost", func(t *testing.T) {
			lost := startPawl(t, c)
			lost.hears(lost.begin(w, events.ReplaceWorker), waiting)
		})

		step := p.begin(w, events.ReplaceWorker)
		p.hears(step, waiting)
		hold.Release()
		step.Succeeds()
		wantReplaced(t, c, w, 1)
	})
}

func TestTwoRunsAtOnceAskOnce(t *testing.T) {
	c, p := setUp(t, vpc)
	w, hold, other := c.Workers()[0], c.Hold(ibm.Accepted, 1), startPawl(t, c)
	first, second := p.begin(w, events.ReplaceWorker), other.begin(w, events.ReplaceWorker)
	p.hears(first, waiting)
	other.hears(second, waiting)
	hold.Release()
	first.Succeeds()
	second.Succeeds()
	wantReplaced(t, c, w, 1)
}

func TestAReplaceWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]http.Handler{"cut": ibm.Drop(), "521": ibm.Page(521), "conflict": ibm.Status(409)} {
		t.Run(name, func(t *testing.T) {
			c, p := setUp(t, vpc)
			w, hold := c.Workers()[0], c.Hold(ibm.Accepted, 1)
			c.Inject(ibm.Fault{Route: ibm.ReplaceWorker, Reply: reply, Taken: true, Times: 1})
			step := p.begin(w, events.ReplaceWorker)
			p.hears(step, waiting)
			hold.Release()
			step.Succeeds()
			wantReplaced(t, c, w, 1)
		})
	}
}

func TestAReplaceThatWasTurnedAwayIsAskedForAgain(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]ibm.Fault{
		"a 404 for the call":     {Route: ibm.ReplaceWorker, Reply: ibm.Status(404), Times: 2},
		"a 429 for the call":     {Route: ibm.ReplaceWorker, Reply: ibm.RateLimit(1), Times: 1},
		"a 401 for the call":     {Route: ibm.ReplaceWorker, Reply: ibm.Status(401), Times: 1},
		"404s for the worker":    {Route: ibm.GetWorker, Reply: ibm.Status(404)},
		"404s for the cluster":   {Route: ibm.GetCluster, Reply: ibm.Status(404), Times: 2},
		"no answer for the mark": {Route: ibm.UpdateNode, Reply: ibm.Drop(), Taken: true, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			c, p := setUp(t, vpc)
			w, struck := c.Workers()[0], c.Inject(fault)
			p.do(w, events.ReplaceWorker)
			<-struck
			wantReplaced(t, c, w, 1)
		})
	}
}

func TestAWorkerThatVanishesForALookIsNotTakenForGone(t *testing.T) {
	c, p := setUp(t, vpc)
	w := c.Workers()[0]
	c.SetListed(w.ID, false)
	c.Inject(ibm.Fault{Route: ibm.GetWorker, Reply: ibm.Status(404), Times: 2})
	p.do(w, events.ReplaceWorker)
	wantReplaced(t, c, w, 1)

	p.do(ibm.Worker{ID: "purged"}, events.ReplaceWorker)
	wantCalls(t, c, ibm.ReplaceWorker, 1)
}

func TestARefusedReplaceLeavesNoMark(t *testing.T) {
	c, p := setUp(t, vpc)
	w := c.Workers()[0]
	c.Inject(ibm.Fault{Route: ibm.ReplaceWorker, Reply: ibm.Status(403), Times: 1})
	p.begin(w, events.ReplaceWorker).Fails(events.Permanent, "403 Forbidden", "Administrator role")
	if at, marked := c.Node(w.Node).Annotations[mark]; marked {
		t.Errorf("its Node is marked %s", at)
	}
}

func TestAMarkWhoseGraceIsOverHoldsNothingUp(t *testing.T) {
	c, p := setUp(t, classic)
	w := c.Workers()[0]
	c.EditNode(w.Node, func(n *corev1.Node) {
		n.Annotations = map[string]string{mark: time.Now().Add(-time.Hour).Format(time.RFC3339)}
	})
	for _, step := range []events.Step{events.Drain, events.ReplaceWorker, events.Uncordon} {
		p.do(w, step)
	}
	wantReplaced(t, c, w, 1)
	if left := c.Node(w.Node).Annotations; len(left) > 0 {
		t.Errorf("its Node is left with %v", left)
	}
}

func TestAMarkShowsUnderAnOperatorsCordon(t *testing.T) {
	c, p := setUp(t, classic)
	w := c.Workers()[0]
	c.EditNode(w.Node, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	c.Hold(ibm.Accepted, 1)
	p.hears(p.begin(w, events.ReplaceWorker), waiting)
	if got := p.see().Workers[0]; !got.Cordoned {
		t.Errorf("a run with no log would see nothing begun on %+v", got)
	}
}

func TestWithNoNodeToMarkTheGraceComesFirst(t *testing.T) {
	c, p := setUp(t, vpc)
	w := c.Workers()[0]
	w.Node = "unregistered"
	step := p.begin(w, events.ReplaceWorker)
	p.hears(step, waiting)
	wantReplaced(t, c, w, 0)
}

func TestTheMastersUpdateIsAskedForOnceAndShowsWhatRuns(t *testing.T) {
	c, p := setUp(t, vpc)
	update := events.StepRequested{Step: events.UpdateMaster, Version: nextMinor, Order: &events.Order{}}
	hold := c.Hold(ibm.MasterUpdating, 1)
	for range 2 {
		p.Request(update).Succeeds()
		if got := p.see().Master; !got.Updating || got.Version != newPatch {
			t.Errorf("during the update got %+v", got)
		}
	}
	hold.Release()
	p.see()
	p.Request(update).Succeeds()
	seen := p.see()
	if seen.Master.Updating || seen.Master.Version != nextMinor || slices.ContainsFunc(seen.Workers, func(w events.ManagedWorker) bool { return w.Target != ibm.NextMinor }) {
		t.Errorf("after the update got %+v", seen)
	}
	wantCalls(t, c, ibm.UpdateMaster, 1)
}

func TestAWorkerIsNotDeletedWhileItsPoolWouldGiveNoSuccessor(t *testing.T) {
	c, p := setUp(t, vpc)
	w := c.Workers()
	c.RemoveWorker(w[1].ID)
	if got := p.see().Unbalanced; !slices.Equal(got, []string{ibm.Pool}) {
		t.Errorf("the unbalanced pools are %q", got)
	}
	step := p.begin(w[0], events.ReplaceWorker)
	p.hears(step, "rebalancing off")
	wantReplaced(t, c, w[0], 0)

	c.Rebalance()
	step.Succeeds()
	wantReplaced(t, c, w[0], 1)
}

func TestAnUpdateThatLeavesAWorkerTooFarBehindIsNotForced(t *testing.T) {
	c, p := setUp(t, ibm.Spec{PerZone: 1, Zones: 1, Master: ibm.NewPatch, Workers: ibm.OldMinor})
	p.Request(events.StepRequested{Step: events.UpdateMaster, Version: nextMinor, Order: &events.Order{}}).Fails(events.Permanent, "too far behind")
	if c.Master() != ibm.NewPatch {
		t.Errorf("the master runs %s", c.Master())
	}
}

func TestAnUpdateThatIsCancelledBeforeItShowsFailsAtOnce(t *testing.T) {
	c, p := setUp(t, vpc)
	taken := c.Inject(ibm.Fault{Route: ibm.UpdateMaster, Reply: ibm.Status(http.StatusNoContent), Times: 1})
	step := p.Request(events.StepRequested{Step: events.UpdateMaster, Version: nextMinor, Order: &events.Order{}})
	<-taken
	c.SetMaster("update_cancelled", "normal")
	step.Fails(events.Permanent, "cancelled")
}
