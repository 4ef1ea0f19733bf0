package fitness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	systemVerification = "SystemVerification"
	allowPrograms      = "take noexec out of its line in /etc/fstab, and remount it with mount -o remount,exec"
)

// names returns those of the host's obstacles of a kind, if that matters here.
func (i *inspection) names(matters bool, kind events.ObstacleKind) (names []string) {
	for _, obstacle := range i.sys.Obstacles {
		if matters && obstacle.Kind == kind {
			names = append(names, obstacle.Name)
		}
	}
	return names
}

// report records a check that has failed if there are names, which take the place of {} in its texts.
func report(record func(bool, string, string, string, ...any), names []string, check, saw, fix string) {
	if len(names) > 0 {
		record(true, check, strings.ReplaceAll(fix, "{}", strings.Join(names, ", ")), "%s", strings.ReplaceAll(saw, "{}", strings.Join(names, ", ")))
	}
}

func (i *inspection) installObstacles() {
	m, plane := i.Manifest, i.Plane
	for _, path := range i.names(true, events.StaleManifest) {
		i.advise(true, "FileAvailable-"+strings.ReplaceAll(path, "/", "-"), "remove it", "%s is left from an earlier control plane", path)
	}
	report(i.advise, i.names(plane, events.EtcdFolderEntry), "DirAvailable--var-lib-etcd", "etcd's folder holds {}", "move that out of /var/lib/etcd")
	report(i.advise, append(i.names(true, events.StaleKubeletCert), i.names(plane, events.StaleCredential)...),
		"Credentials", "an earlier cluster has left {}, which would be used and not made afresh", "remove that from the host")
	report(i.advise, i.names(true, events.KubeletOverride), "Service-Kubelet", "{} would replace the kubelet's command",
		"remove its ExecStart lines, and put any flags in KUBELET_EXTRA_ARGS in /etc/default/kubelet")
	report(i.refuse, i.names(true, events.MaskedUnit), "CRI", "{} is masked", "on the host: systemctl unmask {}")
	i.containerd()
	report(i.advise, i.names(true, events.CloudRoutes), "CloudRoutes", "{} is enabled, and its routing rules would come before the pod network's",
		"on the host: systemctl disable {}.service {}.timer, and reboot")
	report(i.advise, i.names(m.Kubelet["resolvConf"] == nil, events.MissingResolvConf), "ResolvConf",
		"there is no {}, without which the kubelet starts no pod", "create it, or set kubelet.resolvConf")
	report(i.advise, i.names(m.Proxy.HTTP == "" && m.Proxy.HTTPS == "", events.SystemdProxy), "HTTPProxy",
		"systemd gives every service an https_proxy, through which the kubelet would go to {}", "set that proxy as the manifest's proxy.https, for pawl to exempt the cluster's addresses")
	i.kernel()
	report(i.refuse, i.names(true, events.ReadOnlyFolder), "Mounts", "pawl cannot write to {}", "mount a writable filesystem there")
	report(i.refuse, i.names(true, events.NoExecMount), "Mounts", "{} is mounted noexec, and is to hold the kubelet or the CNI plugins", allowPrograms)
	i.modules()

	var files []string
	for _, file := range i.sys.Networks {
		if file < i.NetworkConfig {
			files = append(files, "/etc/cni/net.d/"+file)
		}
	}
	report(i.advise, files, "CNI", "the runtime would give pods their network by {}, and not by the cluster's "+i.NetworkConfig, "remove {} from the host")
	report(i.advise, i.names(i.Flannel, events.StaleInterface), "CNI",
		"an earlier pod network has left the interface {}", "reboot the host, which also clears that network's rules")
}

// firstWithCRI is the oldest containerd to which a kubelet can speak.
var firstWithCRI = desired.Version{Major: 1, Minor: 6}

// containerd checks one that pawl may not upgrade.
func (i *inspection) containerd() {
	for _, text := range i.names(!i.Manifest.Containerd.Upgrade, events.ForeignContainerd) {
		has, err := desired.ParseVersion(text)
		if err != nil {
			continue // only the runtime's answer can tell, once it runs
		}
		const fix = "upgrade it, or set containerd.upgrade to true for pawl to do that"
		kubernetes := i.Manifest.Kubernetes
		if has.Compare(firstWithCRI) < 0 {
			i.refuse(true, "CRI", fix, "the host has containerd %s, and the kubelet needs 1.6 or later", has)
		} else if needed := kubernetes.Release().NeedsContainerd(has); needed != has {
			i.advise(true, "ContainerRuntimeVersion", fix, "the host has a containerd of its own, %s, and Kubernetes %s needs %s or later", has, kubernetes, needed)
		}
	}
}

// modules leaves out the RHEL family, on which prepare installs the package that has them.
func (i *inspection) modules() {
	missing := slices.DeleteFunc(i.names(i.sys.Family != "rhel", events.MissingModule), func(name string) bool {
		unusedBackend := (name == "vxlan" || name == "wireguard") && name != string(i.Network().Backend)
		return unusedBackend || name == "nft_queue" && !i.Network().Policy
	})
	record := i.advise
	if slices.Contains(missing, "overlay") || slices.Contains(missing, "br_netfilter") {
		record = i.refuse
	}
	report(record, missing, "Modules", "the running kernel has no module {}", "reboot if the kernel has been upgraded; otherwise install its extra modules")
}

// kernel repeats kubeadm's SystemVerification.
func (i *inspection) kernel() {
	m, version := i.Manifest, i.Manifest.Kubernetes
	report(i.advise, i.names(true, events.MissingCgroup), systemVerification, "the cgroup controller {} is off", "enable it on the kernel's command line, as in cgroup_enable=memory, and reboot")
	report(i.advise, i.names(true, events.MissingKernelOption), systemVerification, "the kernel was built without {}", "boot the distribution's usual kernel")
	report(i.advise, i.names(true, events.MissingKernelConfig), systemVerification, "kubeadm would find no configuration of the kernel to verify", "put it at {}")
	needsKernel := version.Has(desired.KernelRequired) && !version.Has(desired.KernelAdvised)
	report(i.advise, i.names(needsKernel, events.OldKernel), systemVerification, "the kernel is {}, and kubeadm 1."+strconv.Itoa(version.Minor)+" wants 4.19 or later", "boot a newer one")
	allowed := m.Kubeadm.Ignores(systemVerification) && string(m.Kubelet["failCgroupV1"]) == "false"
	i.refuse(i.sys.CgroupV1 && version.Has(desired.NoCgroupV1) && !allowed, systemVerification,
		"boot with cgroup v2; or both set kubelet.failCgroupV1 to false and add "+systemVerification+" to kubeadm.ignorePreflightErrors", "the host has cgroup v1, which Kubernetes refuses from 1.35")
}

// ToUpgrade lists what kubeadm would otherwise refuse only once the node was drained.
func ToUpgrade(seen *events.HostObserved, m *desired.Cluster) []events.Blocker {
	i := &inspection{Site: Site{Manifest: m}, seen: seen, sys: &seen.System}
	if m.Kubernetes.Has(desired.VerifiedUpgrade) {
		i.kernel()
	}
	// A patch release asks no more of the runtime, and may be urgent.
	if seen.Node == nil || seen.Node.Version.Minor < m.Kubernetes.Minor {
		i.containerd()
	}
	report(i.refuse, i.names(true, events.NoExecStaging), "Mounts", "{} is mounted noexec, and an upgrade runs the new kubeadm from /var/lib/pawl", allowPrograms)
	return i.found
}
