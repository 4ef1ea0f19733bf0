package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

var availableModules = []string{
	"br_netfilter", "bridge", "ip_tables", "ip_vs", "ip_vs_rr", "ip_vs_sh", "ip_vs_wrr",
	"nf_conntrack", "nf_tables", "nft_queue", "overlay", "vxlan", "wireguard",
}

// Modprobe is modprobe(8).
func Modprobe(args []string) error {
	flags := pflag.NewFlagSet("modprobe", pflag.ContinueOnError)
	all := flags.BoolP("all", "a", false, "load every module named")
	remove := flags.BoolP("remove", "r", false, "unload modules")
	dryRun := flags.BoolP("dry-run", "n", false, "only find the modules")
	flags.BoolP("quiet", "q", false, "has no effect")
	if err := flags.Parse(args); err != nil {
		return err
	}
	names := flags.Args()
	if len(names) == 0 {
		return errors.New("missing module name")
	}
	act := loadModule
	if *dryRun {
		act = findModule
	}
	if *remove {
		act = modules.remove
	} else if !*all {
		names = names[:1] // The rest are the module's parameters.
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, act(name))
	}
	return errors.Join(errs...)
}

// Lsmod is lsmod(8).
func Lsmod([]string) error {
	fmt.Println("Module                  Size  Used by")
	for _, name := range modules.keys() {
		fmt.Printf("%-22s 16384  0\n", name)
	}
	return nil
}

func findModule(name string) error {
	if !slices.Contains(availableModules, strings.ReplaceAll(name, "-", "_")) {
		return fmt.Errorf("FATAL: Module %s not found", name)
	}
	return nil
}

func loadModule(name string) error {
	if err := findModule(name); err != nil {
		return err
	}
	return modules.set(strings.ReplaceAll(name, "-", "_"), "")
}
