// Package kubeone reads what KubeOne reads: its manifests, Terraform's output
// and its credentials file. Each field is honoured or named in a message.
package kubeone

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/events/desired"
)

const (
	v1beta1 = "kubeone.io/v1beta1"
	v1beta2 = "kubeone.k8c.io/v1beta2"
)

// Input is what an operator hands to a command.
type Input struct {
	// Manifest is from [desired.ParseYAML], and is not nil.
	Manifest *yaml.Node
	// Dir is the manifest's folder.
	Dir string
	// Terraform and Credentials may be nil.
	Terraform   *Terraform
	Credentials *Credentials
}

// Result is the pawl/v1 manifest that an [Input] amounts to.
type Result struct {
	// Cluster is valid and defaulted only if Err is nil.
	Cluster *desired.Cluster
	// Plain is Cluster without the defaults that pawl would give a KubeOne manifest's conversion.
	Plain *desired.Cluster
	// Lost is what the input asks for and Cluster does not give.
	Lost desired.Problems
	// Unmet is what keeps Cluster itself from being applied.
	Unmet desired.Problems
	// Warnings are differences that do no harm.
	Warnings desired.Problems
	// Secrets are the values that Cluster only names.
	Secrets []Secret
	// Agent is the SSH agent's socket, or env:VARIABLE, if it is not the usual one.
	Agent string
	// DottedName is the cluster's name in the input, if pawl has another for it.
	DottedName string
}

// Err returns the reasons not to apply the result, as [desired.Problems].
func (r *Result) Err() error { return asError(r.Lost, r.Unmet) }

// IsManifest reports whether a document says that it is KubeOne's.
func IsManifest(root *yaml.Node) bool {
	version, kind := lookup(root, "apiVersion"), lookup(root, "kind")
	return version != nil && strings.HasPrefix(strings.ToLower(strings.TrimSpace(version.Value)), "kubeone.") ||
		kind != nil && strings.EqualFold(kind.Value, "KubeOneCluster")
}

// A converter builds a pawl/v1 manifest from KubeOne's.
type converter struct {
	*report
	in  spec
	dir string
	out desired.Cluster
	// origins maps each path in out to its path in the input.
	origins map[string]string
	// moved maps a path in the manifest to the Terraform output that took its place.
	moved map[string]string
	// addonParams are the credentials file's, by add-on.
	addonParams map[string]map[string]string
	secrets     []Secret
	agent       string
}

func newConverter(dir string) *converter {
	return &converter{report: newReport(), dir: dir, origins: map[string]string{}, moved: map[string]string{}}
}

// Convert merges a KubeOne manifest with the rest of the input. It fails, with
// [desired.Problems], only if there is no pawl/v1 manifest to show.
func Convert(in Input) (*Result, error) {
	c := newConverter(in.Dir)
	if err := c.read(in.Manifest); err != nil {
		return nil, err
	}
	c.mergeTerraform(in.Terraform)
	c.mergeCredentials(in.Credentials)

	c.identity()
	c.hosts()
	c.shareLogin()
	c.kubelet()
	c.cloud()
	c.network()
	c.proxy()
	c.runtime()
	c.images()
	c.certificates()
	c.components()
	c.features()
	c.extras()
	c.addons()
	c.releases()

	result := c.result()
	result.Plain = &c.out
	result.Cluster, result.Unmet = c.validate()
	return result, nil
}

func (c *converter) result() *Result {
	return &Result{Lost: byLine(c.problems), Warnings: byLine(c.warnings), Secrets: c.secrets, Agent: c.agent, DottedName: unless(c.in.Name, c.out.Name)}
}

func (c *converter) read(root *yaml.Node) error {
	c.decode(root, &c.in)
	c.in.APIVersion = strings.ToLower(c.in.APIVersion)
	if c.in.APIVersion != v1beta1 && c.in.APIVersion != v1beta2 {
		return desired.Problems{c.at("apiVersion", "must be %s or %s", v1beta2, v1beta1)}
	}
	if !strings.EqualFold(c.in.Kind, "KubeOneCluster") {
		c.fail("kind", "must be KubeOneCluster")
	}
	return asError(c.problems)
}

func (c *converter) identity() {
	c.out.APIVersion, c.out.Kind = "pawl/v1", "Cluster"
	c.rename()
	if text := c.in.Versions.Kubernetes; text != "" {
		if err := c.out.Kubernetes.UnmarshalText([]byte(text)); err != nil {
			c.fail("versions.kubernetes", "%v", err)
		}
	}
}
