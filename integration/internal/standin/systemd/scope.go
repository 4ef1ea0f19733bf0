package systemd

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// RunInScope is systemd-run(1) with --scope. A lab host has no cgroups to give, so it only becomes the command.
func RunInScope(args []string) error {
	flags := pflag.NewFlagSet("systemd-run", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	scope := flags.Bool("scope", false, "run the command here, and not as a service")
	flags.Bool("quiet", false, "has no effect")
	flags.Bool("collect", false, "has no effect")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch command := flags.Args(); {
	case !*scope || len(command) == 0:
		return errors.New("the lab's systemd-run takes --scope and a command")
	case slices.ContainsFunc(command, func(arg string) bool { return strings.Contains(arg, "$") }):
		return errors.New("some releases of systemd would expand a $ in the command")
	}
	program, err := exec.LookPath(flags.Arg(0))
	if err != nil {
		return err
	}
	return syscall.Exec(program, flags.Args(), os.Environ())
}
