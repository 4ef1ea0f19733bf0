package machines_test

import (
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/pawl/pawl/events"
)

// faults are what a storm is made of.
var faults = map[string]func(*rapid.T, *sim){
	"repeat an input": func(t *rapid.T, s *sim) {
		if i, ok := drawIndex(t, s.inbox); ok {
			s.inbox = append(s.inbox, s.inbox[i])
		}
	},
	"repeat a request": func(t *rapid.T, s *sim) {
		if i, ok := drawIndex(t, s.outbox); ok {
			s.outbox = append(s.outbox, s.outbox[i])
		}
	},
	"lose an input": func(t *rapid.T, s *sim) {
		if i, ok := drawIndex(t, s.inbox); ok {
			take(&s.inbox, i)
		}
	},
	"delay everything": func(t *rapid.T, s *sim) {
		s.now = s.now.Add(time.Duration(rapid.IntRange(1, 200).Draw(t, "seconds")) * time.Second)
		s.decide()
	},
	"stop a step": func(t *rapid.T, s *sim) {
		kind := rapid.SampledFrom([]events.FaultKind{events.Uncertain, events.Transient, events.Permanent}).Draw(t, "kind")
		s.mishaps = append(s.mishaps, &mishap{
			spare: rapid.IntRange(0, 12).Draw(t, "phases"), times: 1, strike: func(j *job) { j.stop(kind, "bad luck") },
		})
	},
	"replay the log": func(_ *rapid.T, s *sim) {
		s.checkReplay()
		s.state = s.replay()
	},
	"apply again": func(_ *rapid.T, s *sim) { s.submit(events.GoalApply) },
	"kill pawl": func(_ *rapid.T, s *sim) {
		s.kill()
		s.submit(events.GoalApply)
	},
	"lose the log": func(_ *rapid.T, s *sim) {
		s.loseLog()
		s.submit(events.GoalApply)
	},
	"cut a host off, or let it back": func(t *rapid.T, s *sim) {
		h := s.hosts[rapid.IntRange(0, len(s.hosts)-1).Draw(t, "host")]
		h.down, s.struck[h] = !h.down, s.now
	},
	"stop a host's programs": func(t *rapid.T, s *sim) {
		i, _ := drawIndex(t, s.hosts)
		if h := s.hosts[i]; h.joined() && h.job == nil {
			h.stopped, s.struck[h] = rapid.SampledFrom([]stoppage{kubeletStopped, podsStopped, runtimeStopped}).Draw(t, "what"), s.now
		}
	},
	"pause for a while": func(t *rapid.T, s *sim) {
		s.send(events.Event{Source: events.CLI, Data: events.Paused{}})
		s.pass(time.Duration(rapid.IntRange(0, 60).Draw(t, "seconds")) * time.Second)
		s.send(events.Event{Source: events.CLI, Data: events.Resumed{}})
		s.pass(0)
	},
	"interrupt": func(_ *rapid.T, s *sim) { s.send(events.Event{Source: events.CLI, Data: events.Interrupted{}}) },
	"wipe a host": func(t *rapid.T, s *sim) {
		if i, _ := drawIndex(t, s.hosts); s.expendable(s.hosts[i]) {
			s.hosts[i].reinstall()
			s.struck[s.hosts[i]] = s.now
		}
	},
	"change the balancer": func(t *rapid.T, s *sim) {
		s.balancer = rapid.SampledFrom([]balancer{working, broken, hairpin}).Draw(t, "balancer")
	},
	"heal": func(_ *rapid.T, s *sim) { s.heal() },
}

// storm starts a run, and deals out faults with some progress between them.
func storm(t *rapid.T, s *sim) {
	names := slices.Sorted(maps.Keys(faults))
	s.submit(events.GoalApply)
	for range rapid.IntRange(1, 12).Draw(t, "faults") {
		for range rapid.IntRange(0, 30).Draw(t, "turns") {
			if !s.turn() && s.wake.After(s.now) && s.wake.Sub(s.now) < time.Minute {
				s.now = s.wake
				s.decide()
			}
		}
		for range rapid.IntRange(0, 10).Draw(t, "stumbles") {
			stumble(t, s)
		}
		if !s.active {
			s.submit(events.GoalApply)
		}
		faults[rapid.SampledFrom(names).Draw(t, "fault")](t, s)
	}
}

// stumble moves one item of each queue on, out of turn, which makes the rest late.
func stumble(t *rapid.T, s *sim) {
	if i, ok := drawIndex(t, s.inbox); ok {
		s.decide(take(&s.inbox, i))
	}
	if i, ok := drawIndex(t, s.outbox); ok {
		s.serve(take(&s.outbox, i))
	}
	if i, ok := drawIndex(t, s.running); ok {
		s.advance(s.running[i])
	}
}

func drawIndex[T any](t *rapid.T, list []T) (int, bool) {
	if len(list) == 0 {
		return 0, false
	}
	return rapid.IntRange(0, len(list)-1).Draw(t, "index"), true
}

// expendable tells that the cluster can be made whole after the host is wiped.
func (s *sim) expendable(h *host) bool {
	if h.job != nil || !isPlane(h.name) {
		return h.job == nil
	}
	var sound int
	for _, other := range s.hosts {
		leaving := slices.Contains(slices.Concat(s.options.Prune, s.options.Replace), other.name)
		if other.joined() && other.plane != nil && !leaving {
			sound++
		}
	}
	return h.joined() && sound >= 3 && (sound-1)*2 > len(h.cluster.members)
}

// heal ends every lasting fault.
func (w *world) heal() {
	w.balancer, w.mishaps = working, nil
	for _, h := range w.hosts {
		// A kubelet that was restarted while cut off now reports.
		if h.down = false; h.kubeletRuns() && h.node() != nil {
			h.enrol()
		}
	}
}
