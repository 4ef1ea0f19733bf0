// Command pawl builds, grows, upgrades and repairs Kubernetes clusters over SSH with kubeadm.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, in io.Reader, out, errw io.Writer) int {
	if screen := view.NewScreen(errw, os.Getenv); screen != nil {
		errw = screen
	}
	a := newApp(in, out, errw)
	ctx, stop := a.runner.Signals.Watch(ctx)
	defer stop()
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exit.Done
	}
	if !a.started {
		err = exit.With(exit.Invalid, fmt.Errorf("%w\nSee pawl --help", err))
	}
	fmt.Fprintf(errw, "pawl: %v\n", err)
	return exit.Code(err)
}
