package systemd

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
)

// A request is a systemctl command line, sent to PID 1.
type request struct {
	Verb       string
	Units      []string
	Properties []string
	Type       string
	Now        bool
	ValueOnly  bool
	Root       bool
}

// A response is what systemctl prints, and its exit status.
type response struct {
	Stdout, Stderr string
	Status         ExitStatus
}

// An ExitStatus is a failure that has already been explained.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Reboot is reboot(8).
func Reboot([]string) error { return Systemctl([]string{"reboot"}) }

// Systemctl is systemctl(1).
func Systemctl(args []string) error {
	req := request{Root: os.Geteuid() == 0}
	flags := pflag.NewFlagSet("systemctl", pflag.ContinueOnError)
	quiet := flags.BoolP("quiet", "q", false, "print nothing")
	flags.BoolVar(&req.Now, "now", false, "also start or stop the units")
	flags.BoolVar(&req.ValueOnly, "value", false, "show values without their names")
	flags.StringSliceVarP(&req.Properties, "property", "p", nil, "what to show")
	flags.StringVarP(&req.Type, "type", "t", "service", "the kind of unit to list")
	flags.String("preset-mode", "", "has no effect")
	flags.String("root", "/", "has no effect")
	for _, name := range []string{"all", "full", "no-legend", "no-pager", "plain", "system"} {
		flags.Bool(name, false, "has no effect")
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return errors.New("missing verb")
	}
	req.Verb = flags.Arg(0)
	for _, name := range flags.Args()[1:] {
		req.Units = append(req.Units, unitName(name))
	}

	res, err := req.send()
	if err != nil {
		return fmt.Errorf("reach PID 1: %w", err)
	}
	if !*quiet {
		fmt.Print(res.Stdout)
	}
	fmt.Fprint(os.Stderr, res.Stderr)
	if res.Status != 0 {
		return res.Status
	}
	return nil
}

// send leaves the connection for the exit to close: a reboot waits for that.
func (req request) send() (response, error) {
	var res response
	conn, err := net.Dial("unix", controlSocket)
	if err != nil {
		return res, err
	}
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return res, err
	}
	err = json.NewDecoder(conn).Decode(&res)
	return res, err
}

// unitName completes a name that leaves out ".service".
func unitName(name string) string {
	if slices.Contains([]string{".service", ".swap", ".socket", ".target", ".timer", ".mount"}, filepath.Ext(name)) {
		return name
	}
	return name + ".service"
}
