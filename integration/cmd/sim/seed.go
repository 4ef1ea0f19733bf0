package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
)

func seed(_ context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("seed", flag.ExitOnError)
	hostile := flags.Bool("hostile", false, "let a planner propose steps at random")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() != 1 {
		return errors.New(usage)
	}
	n, err := strconv.ParseUint(flags.Arg(0), 10, 64)
	if err != nil {
		return fmt.Errorf("a seed is a whole number, and %q is not", flags.Arg(0))
	}
	if v := planner(*hostile)(n, out).Violation; v != nil {
		return v
	}
	fmt.Fprintln(out, "every invariant held")
	return nil
}
