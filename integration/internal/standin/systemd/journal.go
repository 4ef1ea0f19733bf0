package systemd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

func journalFile(unit string) string { return filepath.Join("/var/log/lab", unit+".log") }

func openJournal(unit string) (*os.File, error) {
	return os.OpenFile(journalFile(unit), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// record adds a line of PID 1's own to a unit's log. With a full disk it is lost.
func record(unit, message string) {
	if f, err := openJournal(unit); err == nil {
		_, _ = fmt.Fprintf(f, "%s systemd[1]: %s: %s\n", time.Now().Format(time.StampMilli), unit, message)
		_ = f.Close()
	}
}

// Journalctl is journalctl(1).
func Journalctl(args []string) error {
	flags := pflag.NewFlagSet("journalctl", pflag.ContinueOnError)
	units := flags.StringArrayP("unit", "u", []string{"init"}, "whose log to print")
	limit := flags.IntP("lines", "n", -1, "print only the last lines")
	flags.StringP("output", "o", "", "has no effect")
	flags.BoolP("quiet", "q", false, "has no effect")
	flags.Bool("no-pager", false, "has no effect")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var lines []string
	for _, unit := range *units {
		if unit != "init" {
			unit = unitName(unit)
		}
		text, err := os.ReadFile(journalFile(unit))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	if *limit >= 0 {
		lines = lines[max(0, len(lines)-*limit):]
	}
	fmt.Print(strings.Join(lines, ""))
	return nil
}
