// Benchlab times pawl against kubeadm's documented procedure, in the lab. Run it
// from the top of the checkout. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pawl/pawl/integration/internal/lab"
)

func main() {
	s := settings{out: os.Stdout, options: lab.Options{Versions: []string{lab.PreviousVersion, lab.DefaultVersion}}}
	flag.IntVar(&s.options.Planes, "planes", 3, "how many control planes")
	flag.IntVar(&s.options.Workers, "workers", 10, "how many workers")
	flag.IntVar(&s.runs, "runs", 1, "how many runs to take the median of")
	flag.StringVar(&s.only, "scenario", "", "instant or slow; by default, both")
	flag.StringVar(&s.keep, "keep", "", "a `folder` in which to leave pawl's logs and their pages, or the machines' logs after a failure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := s.runAll(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchlab:", err)
		os.Exit(1)
	}
}

type settings struct {
	options    lab.Options
	runs       int
	only, keep string
	out        io.Writer
}

func (s settings) runAll(ctx context.Context) error {
	results := map[string][]result{}
	for run := 1; run <= s.runs; run++ {
		for _, world := range scenarios {
			if s.only != "" && s.only != world.name {
				continue
			}
			fmt.Fprintf(s.out, "Scenario %s, run %d of %d.\n", world.name, run, s.runs)
			b := &bench{settings: s, scenario: world}
			if s.keep != "" {
				b.keep = filepath.Join(s.keep, fmt.Sprint(world.name, "-", run))
			}
			if err := b.run(ctx); err != nil {
				return err
			}
			b.print(s.out)
			results[world.name] = append(results[world.name], b.result)
		}
	}
	if len(results) == 0 {
		return errors.New("nothing to run: -scenario is instant or slow, and -runs at least 1")
	}
	return report(s.out, results)
}

// A bench is one run of a scenario.
type bench struct {
	*lab.Lab
	settings
	scenario
	result
}

func (b *bench) run(ctx context.Context) error {
	for _, contestant := range []func(context.Context) error{b.byHand, b.byPawl} {
		var err error
		if b.Lab, err = lab.Up(ctx, b.labOptions()); err != nil {
			return err
		}
		// The watchers cost both sides the same.
		if err = errors.Join(b.slowDown(ctx), b.watch(ctx)); err == nil {
			err = contestant(ctx)
		}
		after := context.WithoutCancel(ctx)
		if err != nil && b.keep != "" {
			err = errors.Join(err, b.SaveLogs(after, b.keep))
		}
		if err := errors.Join(err, b.Down(after)); err != nil {
			return err
		}
	}
	return nil
}

// timed runs a command on the operator's machine, by that machine's own clock.
func (b *bench) timed(ctx context.Context, command string) (time.Duration, error) {
	out, err := b.Output(ctx, lab.Operator, "began=${EPOCHREALTIME/./}; { "+command+"; } >timed.log 2>&1 || { tail -n 30 timed.log; exit 1; }; "+
		"echo $((${EPOCHREALTIME/./} - began))us")
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(out)
}
