package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/rollouts"
)

var (
	fleetFrom  = flag.Uint64("fleet-from", 0, "the first seed of the rollouts over 1,000 clusters")
	fleetSeeds = flag.Uint64("fleet-seeds", 6, "how many of those")
)

const fleetRollout = `{kind: Rollout, name: next, change: {kubernetes: 1.35.0}, waves: [
  {name: w0, selector: wave=0, soak: 10m},
  {name: w1, selector: wave=1, soak: 30m, maxConcurrent: 7, approval: true},
  {name: w2, selector: wave=2, soak: 5m, maxConcurrent: 10%}]}`

// The judge has its own copy of those terms.
var fleetWaves = []struct {
	size, limit int
	soak        time.Duration
}{{5, 1, 10 * time.Minute}, {95, 7, 30 * time.Minute}, {900, 90, 5 * time.Minute}}

const fleetTick, fleetLook = 15 * time.Second, 30 * time.Second

// A fleetCluster models one whole: its log, its run, and the driver that posts its standing.
type fleetCluster struct {
	name string
	wave int
	// These outlast a controller.
	answered              map[string]bool
	changed, halted, sick bool
	runEnds, wellSince    time.Time
	troubledAt            time.Time
	ailing                bool
	// These are the driver's memory.
	order   rollouts.Order
	checked time.Time
}

type fleetSim struct {
	*testing.T
	dice      *rand.Rand
	now       time.Time
	storm     bool
	clusters  []*fleetCluster
	log       [][]byte
	fleet     *rollouts.Fleet
	standings rollouts.Standings
	inbox     []events.Event
	approved  bool
	soaked    [3]bool
	// wakes is when a killed controller's successor begins.
	wakes time.Time
}

func (s *fleetSim) strikes(oneIn int) bool { return s.storm && s.dice.IntN(oneIn) == 0 }

func TestARolloutOverAThousandClusters(t *testing.T) {
	for seed := *fleetFrom; seed < *fleetFrom+*fleetSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := &fleetSim{T: t, dice: rand.New(rand.NewPCG(seed, 2)), now: time.Unix(1e9, 0), storm: true, fleet: rollouts.New(), standings: rollouts.Standings{}}
			for i, w := range fleetWaves {
				for range w.size {
					s.clusters = append(s.clusters, &fleetCluster{name: fmt.Sprint("c", len(s.clusters)), wave: i, answered: map[string]bool{}})
				}
			}
			s.tell()
		})
	}
}

func (s *fleetSim) tell() {
	for _, c := range s.clusters {
		s.post(c)
	}
	s.send(events.RolloutDesired{Rollout: fleetRollout})
	s.decide()
	for began := s.now; ; s.now = s.now.Add(fleetTick) {
		if s.storm = s.now.Sub(began) < 12*time.Hour; s.now.Sub(began) > 24*time.Hour {
			s.Fatalf("the faults have stopped, and the rollout is at %s", s.fleet.Status("", s.standings)[0].Waiting)
		}
		for _, c := range s.clusters {
			s.live(c)
		}
		if s.now.Before(s.wakes) {
			continue
		}
		s.drive()
		s.judgeSoaks()
		if s.decide(); s.operate() {
			break
		}
	}
	for _, c := range s.clusters {
		if !c.changed {
			s.Fatalf("the rollout is done, and %s lacks the change", c.name)
		}
	}
}

func (s *fleetSim) send(word events.Data) {
	e := events.Event{ID: fmt.Sprint(s.dice.Uint64()), Data: word}
	if s.inbox = append(s.inbox, e); s.strikes(3) {
		s.inbox = append(s.inbox, e)
	}
}

// operate is the person who approves and retries, at their leisure. It reports whether the rollout is done.
func (s *fleetSim) operate() bool {
	if s.dice.IntN(20) > 0 || len(s.log) == 0 {
		return false
	}
	status := s.fleet.Status("", s.standings)[0]
	switch {
	case status.State == events.RolloutStopped:
		s.send(events.RolloutSteered{Rollout: "next", Action: events.Retry})
	case !s.approved && (status.Held() || s.dice.IntN(30) == 0):
		s.approved = true
		s.send(events.RolloutSteered{Rollout: "next", Action: events.Approve, Wave: "w1"})
	}
	return status.State == events.RolloutDone
}

// live is what befalls a cluster, with a controller or without.
func (s *fleetSim) live(c *fleetCluster) {
	switch size := fleetWaves[c.wave].size; {
	case !c.runEnds.IsZero() && !s.now.Before(c.runEnds) && !s.now.Before(s.wakes):
		c.runEnds, c.halted = time.Time{}, s.strikes(2*size)
		c.changed, c.wellSince = !c.halted, s.now
	case c.sick && s.dice.IntN(20) == 0:
		if c.sick = false; c.ailing {
			c.wellSince = s.now // only what a look has seen can count against a soak
		}
	case !c.sick && s.strikes(300*size):
		c.sick = true
	}
}

// drive has each driver hear of its order, look, and post, each when it gets round to it.
func (s *fleetSim) drive() {
	orders := s.fleet.Orders()
	for _, c := range s.clusters {
		if s.strikes(4) {
			continue
		}
		c.order = orders[c.name]
		running := !c.runEnds.IsZero()
		if c.order.Due && !c.answered[c.order.ID] && !running && !c.changed {
			s.judgeStart(c)
			c.answered[c.order.ID], c.halted, c.checked = true, false, time.Time{}
			c.runEnds = s.now.Add(time.Duration(s.dice.IntN(240)) * time.Second)
		} else if !running && s.now.Sub(c.checked) >= fleetLook {
			if c.sick && !c.ailing {
				c.troubledAt = s.now
			}
			c.checked, c.ailing = s.now, c.sick
		}
		s.post(c)
	}
}

func (s *fleetSim) post(c *fleetCluster) {
	standing := rollouts.Standing{Listed: true, Labels: fleetLabels[c.wave], Order: c.order.ID, TroubledAt: c.troubledAt}
	switch {
	case !c.runEnds.IsZero():
		standing.Busy = "a run is in progress"
	case c.halted:
		if standing.Unfit = "its last apply left work"; c.answered[c.order.ID] {
			standing.Trouble = "its run halted"
		}
	case c.checked.IsZero():
		standing.Unfit, standing.Changed = "it has yet to be probed", c.changed
	case c.ailing:
		if standing.Unfit, standing.Changed = "it is degraded", c.changed; c.changed {
			standing.Trouble = "it is degraded"
		}
	default:
		standing.Changed, standing.Checked = c.changed, c.checked
	}
	s.standings[c.name] = standing
}

var fleetLabels = []map[string]string{{"wave": "0"}, {"wave": "1"}, {"wave": "2"}}

// decide may lose its controller before the append, or between that and the acknowledgement.
func (s *fleetSim) decide() {
	inputs := s.inbox[:min(len(s.inbox), 1)]
	batch, _ := s.fleet.Decide(s.now, s.standings, inputs...)
	if len(batch) > maxAppend {
		s.Fatalf("a batch has %d events", len(batch))
	}
	risk := 400
	if len(s.log) == 0 {
		risk = 1 << 30 // a new controller waits for every cluster's labels, which this does not model
	} else if len(batch) > 0 {
		risk = 30
	}
	lost := s.strikes(risk)
	if !lost {
		for _, e := range batch {
			s.log = append(s.log, encode(e))
		}
	}
	if lost || s.strikes(risk) {
		s.takeOver()
	} else {
		s.inbox = s.inbox[len(inputs):]
	}
}

func (s *fleetSim) takeOver() {
	s.fleet, s.standings, s.wakes = rollouts.New(), rollouts.Standings{}, s.now.Add(time.Duration(s.dice.IntN(600))*time.Second)
	for _, text := range s.log {
		var e events.Event
		must(json.Unmarshal(text, &e))
		s.fleet.Apply(e)
	}
	for _, c := range s.clusters {
		c.order, c.checked = rollouts.Order{}, time.Time{}
	}
}

// judgeStart goes by the clusters themselves, and by nothing that the rollout has logged.
func (s *fleetSim) judgeStart(next *fleetCluster) {
	running := 1
	for _, c := range s.clusters {
		if !c.runEnds.IsZero() {
			running++
		}
		if c.wave < next.wave && !c.changed {
			s.Fatalf("%s starts before %s has the change", next.name, c.name)
		}
	}
	if running > fleetWaves[next.wave].limit || next.wave > 0 && (!s.approved || !s.soaked[next.wave-1]) {
		s.Fatalf("%s starts as one of %d runs; approved: %v, soaked: %v", next.name, running, s.approved, s.soaked)
	}
}

// judgeSoaks notes each wave whose clusters have all had the change for its soak, with nothing seen wrong in that time.
func (s *fleetSim) judgeSoaks() {
	var short [3]bool
	for _, c := range s.clusters {
		short[c.wave] = short[c.wave] || !c.changed || c.ailing || s.now.Sub(c.wellSince) < fleetWaves[c.wave].soak
	}
	for i := range short {
		s.soaked[i] = s.soaked[i] || !short[i]
	}
}
