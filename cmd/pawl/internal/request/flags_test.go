package request

import (
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/events"
)

func TestOptions(t *testing.T) {
	for line, want := range map[string]events.Options{
		"--prune a B":             {Prune: []string{"a", "b"}},
		"--replace a --replace b": {Replace: []string{"a", "b"}},
		"--prune a,b --only c":    {Prune: []string{"a", "b"}, Only: []string{"c"}},
		"--create-machine-deployments=false --upgrade-machine-deployments": {UpgradeMachineDeployments: true},
		"--only a b --waive ssh:c --reason dead": {
			Only: []string{"a", "b"}, Waivers: []events.Waiver{{Check: "ssh", Node: "c"}}, Reason: "dead",
		},
	} {
		var typed Flags
		flags := pflag.NewFlagSet("apply", pflag.ContinueOnError)
		typed.AddAll(flags)
		check(t, flags.Parse(strings.Fields(line)))
		if got, err := typed.Options(flags.Args()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, with error %v; want %+v", line, got, err, want)
		}
	}
}
