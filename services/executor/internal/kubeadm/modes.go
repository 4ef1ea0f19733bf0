package kubeadm

import (
	"context"
	_ "embed"
	"regexp"
	"strings"

	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed modes.sh
	modesLibrary string
	//go:embed keep_modes.sh
	keepModesLibrary string
)

// modesToInherit returns a control plane's strict file modes, as a list for a new node's keep_modes.
func modesToInherit(ctx context.Context, plane *ssh.Host) (string, error) {
	out, err := plane.Run(ctx, ssh.Script{Name: "modes", Body: modesLibrary + "strict_modes"})
	return modesForNewHost(string(out)), err
}

var modeLine = regexp.MustCompile(`(?m)^([0-7]{3}) (?:/usr/lib|/lib|/etc)(/systemd/\S+)$|^[0-7]{3} /\S+$`)

// modesForNewHost moves the modes of a package's units to /etc, where pawl puts a new host's.
func modesForNewHost(listed string) string {
	var lines []string
	for _, match := range modeLine.FindAllStringSubmatch(listed, -1) {
		if line, mode, unit := match[0], match[1], match[2]; unit == "" {
			lines = append(lines, line)
		} else {
			lines = append(lines, mode+" /etc"+unit)
		}
	}
	return strings.Join(lines, "\n")
}
