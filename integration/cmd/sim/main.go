// Command sim runs the seeded simulation. docs/simulation.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
)

const usage = `usage:
  sim seed [-hostile] N                     trace one seed
  sim soak [-hostile] [-from N] [-seeds N]  run many, and group the failures
  sim mutate [-seeds N] [NAME...]           disable each rule, and show the harm`

var commands = map[string]func(ctx context.Context, args []string, out io.Writer) error{
	"seed":   seed,
	"soak":   soak,
	"mutate": mutate,
	"find":   find,
}

func main() {
	// A seed keeps little alive, so the collector can afford to wait.
	debug.SetGCPercent(1000)
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || commands[args[0]] == nil {
		return errors.New(usage)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return commands[args[0]](ctx, args[1:], os.Stdout)
}
