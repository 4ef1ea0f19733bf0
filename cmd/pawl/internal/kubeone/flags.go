package kubeone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

// A legacyFlag is one that pipelines give to KubeOne, and that pawl has no equal of.
type legacyFlag struct {
	command, name, short string
	// off is the value that asks for nothing. It is false for a switch.
	off string
	// fatal is true if ignoring the flag would do something other than what was asked.
	fatal   bool
	instead string
}

const noForce = "pawl does whatever differs from the manifest, and no more. To pass a failing check, use --waive"

var legacyFlags = []legacyFlag{
	{"pawl", "log-format", "l", "text", false, "progress is text. For JSON, use -o json, and pawl audit -o json"},
	{"apply", "force", "f", "false", false, noForce},
	{"apply", "force-install", "", "false", false, noForce},
	{"apply", "force-upgrade", "", "false", false, noForce},
	{"apply", "prune-images", "", "false", false, "the kubelet removes unused images as the disk fills"},
	{"apply", "backup", "b", "", true, "apply writes no archive of the cluster's keys: use pawl backup"},
	{"apply", "no-init", "", "false", true, "pawl prepares a host only to add it to a cluster: use pawl plan to look without changing"},
	{"reset", "remove-binaries", "", "false", false, "the binaries stay. docs/hosts.md lists them"},
	{"reset", "destroy-workers", "", "false", true, "delete the MachineDeployments with kubectl first, and wait for their servers to go"},
}

// renamedFlags has pawl's names for those of KubeOne's that do the same.
var renamedFlags = map[string]string{"auto-approve": "yes", "remove-lb-services": "remove-load-balancers"}

// AcceptFlags lets a command line that was written for KubeOne be understood.
func AcceptFlags(root *cobra.Command, verbose *bool) {
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(renamedFlags[name], name))
	})
	root.PersistentFlags().BoolVarP(verbose, "debug", "d", false, "")
	root.PersistentFlags().Lookup("debug").Hidden = true
	for _, cmd := range slices.Concat(root.Commands(), []*cobra.Command{root}) {
		for _, f := range legacyFlags {
			if f.command == cmd.Name() {
				f.add(cmd.PersistentFlags())
			}
		}
	}
}

func (f legacyFlag) add(flags *pflag.FlagSet) {
	if f.off == "false" {
		flags.BoolP(f.name, f.short, false, "")
	} else {
		flags.StringP(f.name, f.short, f.off, "")
	}
	flags.Lookup(f.name).Hidden = true
}

// CheckFlags warns of KubeOne's flags that have no effect, and refuses those that cannot be ignored.
func CheckFlags(cmd *cobra.Command, warn func(...string)) error {
	var refused []string
	for _, f := range legacyFlags {
		switch given := cmd.Flags().Lookup(f.name); {
		case given == nil, !given.Hidden, given.Value.String() == f.off:
		case f.fatal:
			refused = append(refused, "--"+f.name+" is KubeOne's: "+f.instead)
		default:
			warn("--" + f.name + " has no effect: " + f.instead)
		}
	}
	if len(refused) > 0 {
		return exit.BadInput("%s", strings.Join(refused, "\n"))
	}
	return nil
}
