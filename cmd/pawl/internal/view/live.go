package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

const redrawEvery = 200 * time.Millisecond

// Live shows a run on a terminal, as a row for each node. Faults, what steps print, and
// rejections that need the operator are also written above the rows, where they stay.
type Live struct {
	screen *Screen
	stop   chan struct{}
	ticker sync.WaitGroup

	mu    sync.Mutex
	state *machines.State
	lines *Progress
	began time.Time
	// lag is how far the log's clock is behind ours.
	lag time.Duration
	// doing is by node, and has the cluster's own step under "".
	doing map[string]activity
}

type activity struct {
	step  events.Step
	note  string
	since time.Time
}

// NewLive draws, and has the state to itself, until [Live.Close].
func NewLive(screen *Screen, state *machines.State) *Live {
	l := &Live{screen: screen, state: state, stop: make(chan struct{}), doing: map[string]activity{}, lines: NewProgress(screen, state, false)}
	l.ticker.Go(func() {
		for ticks := time.Tick(redrawEvery); ; {
			select {
			case <-l.stop:
				return
			case now := <-ticks:
				screen.setFoot(l.frame(now))
			}
		}
	})
	return l
}

// Close takes the rows away, for the report to follow.
func (l *Live) Close() {
	close(l.stop)
	l.ticker.Wait()
	l.screen.setFoot(nil)
}

// Take folds the log's next event into the state, and shows it if it is the run's.
func (l *Live) Take(e events.Event, show bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Apply(e)
	if !show {
		return
	}
	lasting := l.began.IsZero()
	if lasting {
		l.began, l.lag = e.Time, time.Since(e.Time)
	}
	switch data := e.Data.(type) {
	case events.RunStarted:
		l.lines.timeout = time.Duration(data.Timeout)
	case events.StepStarted:
		l.doing[e.Node] = activity{step: data.Step, since: e.Time}
	case events.StepProgressed:
		l.doing[e.Node] = activity{data.Step, data.Message, cmp.Or(l.doing[e.Node].since, e.Time)}
	case events.StepFinished:
		l.doing[e.Node], lasting = activity{since: e.Time}, data.Fault != nil || data.Output != ""
	case events.NodeMoved:
		l.lines.states[e.NodeName] = data.To
	case events.StepRejected, events.NodeCondemned, events.NodeSpared, events.Paused, events.Resumed, events.Interrupted:
		lasting = true
	}
	if lasting {
		l.lines.show(e)
	}
}

type liveRow struct {
	name, state, step, time, note string
	blocked                       bool
}

// urgency says which rows are kept on a screen that has too few.
func (r liveRow) urgency() int {
	switch {
	case r.state == "", r.state == string(events.Unhealthy):
		return 3
	case r.blocked:
		return 2
	case r.step != "":
		return 1
	}
	return 0
}

func (l *Live) frame(now time.Time) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.began.IsZero() {
		return nil
	}
	now = now.Add(-l.lag)
	status, blockers := l.state.Status(), map[string]events.Blocker{}
	for _, b := range slices.Backward(status.Blockers) {
		blockers[b.Node] = b
	}
	row := func(id, name string, state events.NodeState) liveRow {
		a := l.doing[id]
		r := liveRow{name: nameOf(name), state: string(state), step: string(a.step), note: a.note}
		if b, blocked := blockers[name]; blocked && a.step == "" {
			r.note, r.blocked = "waiting for "+b.Check+": "+b.Saw, true
		}
		if r.step != "" || r.blocked {
			r.time = clock(now.Sub(cmp.Or(a.since, l.began)))
		}
		return r
	}
	var rows []liveRow
	if whole := row("", "", ""); whole.time != "" {
		rows = append(rows, whole)
	}
	count := map[events.NodeState]int{}
	for _, n := range status.Nodes {
		rows = append(rows, row(n.ID, n.Name, n.State))
		count[n.State]++
	}
	var sums []string
	for _, state := range slices.Sorted(maps.Keys(count)) {
		sums = append(sums, fmt.Sprint(count[state], " ", state))
	}
	summary := fmt.Sprintf("%s  %s: %s", clock(now.Sub(l.began)), status.Cluster, strings.Join(sums, ", "))
	if len(blockers) > 0 {
		summary += fmt.Sprintf("; halts after %v without progress", l.lines.timeout)
	}

	columns, height := l.screen.size()
	cause := firstCause(rows, columns)
	const overhead = 4 // a blank line, the heading, the summary and the cursor's line
	if room := max(height-overhead-len(cause), 1); len(rows) > room {
		all := len(rows)
		rows = slices.DeleteFunc(rows, func(r liveRow) bool { return r.urgency() == 0 })
		slices.SortStableFunc(rows, func(a, b liveRow) int { return b.urgency() - a.urgency() })
		rows = rows[:min(len(rows), room)]
		summary += fmt.Sprintf("; %d not shown", all-len(rows))
	}
	return slices.Concat([]string{""}, l.layOut(rows, columns), []string{summary}, cause)
}

// firstCause spells out the first blocker if its row cuts it short, since the cause comes last.
func firstCause(rows []liveRow, columns int) (lines []string) {
	const maxLines = 4
	i := slices.IndexFunc(rows, func(r liveRow) bool { return r.blocked })
	if i < 0 || utf8.RuneCountInString(rows[i].note) <= noteRoom(rows, columns) {
		return nil
	}
	for line := range slices.Chunk([]rune(printable(rows[i].name+" is "+rows[i].note)), max(columns, 1)) {
		lines = append(lines, string(line))
	}
	return lines[:min(len(lines), maxLines)]
}

func nameWidth(rows []liveRow) int {
	width := len("cluster")
	for _, r := range rows {
		width = max(width, len(r.name))
	}
	return width
}

func noteRoom(rows []liveRow, columns int) int {
	const between = 41 // from the end of the name to the note
	return max(columns-nameWidth(rows)-between, 1)
}

func cut(text string, width int) string {
	if letters := []rune(text); len(letters) > width {
		return string(letters[:width-1]) + "…"
	}
	return text
}

var stateColours = map[events.NodeState]colour{
	events.Healthy: green, events.Unhealthy: red, events.Partial: yellow, events.Joined: yellow, events.Upgraded: yellow,
}

// layOut gives the columns fixed widths, so that they do not jump.
func (l *Live) layOut(rows []liveRow, columns int) []string {
	width, room := nameWidth(rows), noteRoom(rows, columns)
	var lines []string
	for _, r := range slices.Insert(rows, 0, liveRow{name: "NODE", state: "STATE", step: "STEP", time: "TIME"}) {
		state, note := l.screen.paint(stateColours[events.NodeState(r.state)], fmt.Sprintf("%-11s", r.state)), cut(printable(r.note), room)
		if r.blocked {
			note = l.screen.paint(yellow, note)
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%-*s  %s  %-18s %5s  %s", width, printable(r.name), state, printable(r.step), r.time, note), " "))
	}
	return lines
}

func clock(d time.Duration) string {
	seconds := int(max(d, 0).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
