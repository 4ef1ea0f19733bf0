package machines

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const systemVerification = "SystemVerification"

// A finding is one reason that a host is unfit. The manifest may waive it by
// its check's name, unless pawl's own steps would then fail.
type finding struct {
	check, saw, fix string
	binding         bool
}

// refusals turns findings into blockers, but for those that the manifest waives.
func (s *State) refusals(n *node, findings []finding) []blocker {
	var found []blocker
	for _, f := range findings {
		if !f.binding {
			if s.manifest.Kubeadm.Ignores(f.check) {
				continue
			}
			f.fix += ", or add " + f.check + " to kubeadm.ignorePreflightErrors"
		}
		found = append(found, block(unfit, n, f.check, "%s", f.saw).fix("%s", f.fix))
	}
	return found
}

// obstacles collects the findings about one host.
type obstacles struct {
	seen     []events.Obstacle
	findings []finding
}

func (o *obstacles) names(kind events.ObstacleKind) (names []string) {
	for _, obstacle := range o.seen {
		if obstacle.Kind == kind {
			names = append(names, obstacle.Name)
		}
	}
	return names
}

// add records a finding if there are names, which take the place of {} in its texts.
func (o *obstacles) add(names []string, f finding) {
	if len(names) > 0 {
		f.saw = strings.ReplaceAll(f.saw, "{}", strings.Join(names, ", "))
		f.fix = strings.ReplaceAll(f.fix, "{}", strings.Join(names, ", "))
		o.findings = append(o.findings, f)
	}
}

// installObstacles lists what kubeadm, the kubelet or the pod network would
// otherwise meet only after pawl had changed the host.
func (s *State) installObstacles(n *node) []blocker {
	m, sys := &s.manifest, n.facts().System
	o := obstacles{seen: sys.Obstacles}
	o.earlierCluster(n.isPlane())
	o.services(m)
	o.kernel(m, sys)
	o.add(o.names(events.ReadOnlyFolder), finding{"Mounts", "pawl cannot write to {}", "mount a writable filesystem there", true})
	o.add(o.names(events.NoExecMount), finding{"Mounts", "{} is mounted noexec, and is to hold the kubelet or the CNI plugins", allowPrograms, true})

	// On the RHEL family, prepare installs the package that has these modules.
	modules := slices.DeleteFunc(o.names(events.MissingModule), func(name string) bool {
		return sys.Family == "rhel" || !s.needsModule(name)
	})
	o.add(modules, finding{"Modules", "the running kernel has no module {}",
		"reboot if the kernel has been upgraded; otherwise install its extra modules", slices.Contains(modules, "overlay") || slices.Contains(modules, "br_netfilter")})

	var files []string
	for _, file := range sys.Networks {
		if file < s.networkConfig() {
			files = append(files, "/etc/cni/net.d/"+file)
		}
	}
	o.add(files, finding{"CNI", "the runtime would give pods their network by {}, and not by the cluster's " + s.networkConfig(), "remove {} from the host", false})
	if s.cni() == desired.Flannel {
		o.add(o.names(events.StaleInterface), finding{"CNI", "an earlier pod network has left the interface {}", "reboot the host, which also clears that network's rules", false})
	}
	return s.refusals(n, append(o.findings, addressFindings(m, n)...))
}

// needsModule tells that the node will load a kernel module which the probe looks for.
func (s *State) needsModule(name string) bool {
	switch name {
	case "vxlan", "wireguard":
		return string(s.podNetwork().Backend) == name
	case "nft_queue":
		return s.podNetwork().Policy
	}
	return true
}

const allowPrograms = "take noexec out of its line in /etc/fstab, and remount it with mount -o remount,exec"

func (o *obstacles) earlierCluster(plane bool) {
	for _, path := range o.names(events.StaleManifest) {
		o.add([]string{path}, finding{"FileAvailable-" + strings.ReplaceAll(path, "/", "-"), "{} is left from an earlier control plane", "remove it", false})
	}
	stale := o.names(events.StaleKubeletCert)
	if plane {
		stale = append(stale, o.names(events.StaleCredential)...)
		o.add(o.names(events.EtcdFolderEntry), finding{"DirAvailable--var-lib-etcd", "etcd's folder holds {}", "move that out of /var/lib/etcd", false})
	}
	o.add(stale, finding{"Credentials", "an earlier cluster has left {}, which would be used and not made afresh", "remove that from the host", false})
}

func (o *obstacles) services(m *desired.Cluster) {
	o.add(o.names(events.KubeletOverride), finding{"Service-Kubelet", "{} would replace the kubelet's command",
		"remove its ExecStart lines, and put any flags in KUBELET_EXTRA_ARGS in /etc/default/kubelet", false})
	o.add(o.names(events.MaskedUnit), finding{"CRI", "{} is masked", "on the host: systemctl unmask {}", true})
	o.add(o.names(events.OldContainerd), finding{"CRI", "the host has containerd {}, and the kubelet needs 1.6 or later", "upgrade it, or uninstall it for pawl to install one", true})
	if m.Kubelet["resolvConf"] == nil {
		o.add(o.names(events.MissingResolvConf), finding{"ResolvConf", "there is no {}, without which the kubelet starts no pod", "create it, or set kubelet.resolvConf", false})
	}
	if m.Proxy.HTTP == "" && m.Proxy.HTTPS == "" {
		o.add(o.names(events.SystemdProxy), finding{"HTTPProxy", "systemd gives every service an https_proxy, through which the kubelet would go to {}",
			"set that proxy as the manifest's proxy.https, for pawl to exempt the cluster's addresses", false})
	}
}

// kernel repeats kubeadm's SystemVerification.
func (o *obstacles) kernel(m *desired.Cluster, sys events.System) {
	o.add(o.names(events.MissingCgroup), finding{systemVerification, "the cgroup controller {} is off", "enable it on the kernel's command line, as in cgroup_enable=memory, and reboot", false})
	o.add(o.names(events.MissingKernelOption), finding{systemVerification, "the kernel was built without {}", "boot the distribution's usual kernel", false})
	o.add(o.names(events.MissingKernelConfig), finding{systemVerification, "kubeadm would find no configuration of the kernel to verify", "put it at {}", false})
	if minor := m.Kubernetes.Minor; minor == 32 || minor == 33 { // later releases only warn
		o.add(o.names(events.OldKernel), finding{systemVerification, fmt.Sprintf("the kernel is {}, and kubeadm 1.%d wants 4.19 or later", minor), "boot a newer one", false})
	}
	allowed := m.Kubeadm.Ignores(systemVerification) && string(m.Kubelet["failCgroupV1"]) == "false"
	if sys.CgroupV1 && m.Kubernetes.Minor >= 35 && !allowed {
		o.findings = append(o.findings, finding{systemVerification, "the host has cgroup v1, which Kubernetes refuses from 1.35",
			"boot with cgroup v2; or both set kubelet.failCgroupV1 to false and add " + systemVerification + " to kubeadm.ignorePreflightErrors", true})
	}
}

// addressFindings covers the addresses that the manifest leaves to be settled from the host.
func addressFindings(m *desired.Cluster, n *node) (found []finding) {
	h := n.facts()
	ip, err := netip.ParseAddr(h.IP)
	if err != nil {
		return nil
	}
	for _, field := range [][2]string{{"network.pods", m.Network.Pods}, {"network.services", m.Network.Services}} {
		for text := range strings.SplitSeq(field[1], ",") {
			if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Contains(ip) {
				found = append(found, finding{"Address", fmt.Sprintf("%s is inside %s, which is %s", ip, field[0], m.Quote(field[0], text)),
					"give the host a privateAddress outside that range; or, for a new cluster, set " + field[0] + " to another", true})
			}
		}
	}
	otherFamily := func(address string) bool { return strings.Contains(address, ":") == ip.Is4() }
	if m.Network.DualStack() && n.host.SecondAddress == "" && !slices.ContainsFunc(h.System.Addresses, otherFamily) {
		found = append(found, finding{"Address", "the cluster is dual stack, and the host has addresses of one family only", "give the interface of " + h.IP + " one of the other", true})
	}
	return found
}

// networkConfig names the file in /etc/cni/net.d that is to give pods their
// network. It is empty if that is another plugin's, and no control plane shows it yet.
func (s *State) networkConfig() string {
	if s.cni() == desired.Flannel {
		return events.FlannelConfig
	}
	for _, n := range s.planes() {
		if files := n.facts().System.Networks; n.member() && len(files) > 0 {
			return files[0]
		}
	}
	return ""
}

// upgradeObstacles lists what kubeadm would otherwise refuse only once the node was drained.
func (s *State) upgradeObstacles(n *node) []blocker {
	if s.run.goal != events.GoalApply || n.operation != "" || !s.needs(n, events.UpgradePlane) && !s.needs(n, events.UpgradeKubelet) {
		return nil
	}
	sys := n.facts().System
	o := obstacles{seen: sys.Obstacles}
	if s.manifest.Kubernetes.Minor >= firstVerifiedUpgrade {
		o.kernel(&s.manifest, sys)
	}
	o.add(o.names(events.NoExecStaging), finding{"Mounts", "{} is mounted noexec, and an upgrade runs the new kubeadm from /var/lib/pawl", allowPrograms, true})
	return s.refusals(n, o.findings)
}

// firstVerifiedUpgrade is the minor version from which kubeadm upgrade runs SystemVerification.
const firstVerifiedUpgrade = 33

// networkWarnings tells of CNI files that may or may not be the operator's intention.
func (s *State) networkWarnings() []string {
	var ahead, outranked []string
	for _, n := range s.listed() {
		switch files := n.facts().System.Networks; {
		case len(files) == 0:
		case !n.member() && s.networkConfig() == "":
			ahead = append(ahead, n.name()+" ("+files[0]+")")
		case n.member() && s.cluster.facts.Flannel && s.cni() == desired.Flannel && files[0] < events.FlannelConfig && !strings.Contains(files[0], "multus"):
			outranked = append(outranked, n.name()+" ("+files[0]+")")
		}
	}
	return slices.Concat(
		warning(ahead, "/etc/cni/net.d already has a file, which will give pods their network: remove it unless it is your plugin's"),
		warning(outranked, "that file in /etc/cni/net.d gives pods their network, and not flannel's: unless you mean that, remove it and delete the node's pods"))
}
