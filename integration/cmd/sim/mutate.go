package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/integration/internal/sim"
)

func mutate(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("mutate", flag.ExitOnError)
	seeds := flags.Uint64("seeds", 50_000, "how many seeds a mutation may survive")
	_ = flags.Parse(args) // it exits on an error
	chosen := slices.DeleteFunc(slices.Clone(mutations), func(m mutation) bool { return flags.NArg() > 0 && !slices.Contains(flags.Args(), m.name) })
	if len(chosen) < flags.NArg() {
		return fmt.Errorf("not all of %v are mutations: see integration/cmd/sim/mutations.go", flags.Args())
	}

	scratch, err := os.MkdirTemp("", "pawl-mutate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	mutant, err := buildMutant(ctx, scratch)
	if err != nil {
		return err
	}
	var survivors []error
	for _, m := range chosen {
		found, err := m.try(ctx, mutant, *seeds)
		if err != nil {
			survivors = append(survivors, fmt.Errorf("%s: %w", m.name, err))
			continue
		}
		fmt.Fprintf(out, "%s: %s\n    without %s\n    seed %d: %v\n", m.name, m.rule, m.guards(), found.Seed, found.Violation)
	}
	fmt.Fprintf(out, "%d of %d mutations did harm\n", len(chosen)-len(survivors), len(chosen))
	return errors.Join(survivors...)
}

// buildMutant builds this command with every mutation in it.
func buildMutant(ctx context.Context, scratch string) (string, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding pawl's source: %w", err)
	}
	root, mutant := filepath.Dir(strings.TrimSpace(string(module))), filepath.Join(scratch, "mutant")
	overlay, err := writeOverlay(root, scratch, mutations)
	if err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-overlay", overlay, "-o", mutant, "./integration/cmd/sim")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("a mutation no longer applies: %w\n%s", err, output)
	}
	return mutant, nil
}

// try returns the first seed that the mutation harms. That seed must pass without it.
func (m mutation) try(ctx context.Context, mutant string, seeds uint64) (found sim.Outcome, err error) {
	search := exec.CommandContext(ctx, mutant, "find", string(m.harm), strconv.FormatUint(seeds, 10))
	search.Env, search.Stderr = append(os.Environ(), switchName+"="+m.name), os.Stderr
	answer, err := search.Output()
	if err == nil {
		err = json.Unmarshal(answer, &found)
	}
	switch {
	case err != nil:
		return found, err
	case found.Violation == nil:
		return found, fmt.Errorf("%d seeds show no harm of the kind %q", seeds, m.harm)
	case sim.RunHostile(found.Seed, nil).Violation != nil:
		return found, fmt.Errorf("seed %d fails without it too", found.Seed)
	}
	return found, nil
}

func (m mutation) guards() string {
	var names []string
	for _, e := range m.edits {
		name := path.Base(e.dir) + "." + e.function
		if e.dir == modelDir {
			name = e.function + " (in the model's executor)"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// find is the mutant's side of [mutation.try]. It takes a kind of violation and a number of seeds.
func find(ctx context.Context, args []string, out io.Writer) error {
	if len(args) != 2 {
		return errors.New(usage)
	}
	seeds, err := strconv.ParseUint(args[1], 10, 64)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sought := func(kind sim.Kind) bool {
		return kind == sim.Kind(args[0]) || args[0] == string(anyHarm) && kind.Harm()
	}
	var first sim.Outcome
	sim.Soak(ctx, sim.RunHostile, 1, seeds, func(o sim.Outcome) {
		if o.Violation != nil && sought(o.Violation.Kind) && (first.Violation == nil || o.Seed < first.Seed) {
			first = o
			stop()
		}
	})
	return json.NewEncoder(out).Encode(first)
}
