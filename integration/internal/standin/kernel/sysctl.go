package kernel

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Sysctl is sysctl(8).
func Sysctl(args []string) error {
	flags := pflag.NewFlagSet("sysctl", pflag.ContinueOnError)
	valuesOnly := flags.BoolP("values", "n", false, "print values without their keys")
	quiet := flags.BoolP("quiet", "q", false, "do not echo what is set")
	load := flags.BoolP("load", "p", false, "read settings from the files named")
	system := flags.Bool("system", false, "read settings from every system folder")
	flags.BoolP("write", "w", false, "implied by KEY=VALUE")
	if err := flags.Parse(args); err != nil {
		return err
	}

	lines := flags.Args()
	if *load || *system {
		files := flags.Args()
		if *system {
			files = configFiles("sysctl.d")
		}
		// Debian 13 has no such file.
		if _, err := os.Stat("/etc/sysctl.conf"); *system && err == nil || !*system && len(files) == 0 {
			files = append(files, "/etc/sysctl.conf")
		}
		lines = nil
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			lines = append(lines, configLines(string(text))...)
		}
	}

	var errs []error
	for _, line := range lines {
		s := parseSetting(line)
		value, err := s.apply()
		switch {
		case err != nil && !s.optional:
			errs = append(errs, err)
		case err != nil, s.write && *quiet:
		case *valuesOnly:
			fmt.Println(value)
		default:
			fmt.Println(s.key, "=", value)
		}
	}
	return errors.Join(errs...)
}

// A setting reads or writes one kernel parameter.
type setting struct {
	key, value string
	write      bool
	optional   bool // Failure is ignored.
}

func parseSetting(line string) setting {
	line, optional := strings.CutPrefix(line, "-")
	key, value, write := strings.Cut(line, "=")
	return setting{
		key:      strings.ReplaceAll(strings.TrimSpace(key), "/", "."),
		value:    strings.TrimSpace(value),
		write:    write,
		optional: optional,
	}
}

// apply returns the value that the parameter ends with.
func (s setting) apply() (string, error) {
	value, err := readParameter(s.key)
	if err != nil || !s.write {
		return value, err
	}
	return s.value, parameters.set(s.key, s.value)
}

func readParameter(key string) (string, error) {
	file := "/proc/sys/" + strings.ReplaceAll(key, ".", "/")
	missing := fmt.Errorf("cannot stat %s: No such file or directory", file)
	bridge := strings.HasPrefix(key, "net.bridge.bridge-nf-call-")
	if _, loaded := modules.get("br_netfilter"); bridge && !loaded {
		return "", missing
	}
	if value, ok := parameters.get(key); ok {
		return value, nil
	}
	switch {
	case bridge:
		return "1", nil
	case key == "net.ipv4.ip_forward": // Docker turns it on; a blank host has it off.
		return "0", nil
	}
	if _, err := os.Stat(file); err != nil {
		return "", missing
	}
	value, _ := os.ReadFile(file) // Some exist but are closed to containers.
	return strings.TrimSpace(string(value)), nil
}
