package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// An Outcome is what came of one seed.
type Outcome struct {
	Seed uint64
	// Events and Steps count what was logged and what was granted, by every operator.
	Events, Steps int
	// Violation is nil if every invariant held.
	Violation *Violation
}

// Run tells the story of a seed. If trace is not nil, it gets a line for all that happens.
func Run(seed uint64, trace io.Writer) Outcome {
	st := newStory(seed, trace)
	st.outcome.Violation = catch(st.tell)
	return st.outcome
}

// RunHostile is [Run] with a hostile planner. Its runs need not end well, so only harm and pawl's own crashes count.
func RunHostile(seed uint64, trace io.Writer) Outcome {
	st := newStory(seed, trace)
	st.hostile = newHostile(seed)
	if v := catch(st.tell); v != nil && !slices.Contains([]Kind{Stuck, Untrue, Forecast}, v.Kind) {
		st.outcome.Violation = v
	}
	return st.outcome
}

// A story is a transcript that is drawn as it goes: a cluster, what its operator
// asks of it, a storm of faults, and the calm in which pawl must finish.
type story struct {
	*Transcript
	*genre
	dice    *rand.Rand
	tracing bool
	outcome Outcome
	goal    events.Goal
	// fresh numbers the hosts that are added, and asides counts the other commands that the story's own has needed.
	fresh, asides int
}

// A genre is a kind of cluster, and what can happen to it.
type genre struct {
	draw func(*story)
	// edits are what its operator may ask, ailments are faults of the world, and accidents befall pawl.
	edits, ailments, accidents []act
}

// genres has each as often as it is to be drawn.
var genres = []*genre{&ownHosts, &ownHosts, &ownHosts, &ownHosts, &ownHosts, &inCloud, &inCloud, &providerRun, &worstDay}

func newStory(seed uint64, trace io.Writer) *story {
	st := &story{
		Transcript: NewTranscript(), dice: rand.New(rand.NewPCG(seed, 0)),
		tracing: trace != nil, outcome: Outcome{Seed: seed}, goal: events.GoalApply,
	}
	st.weather.dice = st.dice
	start := st.now
	st.line = func(text string) {
		fmt.Fprintf(trace, "%8s  %s\n", st.now.Sub(start).Truncate(time.Second), strings.ReplaceAll(text, "\n", "\n          "))
	}
	st.watch = func(o *operator, e events.Event) {
		st.outcome.Events++
		if _, granted := e.Data.(events.StepStarted); granted {
			st.outcome.Steps++
		}
		if st.tracing {
			st.printEvent(o, e)
		}
	}
	return st
}

func (st *story) tell() {
	// JSON takes longer than all else, so only a sample of seeds replay through it.
	st.hasty = !st.oneIn(40)
	st.served, st.approvesAll = st.oneIn(8), st.outcome.Seed%4 != 0
	st.reportsUnasked = st.outcome.Seed%5 == 0
	st.timeout = pick(st, 10*time.Second, 20*time.Second, 20*time.Second, 40*time.Second)
	// These go by the seed, so that a new genre leaves the stories of most seeds as they are.
	switch st.genre = pick(st, genres...); {
	case st.outcome.Seed%11 == 9:
		st.genre = &longWay
	case st.outcome.Seed%13 == 6:
		st.genre = &rotation
	case st.outcome.Seed%12 == 3:
		st.genre = &upkeep
	case st.outcome.Seed%14 == 8:
		st.genre = &fromAToken
	case st.outcome.Seed%17 == 5:
		st.genre = &fromKubeOne
	}
	st.snapshots = st.outcome.Seed%7 == 2
	if st.draw(st); st.outcome.Seed%19 == 7 {
		st.drawWindows()
	}
	if st.oneIn(10) {
		st.fairWeather()
		return
	}
	st.storm()
	st.calm()
	st.settle(st.oneIn(8))
}

// fairWeather has no faults, so that every run must be as it was planned.
func (st *story) fairWeather() {
	st.settle(true)
	if !st.oneIn(3) || st.managed != nil || st.goal != events.GoalApply || st.result.Outcome != events.Done {
		return
	}
	st.options = events.Options{}
	st.say("reboot")
	if st.runAsPlanned(events.GoalReboot).Outcome != events.Done {
		return
	}
	for _, want := range st.listed() {
		if boots := st.hostOf(want).boots; boots != 1 && st.genre != &upkeep {
			fail(Untrue, "%s was rebooted %d times", want.Name, boots)
		}
	}
}

// storm deals out faults, with some progress between them.
func (st *story) storm() {
	for range pick(st, 0, 0, 0, 1, 1, 2) {
		st.act(st.ailments)
	}
	if st.oneIn(3) {
		st.weather = weather{st.dice, pick(st, 0, 0.05, 0.3), pick(st, 0, 0.02, 0.1), pick(st, 0, 0.01, 0.04)}
		st.say("messages are repeated, late and lost by chances of %v, %v and %v", st.weather.repeated, st.weather.late, st.weather.lost)
	}
	for range 1 + st.dice.IntN(5) {
		if !st.active && len(st.wishes) == 0 {
			st.ask(st.goal)
		}
		st.proceed(st.dice.IntN(pick(st, 6, 25, 60)))
		st.act(pick(st, st.ailments, st.accidents, st.accidents))
	}
	st.proceed(st.dice.IntN(30))
}

func (st *story) proceed(turns int) {
	for turns > 0 && st.step(st.now.Add(forever)) {
		if turns--; turns%7 == 0 {
			st.sendWatch()
		}
	}
}

// An act is something that can happen in a story.
type act struct {
	weight int
	do     func(*story)
}

func (st *story) act(among []act) {
	var total int
	for _, a := range among {
		total += a.weight
	}
	roll := st.dice.IntN(total)
	for _, a := range among {
		if roll -= a.weight; roll < 0 {
			a.do(st)
			return
		}
	}
}

// do runs one of a transcript's commands.
func (st *story) do(command string, args ...string) {
	st.say("%s %s", command, words(args))
	commandFor(command)(st.Transcript, args)
}

// ask submits the manifest, and does not wait.
func (st *story) ask(goal events.Goal) {
	st.say("%s %s", goal, lazyJSON{&st.options})
	st.submit(goal)
}

// say tells the trace what is done to pawl, or asked of it.
func (st *story) say(format string, args ...any) {
	if st.tracing {
		st.printf("> "+format, args...)
	}
}

// words and lazyJSON cost nothing unless they are printed.
type (
	words    []string
	lazyJSON struct{ value any }
)

func (w words) String() string    { return strings.Join(w, " ") }
func (j lazyJSON) String() string { return string(encode(j.value)) }

func (st *story) oneIn(n int) bool { return st.dice.IntN(n) == 0 }

func pick[T any](st *story, among ...T) T { return among[st.dice.IntN(len(among))] }

// someHost draws one of the hosts that suit, or nil.
func (st *story) someHost(suits func(*host) bool) *host {
	hosts := slices.DeleteFunc(slices.Clone(st.hosts), func(h *host) bool { return !suits(h) })
	if len(hosts) == 0 {
		return nil
	}
	return pick(st, hosts...)
}
