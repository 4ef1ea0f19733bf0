package main

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// runFlags are the consents and limits of one run, as typed.
type runFlags struct {
	prune, replace, only, waive []string
	reason                      string
	stopAfter                   time.Duration
}

func (f *runFlags) addLimits(flags *pflag.FlagSet) {
	flags.DurationVar(&f.stopAfter, "stop-after", 0, "start on no further node after this long")
	flags.StringSliceVar(&f.waive, "waive", nil, "pass a failing check for this run: `CHECK:NODE`, or CHECK:* for every node")
	flags.StringVar(&f.reason, "reason", "", "the `text` that the log gives for a waiver")
}

func (f *runFlags) addAll(flags *pflag.FlagSet) {
	f.addLimits(flags)
	flags.StringSliceVar(&f.prune, "prune", nil, "remove these `nodes`, which the manifest no longer lists")
	flags.StringSliceVar(&f.replace, "replace", nil, "remove these `nodes`, dead or alive, and join their hosts or successors; addon/NAME takes over a Helm release")
	flags.StringSliceVar(&f.only, "only", nil, "narrow the work to repair, control-plane or some `nodes`")
}

// options reads the flags. Further arguments are more nodes for the one flag
// that takes nodes, as in --prune w1 w2.
func (f *runFlags) options(args []string) (events.Options, error) {
	o := events.Options{
		Prune: names(f.prune), Replace: names(f.replace), Only: names(f.only),
		Reason: f.reason, StopAfter: desired.Duration(f.stopAfter),
	}
	// An unset variable in a pipeline must not widen a run to every node.
	if f.only != nil && len(f.only) == 0 {
		return o, badInput("--only names no node: leave it out to mean all")
	}
	var open []*[]string
	for _, list := range []*[]string{&o.Prune, &o.Replace, &o.Only} {
		if len(*list) > 0 {
			open = append(open, list)
		}
	}
	switch {
	case len(args) == 0:
	case len(open) == 1:
		*open[0] = append(*open[0], names(args)...)
	case len(open) == 0:
		return o, badInput("unexpected argument %q: name the manifest with -m", args[0])
	default:
		return o, badInput("it is not clear which flag %q belongs to: join each flag's nodes with commas", args[0])
	}
	for _, text := range f.waive {
		var w events.Waiver
		if err := w.UnmarshalText([]byte(text)); err != nil {
			return o, badInput("--waive: %w", err)
		}
		o.Waivers = append(o.Waivers, w)
	}
	if (len(o.Waivers) > 0) != (o.Reason != "") {
		return o, badInput("--waive and --reason go together")
	}
	return o, nil
}

func names(typed []string) []string {
	var clean []string
	for _, name := range typed {
		clean = append(clean, strings.ToLower(strings.TrimSpace(name)))
	}
	return clean
}
