package request

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Flags are the consents and limits of one run, as typed.
type Flags struct {
	prune, replace, only, waive []string
	reason                      string
	stopAfter                   time.Duration

	createMachines, upgradeMachines bool
}

// AddLimits adds the flags that every run on nodes has.
func (f *Flags) AddLimits(flags *pflag.FlagSet) {
	flags.DurationVar(&f.stopAfter, "stop-after", 0, "start on no further node after this long")
	flags.StringSliceVar(&f.waive, "waive", nil, "pass a failing check for this run: `CHECK:NODE`, or CHECK:* for every node")
	AddReason(flags, &f.reason)
}

// AddReason adds the flag that every run has.
func AddReason(flags *pflag.FlagSet, reason *string) {
	flags.StringVar(reason, "reason", "", "the `text` that the log gives as the reason, such as a ticket")
}

// AddAll adds the flags of apply.
func (f *Flags) AddAll(flags *pflag.FlagSet) {
	f.AddLimits(flags)
	flags.StringSliceVar(&f.prune, "prune", nil, "remove these `nodes`, which the manifest no longer lists")
	flags.StringSliceVar(&f.replace, "replace", nil, "remove these `nodes`, dead or alive, and join their hosts or successors; pool/NAME rolls a pool to its type and image, and addon/NAME takes over a Helm release")
	flags.StringSliceVar(&f.only, "only", nil, "narrow the work to repair, control-plane or some `nodes`")
	flags.BoolVar(&f.createMachines, "create-machine-deployments", false, "create the manifest's MachineDeployments that the cluster lacks, which buys servers")
	flags.BoolVar(&f.upgradeMachines, "upgrade-machine-deployments", false, "upgrade the cluster's MachineDeployments in turn, which replaces their servers")
}

// Options reads the flags. Further arguments are more nodes for the one flag
// that takes nodes, as in --prune w1 w2.
func (f *Flags) Options(args []string) (events.Options, error) {
	o := events.Options{
		Prune: Names(f.prune), Replace: Names(f.replace), Only: Names(f.only),
		Reason: f.reason, StopAfter: desired.Duration(f.stopAfter),
		CreateMachineDeployments: f.createMachines, UpgradeMachineDeployments: f.upgradeMachines,
	}
	// An unset variable in a pipeline must not widen a run to every node.
	if f.only != nil && len(f.only) == 0 {
		return o, exit.BadInput("--only names no node: leave it out to mean all")
	}
	if (f.createMachines || f.upgradeMachines) && len(f.only) > 0 {
		return o, exit.BadInput("--only leaves MachineDeployments alone: create or upgrade them in a run of the whole cluster")
	}
	var given []*[]string
	for _, list := range []*[]string{&o.Prune, &o.Replace, &o.Only} {
		if len(*list) > 0 {
			given = append(given, list)
		}
	}
	switch {
	case len(args) == 0:
	case len(given) == 1:
		*given[0] = append(*given[0], Names(args)...)
	case len(given) == 0:
		return o, exit.BadInput("unexpected argument %q: name the manifest with -m", args[0])
	default:
		return o, exit.BadInput("it is not clear which flag %q belongs to: join each flag's nodes with commas", args[0])
	}
	for _, text := range f.waive {
		var w events.Waiver
		if err := w.UnmarshalText([]byte(text)); err != nil {
			return o, exit.BadInput("--waive: %w", err)
		}
		o.Waivers = append(o.Waivers, w)
	}
	if len(o.Waivers) > 0 && o.Reason == "" {
		return o, exit.BadInput("--waive needs --reason")
	}
	return o, nil
}

// OptionsFor reads the flags of a command whose arguments are the nodes to work on.
func (f *Flags) OptionsFor(nodes []string) (events.Options, error) {
	f.only = Names(nodes)
	return f.Options(nil)
}

// Names spells the names of nodes as the log does.
func Names(typed []string) []string {
	var clean []string
	for _, name := range typed {
		clean = append(clean, strings.ToLower(strings.TrimSpace(name)))
	}
	return clean
}
