// Bench measures the controller against its targets, on simulated hosts.
// docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/stage"
)

var (
	before = desired.Version{Major: 1, Minor: 34, Patch: 2}
	after  = desired.Version{Major: 1, Minor: 34, Patch: 3}
)

func main() {
	stage.Understudy()
	b := &bench{out: os.Stdout}
	flag.IntVar(&b.nodes, "nodes", 5000, "the size of the large cluster, which is compared with a tenth of it")
	flag.Uint64Var(&b.events, "events", 200_000, "the least length of the log on which the controller restarts")
	flag.IntVar(&b.clusters, "clusters", 1000, "the size of the fleet")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A bench is the sizes to measure at, and the figures so far.
type bench struct {
	nodes, clusters int
	events          uint64

	out     io.Writer
	figures []figure
}

// A figure is a measurement, and the most that it may be.
type figure struct {
	what      string
	got, most float64
}

func (b *bench) run(ctx context.Context, names []string) error {
	parts := map[string]func(context.Context) error{"latency": b.latency, "scale": b.scale, "fleet": b.fleet, "takeover": b.takeover}
	if len(names) == 0 {
		names = []string{"latency", "scale", "fleet", "takeover"}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no part %q: name latency, scale, fleet or takeover", names[i])
	}
	if b.nodes < 40 || b.clusters < 1 {
		return errors.New("-nodes must be 40 or more, and -clusters 1 or more")
	}
	b.note("%s on %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		if err := parts[name](ctx); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", name, err), b.report())
		}
	}
	return b.report()
}

func (b *bench) note(format string, args ...any) { fmt.Fprintf(b.out, format+"\n", args...) }

func (b *bench) judge(got, most float64, format string, args ...any) {
	b.figures = append(b.figures, figure{fmt.Sprintf(format, args...), got, most})
}

// report prints the figures as docs/performance.md has them, and fails if one misses its target.
func (b *bench) report() (err error) {
	b.note("\n| figure | measured | target | |\n|---|---|---|---|")
	for _, f := range b.figures {
		verdict := "MISSED"
		if f.got <= f.most {
			verdict = "met"
		} else {
			err = errors.Join(err, fmt.Errorf("missed: %s", f.what))
		}
		b.note("| %s | %.2f | at most %g | %s |", f.what, f.got, f.most, verdict)
	}
	return err
}

func onStage(ctx context.Context, play func(*stage.Stage) error) error {
	return onStageWith(ctx, stage.Options{}, play)
}

func onStageWith(ctx context.Context, options stage.Options, play func(*stage.Stage) error) error {
	s, err := stage.Start(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(play(s), s.Close())
}

func converge(ctx context.Context, c *stage.Cluster) error {
	result, err := c.Apply(ctx, time.Hour, nil)
	if err == nil && result.Outcome != events.Done {
		err = fmt.Errorf("%s ended with %+v", c.Manifest.Name, result)
	}
	return err
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func mib(bytes int64) float64 { return float64(bytes) / (1 << 20) }
