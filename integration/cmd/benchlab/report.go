package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// A result is one run of a scenario, by both sides.
type result struct {
	baseline, pawl times
	// idle is the time for which pawl could have gone on and did not. steady is that for which
	// it could have, but for the seconds that a new kubelet must stay up.
	idle, steady time.Duration
	// ssh, apply and status are those of a cluster with nothing to do.
	ssh, apply, status time.Duration
	peakMiB            float64
}

type times struct{ install, upgrade time.Duration }

func (r result) print(w io.Writer) {
	fmt.Fprintf(w, "By hand: install %.1f s, upgrade %.1f s. pawl: install %.1f s, upgrade %.1f s; of those, %.1f s idle and %.1f s for kubelets to stay up.\n",
		r.baseline.install.Seconds(), r.baseline.upgrade.Seconds(), r.pawl.install.Seconds(), r.pawl.upgrade.Seconds(), r.idle.Seconds(), r.steady.Seconds())
	fmt.Fprintf(w, "With nothing to do: ssh and kubectl %.2f s, apply %.2f s, status %.2f s. Memory: %.0f MiB.\n\n",
		r.ssh.Seconds(), r.apply.Seconds(), r.status.Seconds(), r.peakMiB)
}

// A figure must not be above its floor, and is meant to come down to its target.
type figure struct {
	name          string
	of            func(result) float64
	floor, target float64
}

func install(r result) float64   { return ratio(r.pawl.install, r.baseline.install) }
func upgrade(r result) float64   { return ratio(r.pawl.upgrade, r.baseline.upgrade) }
func idleShare(r result) float64 { return ratio(r.idle, r.pawl.install+r.pawl.upgrade) }
func idleApply(r result) float64 { return ratio(r.apply, r.ssh) }
func status(r result) float64    { return ratio(r.status, r.ssh) }
func memory(r result) float64    { return r.peakMiB }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

// report prints each figure's median, by scenario. It fails if one is above its floor.
func report(w io.Writer, results map[string][]result) error {
	var missed []string
	for _, s := range scenarios {
		for i := 0; i < len(s.figures) && results[s.name] != nil; i++ {
			f := s.figures[i]
			var values []float64
			for _, r := range results[s.name] {
				values = append(values, f.of(r))
			}
			got := median(values)
			fmt.Fprintf(w, "%s %.2f (at most %v, target %v)\n", f.name, got, f.floor, f.target)
			if got > f.floor {
				missed = append(missed, f.name)
			}
		}
	}
	if missed != nil {
		return fmt.Errorf("missed: %s", strings.Join(missed, ", "))
	}
	return nil
}

func median[T float64 | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
