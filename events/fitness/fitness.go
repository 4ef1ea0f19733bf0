// Package fitness compares one observation, of a host or an archive, with what a manifest needs of it.
// kubeadm, the kubelet or the pod network would otherwise find out only after pawl had changed the host.
package fitness

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// The first two are kubeadm's.
const (
	minCPUs        = 2
	minMemoryMiB   = 1700
	minFreeMiB     = 2048
	maxClockOffset = 60 // seconds
)

var nodeName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// A Site is what a host is to be in its cluster.
type Site struct {
	Manifest *desired.Cluster
	Host     desired.Host
	Plane    bool
	// Unprepared is set while it has yet to download anything.
	Unprepared bool
	// Flannel is set if the cluster's plugin is pawl's, and Network says how that is set up. It may have to look at every host.
	Flannel bool
	Network func() events.PodNetwork
	// NetworkConfig names the file in /etc/cni/net.d that is to give pods their network, if that is known.
	NetworkConfig string
	// Server is its own in the cloud, if that is known.
	Server events.Server
}

// An inspection collects what is wrong with one host.
type inspection struct {
	Site
	seen  *events.HostObserved
	sys   *events.System
	found []events.Blocker
}

// refuse records a failed check without which pawl's own steps would fail.
func (i *inspection) refuse(failed bool, check, fix, format string, args ...any) {
	if failed {
		i.found = append(i.found, blocker(check, fix, format, args...))
	}
}

// advise records one that the manifest may waive by its name.
func (i *inspection) advise(failed bool, check, fix, format string, args ...any) {
	if failed && !i.Manifest.Kubeadm.Ignores(check) {
		i.refuse(true, check, fix+", or add "+check+" to kubeadm.ignorePreflightErrors", format, args...)
	}
}

// ToInstall lists what keeps a host that holds no cluster from becoming a node.
func ToInstall(seen *events.HostObserved, site Site) []events.Blocker {
	i := &inspection{Site: site, seen: seen, sys: &seen.System}
	i.system()
	i.installObstacles()
	i.addresses()
	soughtByName := site.Manifest.Cloud.External() && !site.Host.OutsideCloud && site.Server.ID != ""
	i.advise(soughtByName && seen.Name != strings.ToLower(site.Server.Name), "ServerName",
		"set the host's name to the server's", "the node would be called %s, and its server is called %s", seen.Name, site.Server.Name)
	return i.found
}

func (i *inspection) system() {
	h, sys, plane := i.seen, i.sys, i.Plane
	i.refuse(sys.Family == "", "OS", "use Debian, Ubuntu or a member of the RHEL family", "%s is not supported", sys.OS)
	i.refuse(!slices.Contains(desired.Architectures, sys.Arch), "Arch", "use an amd64 or arm64 host", "%s is not supported", sys.Arch)
	i.refuse(!sys.Systemd, "Systemd", "use a host that boots with systemd", "systemd is not running")
	i.refuse(sys.MachineID == "", "MachineID", "run systemd-machine-id-setup on the host", "/etc/machine-id is empty")
	i.refuse(len(h.Name) > 63 || !nodeName.MatchString(h.Name) || strings.HasPrefix(h.Name+".", "localhost."),
		"Hostname", "give the host a name in the manifest", "the hostname %q cannot name a node", h.Name)
	i.refuse(h.IP == "", "Address", "set privateAddress to one of those", "pawl cannot tell which address the node should use; it has %s", strings.Join(sys.Addresses, ", "))
	i.refuse(h.IP != "" && !slices.Contains(sys.Addresses, h.IP), "Address", "set privateAddress to one of those", "%s is not an address of the host; it has %s", h.IP, strings.Join(sys.Addresses, ", "))
	i.advise(sys.ClockOffset > maxClockOffset, "Clock", "synchronise the clocks with NTP", "the host's clock is %dm%02ds ahead of pawl's", sys.ClockOffset/60, sys.ClockOffset%60)
	i.advise(-sys.ClockOffset > maxClockOffset, "Clock", "synchronise the clocks with NTP", "the host's clock is %dm%02ds behind pawl's", -sys.ClockOffset/60, -sys.ClockOffset%60)
	i.advise(i.Unprepared && sys.FreeMiB < minFreeMiB, "DiskSpace", "make room", "/var/lib has %d MiB free, and needs %d", sys.FreeMiB, minFreeMiB)
	for _, port := range sys.Ports {
		i.advise(i.needsPort(port), fmt.Sprint("Port-", port), "stop what listens there", "port %d is in use", port)
	}
	i.advise(plane && sys.CPUs < minCPUs, "NumCPU", "use a larger host", "a control plane needs %d CPUs, and it has %d", minCPUs, sys.CPUs)
	i.advise(plane && sys.MemoryMiB < minMemoryMiB, "Mem", "use a larger host", "a control plane needs %d MiB of memory, and it has %d", minMemoryMiB, sys.MemoryMiB)
}

// needsPort reports whether one of the node's programs will listen on a port that the probe found in use.
func (i *inspection) needsPort(port int) bool {
	switch m := i.Manifest; port {
	case 10248, 10250:
		return true
	case 10249:
		return !m.WithoutKubeProxy() && m.KubeProxy["metricsBindAddress"] == nil
	case 10256:
		return !m.WithoutKubeProxy() && m.KubeProxy["healthzBindAddress"] == nil
	case 2381:
		return i.Plane && m.Etcd.ExtraArgs["listen-metrics-urls"] == ""
	}
	return i.Plane
}

// addresses covers those that the manifest leaves to be settled from the host.
func (i *inspection) addresses() {
	m := i.Manifest
	ip, err := netip.ParseAddr(i.seen.IP)
	if err != nil {
		return
	}
	for _, field := range [][2]string{{"network.pods", m.Network.Pods}, {"network.services", m.Network.Services}} {
		for text := range strings.SplitSeq(field[1], ",") {
			if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Contains(ip) {
				i.refuse(true, "Address", "give the host a privateAddress outside that range; or, for a new cluster, set "+field[0]+" to another",
					"%s is inside %s, which is %s", ip, field[0], m.Quote(field[0], text))
			}
		}
	}
	otherFamily := func(address string) bool { return strings.Contains(address, ":") == ip.Is4() }
	i.refuse(m.Network.DualStack() && i.Host.SecondAddress == "" && !slices.ContainsFunc(i.sys.Addresses, otherFamily), "Address",
		"give the interface of "+ip.String()+" one of the other", "the cluster is dual stack, and the host has addresses of one family only")
}
