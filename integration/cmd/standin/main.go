// Standin is PID 1 and the small system programs of a lab host. It acts as the
// program whose name it was called by.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/integration/internal/standin/kernel"
	"github.com/pawl/pawl/integration/internal/standin/systemd"
)

var programs = map[string]func(args []string) error{
	"date":        kernel.Date,
	"init":        systemd.Init,
	"journalctl":  systemd.Journalctl,
	"lsmod":       kernel.Lsmod,
	"modprobe":    kernel.Modprobe,
	"reboot":      systemd.Reboot,
	"swapoff":     kernel.Swapoff,
	"swapon":      kernel.Swapon,
	"sysctl":      kernel.Sysctl,
	"systemctl":   systemd.Systemctl,
	"systemd-run": systemd.RunInScope,
}

func main() {
	name := filepath.Base(os.Args[0])
	err := errors.New("no stand-in has this name")
	if run, ok := programs[name]; ok {
		err = run(os.Args[1:])
	}
	if status, ok := errors.AsType[systemd.ExitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
