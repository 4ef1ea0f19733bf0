package kubelet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubelet/config/v1beta1"
	kubeletapis "k8s.io/kubelet/pkg/apis"
	"sigs.k8s.io/yaml"
)

// options are the kubelet's flags and its configuration file.
type options struct {
	printVersion        bool
	configFile          string
	configDir           string
	kubeconfig          string
	bootstrapKubeconfig string
	runtimeEndpoint     string
	cloudProvider       string
	providerID          string
	nodeName            string
	nodeIP, secondIP    net.IP
	labels              map[string]string
	taints              []corev1.Taint

	config v1beta1.KubeletConfiguration
}

// parseFlags knows the flags of a minor version. It takes them from upstream, and not from pawl's table, so that a mistake there shows.
func parseFlags(minor uint, args []string) (*options, error) {
	var o options
	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	flags.BoolVar(&o.printVersion, "version", false, "print the version and exit")
	flags.StringVar(&o.configFile, "config", "", "the KubeletConfiguration file")
	flags.StringVar(&o.configDir, "config-dir", "", "a folder of files to merge into that")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "how to reach the API server")
	flags.StringVar(&o.bootstrapKubeconfig, "bootstrap-kubeconfig", "", "how to ask for a client certificate")
	flags.StringVar(&o.runtimeEndpoint, "container-runtime-endpoint", "", "the CRI socket")
	flags.StringVar(&o.cloudProvider, "cloud-provider", "", `empty, or "external"`)
	flags.StringVar(&o.providerID, "provider-id", "", "the Node's ID in its cloud")
	flags.StringVar(&o.nodeName, "hostname-override", "", "the Node's name")
	addresses := flags.IPSlice("node-ip", nil, "the Node's address, or one of each family")
	labels := flags.StringSlice("node-labels", nil, "KEY=VALUE labels to register with")
	taints := flags.StringSlice("register-with-taints", nil, "KEY[=VALUE]:EFFECT taints to register with")
	for name, removedIn := range map[string]uint{"cloud-config": 34, "pod-infra-container-image": 35, "containerd": 37} {
		if minor < removedIn {
			flags.String(name, "", "has no effect")
		}
	}
	flags.Int("max-pods", 0, "has no effect")
	flags.IntP("v", "v", 0, "has no effect")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unknown command %s", flags.Arg(0))
	}
	if o.cloudProvider != "" && o.cloudProvider != "external" {
		return nil, fmt.Errorf("unknown cloud provider %q", o.cloudProvider)
	}
	switch ips := *addresses; {
	case len(ips) == 1:
		o.nodeIP = ips[0]
	case len(ips) == 2 && (ips[0].To4() == nil) != (ips[1].To4() == nil):
		o.nodeIP, o.secondIP = ips[0], ips[1]
	case len(ips) > 0:
		return nil, fmt.Errorf("bad --node-ip %v: must contain either a single IP or a dual-stack pair of IPs", ips)
	}

	o.labels = map[string]string{}
	for _, label := range *labels {
		key, value, _ := strings.Cut(label, "=")
		if isReserved(key) {
			return nil, fmt.Errorf("unknown 'kubernetes.io' or 'k8s.io' label specified with --node-labels: %s", key)
		}
		o.labels[key] = value
	}
	for _, taint := range *taints {
		pair, effect, ok := strings.Cut(taint, ":")
		if !ok {
			return nil, fmt.Errorf("invalid taint spec: %s", taint)
		}
		key, value, _ := strings.Cut(pair, "=")
		o.taints = append(o.taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}

	hostname, err := os.Hostname()
	o.nodeName = strings.ToLower(cmp.Or(o.nodeName, hostname))
	return &o, err
}

// isReserved reports whether a kubelet may not give its own Node this label.
func isReserved(label string) bool {
	domain, _, ok := strings.Cut("."+label, "/")
	return ok && !kubeletapis.IsKubeletLabel(label) &&
		(strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io"))
}

func (o *options) loadConfig(version string) error {
	text, err := os.ReadFile(o.configFile)
	if err == nil && o.configDir != "" {
		text, err = mergeDropIns(text, o.configDir)
	}
	if err != nil {
		return err
	}
	if err := validate(version, "kubelet", text); err != nil {
		return err
	}
	return o.decodeConfig(text)
}

// mergeDropIns applies each .conf file as a JSON merge patch, in order of name. The folder must exist.
func mergeDropIns(config []byte, dir string) ([]byte, error) {
	config, err := yaml.YAMLToJSON(config)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(file) != ".conf" {
			return err
		}
		text, err := os.ReadFile(file)
		if err == nil {
			err = new(options).decodeConfig(text)
		}
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		if err == nil {
			config, err = jsonpatch.MergePatch(config, text)
		}
		return err
	})
	return config, err
}

// validate has a release's own packages check the configuration of one of its programs.
func validate(version, program string, config []byte) error {
	checker := exec.Command("/opt/lab/bin/kube-config-"+version, program)
	checker.Stdin = bytes.NewReader(config)
	if output, err := checker.CombinedOutput(); err != nil {
		return fmt.Errorf("invalid configuration: %s: %w", bytes.TrimSpace(output), err)
	}
	return nil
}

// decodeConfig fills in the defaults, and lets flags win over the file.
func (o *options) decodeConfig(text []byte) error {
	c := &o.config
	if err := yaml.UnmarshalStrict(text, c); err != nil {
		return err
	}
	if c.GroupVersionKind() != v1beta1.SchemeGroupVersion.WithKind("KubeletConfiguration") {
		return errors.New("not a KubeletConfiguration of " + v1beta1.SchemeGroupVersion.String())
	}
	c.CgroupDriver = cmp.Or(c.CgroupDriver, "cgroupfs")
	c.ContainerRuntimeEndpoint = cmp.Or(o.runtimeEndpoint, c.ContainerRuntimeEndpoint, "unix:///run/containerd/containerd.sock")
	c.FailSwapOn = cmp.Or(c.FailSwapOn, new(true))
	c.HealthzBindAddress = cmp.Or(c.HealthzBindAddress, "127.0.0.1")
	c.HealthzPort = cmp.Or(c.HealthzPort, new(int32(10248)))
	c.Port = cmp.Or(c.Port, 10250)
	c.MaxPods = cmp.Or(c.MaxPods, 110)
	c.ProviderID = cmp.Or(o.providerID, c.ProviderID)
	if o.taints != nil {
		c.RegisterWithTaints = o.taints
	}
	return nil
}

func (o *options) longestBackOff() time.Duration {
	return cmp.Or(o.config.CrashLoopBackOff.MaxContainerRestartPeriod, &metav1.Duration{Duration: 5 * time.Minute}).Duration
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
