// Lab drives pawl's test hosts by hand. docs/lab.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"github.com/pawl/pawl/integration/internal/lab"
)

const usage = `usage: go run ./integration/cmd/lab VERB

  up PLANES WORKERS           start blank hosts cp1... and w1..., lb and operator
  versions                    print the previous and the default release
  manifest VERSION HOST...    print a manifest for those hosts
  run HOST COMMAND            run a command there, as root under bash
  balancer on|broken|hairpin  set how the load balancer behaves
  off|on|wipe HOST            cut power, restore it, or make the host blank
  down                        remove everything
  demo                        have pawl build a cluster in a new lab
`

var errUsage = errors.New("bad usage")

// An exitStatus is that of a command in the lab, which has spoken for itself.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if errors.Is(err, errUsage) {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	verb, args := args[0], args[1:]
	switch {
	case verb == "up" && len(args) == 2:
		return up(ctx, args[0], args[1])
	case verb == "versions" && len(args) == 0:
		fmt.Println(lab.PreviousVersion, lab.DefaultVersion)
		return nil
	case verb == "demo" && len(args) == 0:
		return demo(ctx)
	}

	l, err := lab.Attach(ctx)
	if err != nil {
		return err
	}
	switch {
	case verb == "manifest" && len(args) >= 2:
		return manifest(ctx, l, args[0], args[1:])
	case verb == "run" && len(args) >= 2:
		return stream(ctx, l, args[0], strings.Join(args[1:], " "))
	case verb == "balancer" && len(args) == 1:
		return l.Balancer(ctx, lab.BalancerMode(args[0]))
	case verb == "off" && len(args) == 1:
		return l.Off(ctx, args[0])
	case verb == "on" && len(args) == 1:
		return l.On(ctx, args[0])
	case verb == "wipe" && len(args) == 1:
		return l.Wipe(ctx, args[0])
	case verb == "down" && len(args) == 0:
		return l.Down(ctx)
	}
	return errUsage
}

func up(ctx context.Context, planes, workers string) error {
	var (
		opts       lab.Options
		err1, err2 error
	)
	opts.Planes, err1 = strconv.Atoi(planes)
	opts.Workers, err2 = strconv.Atoi(workers)
	if err1 != nil || err2 != nil {
		return errUsage
	}
	l, err := lab.Up(ctx, opts)
	if err != nil {
		return err
	}
	for _, name := range append(l.Hosts(), lab.LB, lab.Operator) {
		fmt.Printf("%-9s %s\n", name, l.Address(name))
	}
	return nil
}

// manifest takes any version, since a bad manifest is worth testing too, and
// sees to it that the lab offers one that it can build.
func manifest(ctx context.Context, l *lab.Lab, version string, hosts []string) error {
	text, err := l.Manifest(version, hosts...)
	if err != nil {
		return err
	}
	if lab.Has(version) {
		if err := l.Offer(ctx, version); err != nil {
			return err
		}
	}
	fmt.Print(text)
	return nil
}

func stream(ctx context.Context, l *lab.Lab, host, command string) error {
	status, err := l.Stream(ctx, host, command, os.Stdin, os.Stdout, os.Stderr)
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
