package machines

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

var nodeName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// fitness lists what keeps a host that holds no cluster from becoming a node, or a node from its upgrade.
func (s *State) fitness(n *node) []blocker {
	h := n.facts()
	if len(h.Traces) > 0 || h.Unfinished.Stage != "" {
		return s.upgradeObstacles(n)
	}
	sys := h.System
	var found []blocker
	refuse := func(failed bool, check, fix, format string, args ...any) {
		if failed {
			found = append(found, block(unfit, n, check, format, args...).fix("%s", fix))
		}
	}
	advise := func(failed bool, check, fix, format string, args ...any) {
		if failed {
			found = append(found, s.refusals(n, []finding{{check: check, saw: fmt.Sprintf(format, args...), fix: fix}})...)
		}
	}
	refuse(sys.Family == "", "OS", "use Debian, Ubuntu or a member of the RHEL family", "%s is not supported", sys.OS)
	refuse(sys.Arch != "amd64" && sys.Arch != "arm64", "Arch", "use an amd64 or arm64 host", "%s is not supported", sys.Arch)
	refuse(!sys.Systemd, "Systemd", "use a host that boots with systemd", "systemd is not running")
	refuse(sys.MachineID == "", "MachineID", "run systemd-machine-id-setup on the host", "/etc/machine-id is empty")
	refuse(len(h.Name) > 63 || !nodeName.MatchString(h.Name) || strings.HasPrefix(h.Name+".", "localhost."),
		"Hostname", "give the host a name in the manifest", "the hostname %q cannot name a node", h.Name)
	refuse(!slices.Contains(sys.Addresses, h.IP), "Address", "set privateAddress to one of those",
		"%s; it has %s", addressProblem(h.IP), strings.Join(sys.Addresses, ", "))
	advise(max(sys.ClockOffset, -sys.ClockOffset) > maxClockOffset, "Clock", "synchronise the clocks with NTP", "%s", clockProblem(sys.ClockOffset))
	advise(n.state == events.Provisioned && sys.FreeMiB < minFreeMiB, "DiskSpace", "make room",
		"/var/lib has %d MiB free, and needs %d", sys.FreeMiB, minFreeMiB)
	for _, port := range sys.Ports {
		advise(s.needsPort(n, port), fmt.Sprint("Port-", port), "stop what listens there", "port %d is in use", port)
	}
	if n.isPlane() {
		advise(sys.CPUs < minCPUs, "NumCPU", "use a larger host", "a control plane needs %d CPUs, and it has %d", minCPUs, sys.CPUs)
		advise(sys.MemoryMiB < minMemoryMiB, "Mem", "use a larger host", "a control plane needs %d MiB of memory, and it has %d", minMemoryMiB, sys.MemoryMiB)
	}
	if h.Node != nil && h.Node.IP != h.IP && s.predecessor(n) == nil {
		found = append(found, nameTaken(n))
	}
	return slices.Concat(found, s.installObstacles(n), s.cloudFitness(n))
}

// needsPort tells that one of the node's programs will listen on a port that the probe found in use.
func (s *State) needsPort(n *node, port int) bool {
	switch port {
	case 10248, 10250:
		return true
	case 10249:
		return !s.manifest.WithoutKubeProxy() && s.manifest.KubeProxy["metricsBindAddress"] == nil
	case 10256:
		return !s.manifest.WithoutKubeProxy() && s.manifest.KubeProxy["healthzBindAddress"] == nil
	case 2381:
		return n.isPlane() && s.manifest.Etcd.ExtraArgs["listen-metrics-urls"] == ""
	}
	return n.isPlane()
}

func addressProblem(ip string) string {
	if ip == "" {
		return "pawl cannot tell which address the node should use"
	}
	return ip + " is not an address of the host"
}

func clockProblem(offset int) string {
	way := "ahead of"
	if offset < 0 {
		way, offset = "behind", -offset
	}
	return fmt.Sprintf("the host's clock is %dm%02ds %s pawl's", offset/60, offset%60, way)
}

func nameTaken(n *node) blocker {
	return block(unfit, n, "Name", "the cluster already has a Node of this name, at %s", n.facts().Node.IP).
		fix("give the host another name; or, if it is that Node's successor: --replace %s", n.name())
}
