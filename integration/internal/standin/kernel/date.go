package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	realDate = "/bin/date.distrib"

	// clockOffsetFile holds a duration, such as -10m, that date adds to now.
	clockOffsetFile = "/etc/lab/clock-offset"
)

// Date is date(1) on a host whose clock may be wrong.
func Date(args []string) error {
	if text, err := os.ReadFile(clockOffsetFile); err == nil && !slices.ContainsFunc(args, namesTime) {
		offset, err := time.ParseDuration(strings.TrimSpace(string(text)))
		if err != nil {
			return fmt.Errorf("%s: %w", clockOffsetFile, err)
		}
		now := time.Now().Add(offset)
		args = append([]string{fmt.Sprintf("--date=@%d.%09d", now.Unix(), now.Nanosecond())}, args...)
	}
	return syscall.Exec(realDate, append([]string{"date"}, args...), os.Environ())
}

// namesTime reports whether arg asks about some time other than now.
func namesTime(arg string) bool {
	return slices.ContainsFunc([]string{"-d", "-f", "-r", "--date", "--file", "--reference"}, func(flag string) bool {
		return strings.HasPrefix(arg, flag)
	})
}
