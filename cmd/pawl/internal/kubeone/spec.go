package kubeone

import "github.com/pawl/pawl/events/desired"

// spec is a KubeOneCluster. No key means one thing in v1beta1 and another in
// v1beta2, so it has those of both.
type spec struct {
	APIVersion string `key:"apiVersion"`
	Kind       string `key:"kind"`
	Name       string `key:"name"`
	Versions   struct {
		Kubernetes string `key:"kubernetes"`
	} `key:"versions"`
	APIEndpoint struct {
		Host             string   `key:"host"`
		Port             int      `key:"port"`
		AlternativeNames []string `key:"alternativeNames"`
	} `key:"apiEndpoint"`
	ControlPlane struct {
		Hosts    []host   `key:"hosts"`
		NodeSets []object `key:"nodeSets"`
	} `key:"controlPlane"`
	StaticWorkers struct {
		Hosts []host `key:"hosts"`
	} `key:"staticWorkers"`
	DynamicWorkers         []workerSet `key:"dynamicWorkers"`
	MachineController      *deployment `key:"machineController"`
	OperatingSystemManager *struct {
		deployment
		EnableNonRootDeviceOwnership bool `key:"enableNonRootDeviceOwnership"`
	} `key:"operatingSystemManager"`
	KubeletConfig kubeletLimits `key:"kubeletConfig"`
	LoggingConfig struct {
		ContainerLogMaxSize  string `key:"containerLogMaxSize"`
		ContainerLogMaxFiles int    `key:"containerLogMaxFiles"`
	} `key:"loggingConfig"`
	CloudProvider         cloudProvider    `key:"cloudProvider"`
	ClusterNetwork        clusterNetwork   `key:"clusterNetwork"`
	Proxy                 proxy            `key:"proxy"`
	ContainerRuntime      containerRuntime `key:"containerRuntime"`
	RegistryConfiguration struct {
		OverwriteRegistry string `key:"overwriteRegistry"`
		InsecureRegistry  bool   `key:"insecureRegistry"`
	} `key:"registryConfiguration"`
	AssetConfiguration assets `key:"assetConfiguration"`
	SystemPackages     *struct {
		ConfigureRepositories bool `key:"configureRepositories"`
	} `key:"systemPackages"`
	CABundle             string `key:"caBundle"`
	CertificateAuthority struct {
		Bundle                      string           `key:"bundle"`
		File                        string           `key:"file"`
		CertificateValidityPeriod   desired.Duration `key:"certificateValidityPeriod"`
		CACertificateValidityPeriod desired.Duration `key:"caCertificateValidityPeriod"`
	} `key:"certificateAuthority"`
	ControlPlaneComponents components `key:"controlPlaneComponents"`
	TLSCipherSuites        struct {
		APIServer []string `key:"apiServer"`
		Etcd      []string `key:"etcd"`
		Kubelet   []string `key:"kubelet"`
	} `key:"tlsCipherSuites"`
	Features     features      `key:"features"`
	Addons       addons        `key:"addons"`
	HelmReleases []helmRelease `key:"helmReleases"`
}

type deployment struct {
	Deploy bool `key:"deploy"`
}

type toggle struct {
	Enable bool `key:"enable"`
}

// chosen is a section with no keys, which counts by being there.
type chosen = *struct{}
