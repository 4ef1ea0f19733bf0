package kernel

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Swaps lists the swap areas in use.
func Swaps() []string { return swaps.keys() }

// FstabSwaps lists the swap areas that /etc/fstab turns on at boot.
func FstabSwaps() []string {
	text, _ := os.ReadFile("/etc/fstab") // No file, no swap.
	return parseFstab(string(text))
}

func parseFstab(text string) []string {
	var areas []string
	for _, line := range configLines(text) {
		fields := append(strings.Fields(line), "defaults")
		if len(fields) > 3 && fields[2] == "swap" && !slices.Contains(strings.Split(fields[3], ","), "noauto") {
			areas = append(areas, fields[0])
		}
	}
	return areas
}

// Swapon is swapon(8). An area is only a name: it need not exist.
func Swapon(args []string) error {
	flags := pflag.NewFlagSet("swapon", pflag.ContinueOnError)
	all := flags.BoolP("all", "a", false, "use every area in /etc/fstab")
	bare := flags.Bool("noheadings", false, "print no heading")
	flags.String("show", "", "list the areas in use, by name alone")
	flags.Lookup("show").NoOptDefVal = "NAME"
	if err := flags.Parse(args); err != nil {
		return err
	}
	areas := flags.Args()
	if *all {
		areas = FstabSwaps()
	} else if len(areas) == 0 {
		for i, area := range Swaps() {
			if i == 0 && !*bare {
				fmt.Println("NAME")
			}
			fmt.Println(area)
		}
	}
	var errs []error
	for _, area := range areas {
		errs = append(errs, swaps.set(area, ""))
	}
	return errors.Join(errs...)
}

// Swapoff is swapoff(8).
func Swapoff(args []string) error {
	flags := pflag.NewFlagSet("swapoff", pflag.ContinueOnError)
	all := flags.BoolP("all", "a", false, "stop using every area")
	if err := flags.Parse(args); err != nil {
		return err
	}
	areas := flags.Args()
	if *all {
		areas = Swaps()
	}
	var errs []error
	for _, area := range areas {
		errs = append(errs, swaps.remove(area))
	}
	return errors.Join(errs...)
}
