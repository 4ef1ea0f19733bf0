package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/integration/internal/lab"
)

func (b *bench) planes() []string { return b.Hosts()[:b.options.Planes] }

func (b *bench) watch(ctx context.Context) error {
	for _, host := range b.planes() {
		if err := b.Install(ctx, host, "watcher"); err != nil {
			return err
		}
		if _, err := b.Output(ctx, host, "setsid -f watcher "+host+" "+lab.Endpoint+" >watched 2>/dev/null </dev/null"); err != nil {
			return err
		}
	}
	return nil
}

// A sighting is a condition of a node coming true, as a watcher saw it.
type sighting struct {
	at   time.Time
	node string
}

// A span is one of the critical path's.
type span struct {
	Kind, Node string
	Start, End time.Time
}

// addIdle adds that of the latest run.
func (b *bench) addIdle(ctx context.Context) error {
	var sightings []sighting
	for _, host := range b.planes() {
		lines, err := b.Output(ctx, host, "cat watched")
		if err != nil {
			return err
		}
		for line := range strings.Lines(lines) {
			var (
				nanoseconds int64
				node        string
			)
			if _, err := fmt.Sscan(line, &nanoseconds, &node); err != nil {
				return fmt.Errorf("the watcher on %s said %q: %w", host, line, err)
			}
			sightings = append(sightings, sighting{time.Unix(0, nanoseconds), node})
		}
	}
	var report struct{ Path []span }
	text, err := b.Output(ctx, lab.Operator, "pawl audit --critical-path -o json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &report)
	}
	steady, unseen := b.steadyKubelets(ctx)
	gated := idle(report.Path, append(steady, sightings...))
	b.idle, b.steady = b.idle+gated, b.steady+idle(report.Path, sightings)-gated
	return errors.Join(err, unseen)
}

// steadyAfter is how long a kubelet must have stayed up before pawl calls its node verified.
const steadyAfter = 4 * time.Second

// kubeletStart prints when the host's kubelet started, in microseconds. The kernel counts in hundredths of a second.
const kubeletStart = `read -ra stat </proc/$(systemctl show -p MainPID --value kubelet)/stat && read -r up _ </proc/uptime &&
	echo $((${EPOCHREALTIME/./} - (${up/./} - stat[21]) * 10000))`

// steadyKubelets has the moment at which each host's kubelet had stayed up for that long.
func (b *bench) steadyKubelets(ctx context.Context) (sightings []sighting, err error) {
	for _, host := range b.Hosts() {
		text, err := b.Output(ctx, host, kubeletStart)
		started, unread := strconv.ParseInt(text, 10, 64)
		if err != nil || unread != nil {
			return nil, errors.Join(err, unread)
		}
		sightings = append(sightings, sighting{time.UnixMicro(started).Add(steadyAfter), host})
	}
	return sightings, nil
}

// idle sums, over the gaps between steps, the time since the last thing that the next step can have
// waited for: the end of the step before, or a condition of its node or of a control plane. The
// run's start and end count as steps.
func idle(path []span, sightings []sighting) (sum time.Duration) {
	if len(path) == 0 {
		return 0
	}
	steps := slices.DeleteFunc(slices.Clone(path), func(s span) bool { return !strings.HasSuffix(s.Kind, "step") })
	steps = slices.Concat([]span{{End: path[0].Start}}, steps, []span{{Start: path[len(path)-1].End}})
	for i := 1; i < len(steps); i++ {
		before, next := steps[i-1], steps[i]
		ready := before.End
		for _, s := range sightings {
			if concerns := s.node == before.Node || s.node == next.Node || strings.HasPrefix(s.node, "cp"); concerns && s.at.After(ready) && s.at.Before(next.Start) {
				ready = s.at
			}
		}
		sum += next.Start.Sub(ready)
	}
	return sum
}
