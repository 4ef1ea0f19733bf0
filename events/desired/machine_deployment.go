package desired

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const maxMachineDeployments, maxReplicas = 100, 5000

// MachineDeployment is a set of workers for KubeOne's machine-controller to make. One that exists is not changed to match it.
type MachineDeployment struct {
	// Name is that of the object, in kube-system.
	Name string `json:"name" jsonschema:"maxLength=63"`
	// Replicas is how many workers it starts with.
	Replicas *int `json:"replicas" jsonschema:"minimum=0,maximum=5000" decode:"zero"`
	// Labels are set on its Machines and their Nodes.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are set on its Nodes.
	Taints []Taint `json:"taints,omitempty"`
	// Annotations are set on the MachineDeployment.
	Annotations map[string]string `json:"annotations,omitempty"`
	// MachineAnnotations are set on its Machines.
	MachineAnnotations map[string]string `json:"machineAnnotations,omitempty"`
	// NodeAnnotations are set on its Nodes.
	NodeAnnotations map[string]string `json:"nodeAnnotations,omitempty"`
	// ProviderSpec is machine-controller's, with at least cloudProvider, cloudProviderSpec and operatingSystem.
	ProviderSpec Fields `json:"providerSpec" decode:"multiline"`
}

// MachineDeployment returns the one with a name.
func (c *Cluster) MachineDeployment(name string) (MachineDeployment, bool) {
	if i := slices.IndexFunc(c.MachineDeployments, func(d MachineDeployment) bool { return d.Name == name }); i >= 0 {
		return c.MachineDeployments[i], true
	}
	return MachineDeployment{}, false
}

// Expand is [Cluster.Expand] for its providerSpec, whose secrets only the step that creates it needs.
func (d MachineDeployment) Expand(secret func(name string) (string, error)) (MachineDeployment, error) {
	var failed error
	d.ProviderSpec = maps.Clone(d.ProviderSpec)
	for _, key := range slices.Sorted(maps.Keys(d.ProviderSpec)) {
		d.ProviderSpec[key] = json.RawMessage(substitute(string(d.ProviderSpec[key]), func(name string) string {
			value, err := secret(name)
			failed = cmp.Or(failed, err)
			return escaped(value)
		}))
	}
	return d, failed
}

// Sensitive is [Cluster.Sensitive] for its providerSpec.
func (d MachineDeployment) Sensitive() []string {
	return sensitive(strings.Join(stringsIn(marshal(d.ProviderSpec)), " "))
}

func (c *Cluster) checkMachineDeployments(r *report) {
	if len(c.MachineDeployments) > maxMachineDeployments {
		r.add("machineDeployments", "has %d entries: the limit is %d", len(c.MachineDeployments), maxMachineDeployments)
	}
	named := map[string]bool{}
	for i, d := range c.MachineDeployments {
		path := index("machineDeployments", i)
		if d.validate(r, path); named[d.Name] {
			r.add(path+".name", "an earlier one has the same name")
		}
		named[d.Name] = true
	}
}

func (d MachineDeployment) validate(r *report, path string) {
	// It names an object and is a label's value, so unlike a DNS label it may have dots.
	notLabel := func(part string) bool { return !isDNSLabel(part) }
	if len(d.Name) > maxNodeName || slices.ContainsFunc(strings.Split(d.Name, "."), notLabel) {
		r.add(path+".name", "must be at most 63 characters of a-z, 0-9, dashes and dots, with a letter or digit at each end")
	}
	if d.Replicas == nil || *d.Replicas < 0 || *d.Replicas > maxReplicas {
		r.add(path+".replicas", "must be a number from 0 to %d", maxReplicas)
	}
	checkLabels(r, path+".labels", d.Labels)
	checkTaints(r, path+".taints", d.Taints)
	checkKeys := func(section string, annotations map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			checkLabel(r, child(section, key), key, "", "")
		}
	}
	checkKeys(path+".annotations", d.Annotations)
	checkKeys(path+".machineAnnotations", d.MachineAnnotations)
	checkKeys(path+".nodeAnnotations", d.NodeAnnotations)
	for _, key := range []string{"cloudProvider", "cloudProviderSpec", "operatingSystem"} {
		if value := string(d.ProviderSpec[key]); value == "" || value == "null" || value == `""` {
			r.add(child(path+".providerSpec", key), "is required")
		}
	}
}
