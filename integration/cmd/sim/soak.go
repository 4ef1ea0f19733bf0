package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/pawl/pawl/integration/internal/sim"
)

// maxTold is how many seeds that fail alike are named as they are found. One symptom may have several causes.
const maxTold = 20

func soak(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("soak", flag.ExitOnError)
	from := flags.Uint64("from", 1, "the first seed")
	seeds := flags.Uint64("seeds", 200_000, "how many seeds")
	traces := flags.Bool("traces", true, "print the shortest trace of each kind of failure")
	hostile := flags.Bool("hostile", false, "let a planner propose steps at random")
	_ = flags.Parse(args) // it exits on an error

	began, told := time.Now(), map[string]int{}
	report := sim.Soak(ctx, planner(*hostile), *from, *seeds, func(o sim.Outcome) {
		if v := o.Violation; v != nil && told[v.Rule] < maxTold {
			told[v.Rule]++
			fmt.Fprintf(out, "seed %d: %v\n", o.Seed, v)
		}
	})
	var failed, harmed int
	for _, f := range report.Failures {
		failed += f.Count
		if f.Shortest.Violation.Kind.Harm() {
			harmed += f.Count
		}
		fmt.Fprintf(out, "%d failed like seed %d: %v\n", f.Count, f.Shortest.Seed, f.Shortest.Violation)
		if *traces {
			planner(*hostile)(f.Shortest.Seed, out)
		}
	}
	fmt.Fprintf(out, "%d of %d seeds passed, with %d steps and %d events, in %v and %v of CPU a seed\n",
		report.Seeds-failed, report.Seeds, report.Steps, report.Events, time.Since(began).Round(time.Second),
		(cpuTime() / time.Duration(max(report.Seeds, 1))).Round(10*time.Microsecond))
	if failed > 0 {
		return fmt.Errorf("%d seeds failed: %d with harm to the cluster, and %d without", failed, harmed, failed-harmed)
	}
	return ctx.Err()
}

func planner(hostile bool) func(uint64, io.Writer) sim.Outcome {
	if hostile {
		return sim.RunHostile
	}
	return sim.Run
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only on a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
