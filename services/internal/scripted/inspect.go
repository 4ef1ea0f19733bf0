package scripted

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/pawl/pawl/services/internal/kube"
)

// inspect stands for inspect.sh.
func (h *Host) inspect(paths string) string {
	lines := map[string]string{
		"os":         "Debian GNU/Linux 13 (trixie)",
		"os-like":    "debian",
		"machine-id": h.machineID(),
		"hostname":   h.Name,
		"arch":       "x86_64",
		"cpus":       "0-3",
		"memory":     "MemTotal: 8000000 kB",
		"free":       "50000000",
		"systemd":    "yes",
		"address":    h.IP + " eth0",
		"route":      "default via 10.0.0.1 dev eth0",
		"runtime":    "inactive",
	}
	maps.Copy(lines, h.facts)
	maps.Copy(lines, h.Shows)

	var out strings.Builder
	for key, value := range lines {
		fmt.Fprintln(&out, key, value)
	}
	for part, digest := range h.settings {
		fmt.Fprintln(&out, "setting", part, digest)
	}
	for _, path := range []string{kube.AdminConf, kubeletConf, apiManifest, kube.CACert} {
		if h.files[path] != nil {
			fmt.Fprintln(&out, "trace", path)
		}
	}
	return out.String() + h.read(paths)
}

// obstacles stands for obstacles.sh.
func (h *Host) obstacles() string {
	return fmt.Sprintln("time", cmp.Or(h.Shows["time"], fmt.Sprint(time.Now().Unix())))
}

func (h *Host) machineID() string { return fmt.Sprintf("%032x", h.Name) }
