package events

// FlannelConfig is the name of pawl's file in /etc/cni/net.d. The runtime uses
// the first file there, in order of name.
const FlannelConfig = "10-pawl-flannel.conflist"

// An Obstacle is something on a host that would break an install or an upgrade.
// Whether it matters depends on the node's role and on the manifest.
type Obstacle struct {
	Kind ObstacleKind `json:"kind"`
	// Name says which one: a path, an interface, a module, a version.
	Name string `json:"name"`
}

// ObstacleKind is a kind of [Obstacle].
type ObstacleKind string

// These are looked for only on a host that holds no cluster.
const (
	StaleManifest     ObstacleKind = "stale-manifest"      // a static pod of an earlier control plane
	StaleCredential   ObstacleKind = "stale-credential"    // a certificate or kubeconfig of one
	StaleKubeletCert  ObstacleKind = "stale-kubelet-cert"  // an earlier kubelet's client certificate
	StaleInterface    ObstacleKind = "stale-interface"     // an interface of an earlier pod network
	EtcdFolderEntry   ObstacleKind = "etcd-folder-entry"   // anything but lost+found in /var/lib/etcd
	KubeletOverride   ObstacleKind = "kubelet-override"    // a drop-in that replaces the kubelet's command
	MaskedUnit        ObstacleKind = "masked-unit"         // a unit that systemd will not start
	CloudRoutes       ObstacleKind = "cloud-routes"        // a service whose routing rules take pod traffic off the host
	MissingModule     ObstacleKind = "missing-module"      // a kernel module that modprobe cannot find
	MissingResolvConf ObstacleKind = "missing-resolv-conf" // the file from which pods get their DNS settings
	ReadOnlyFolder    ObstacleKind = "read-only-folder"    // a folder that pawl must write to
	NoExecMount       ObstacleKind = "noexec-mount"        // the mount of the kubelet or of the CNI plugins
	SystemdProxy      ObstacleKind = "systemd-proxy"       // a variable that would send the kubelet to a proxy
)

// These are looked for on every host.
const (
	ForeignContainerd   ObstacleKind = "foreign-containerd"    // the version of one that neither pawl nor KubeOne installed
	OldKernel           ObstacleKind = "old-kernel"            // a release before 4.19
	MissingCgroup       ObstacleKind = "missing-cgroup"        // a controller that kubeadm requires
	MissingKernelOption ObstacleKind = "missing-kernel-option" // a CONFIG_ option that kubeadm requires
	MissingKernelConfig ObstacleKind = "missing-kernel-config" // the file in which kubeadm looks for those
	NoExecStaging       ObstacleKind = "noexec-staging"        // the mount from which an upgrade runs the new kubeadm
)
