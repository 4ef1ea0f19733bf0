package kubeone

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/pawl/pawl/events/desired"
)

// A workerSet is an entry of dynamicWorkers, or of Terraform's kubeone_workers.
type workerSet struct {
	Name         string `key:"name"`
	Replicas     *int   `key:"replicas"`
	ProviderSpec struct {
		Labels                   map[string]string `key:"labels"`
		Taints                   []taint           `key:"taints"`
		Annotations              map[string]string `key:"annotations"`
		MachineObjectAnnotations map[string]string `key:"machineObjectAnnotations"`
		NodeAnnotations          map[string]string `key:"nodeAnnotations"`
		// MachineAnnotations is the old name of NodeAnnotations.
		MachineAnnotations map[string]string `key:"machineAnnotations"`

		CloudProviderSpec    object   `key:"cloudProviderSpec"`
		OperatingSystem      string   `key:"operatingSystem"`
		OperatingSystemSpec  object   `key:"operatingSystemSpec"`
		SSHPublicKeys        []string `key:"sshPublicKeys"`
		Network              object   `key:"network"`
		OverwriteCloudConfig verbatim `key:"overwriteCloudConfig"`
	} `key:"providerSpec"`

	// path is where it was written.
	path string
}

// mergeWorkerSets adds Terraform's. Where the manifest has one of the name, Terraform only fills the gaps in its cloudProviderSpec.
func (c *converter) mergeWorkerSets(generated map[string]workerSet) {
	for _, name := range slices.Sorted(maps.Keys(generated)) {
		set := generated[name]
		set.Name, set.path = name, child(poolsOutput, name)
		i := slices.IndexFunc(c.in.DynamicWorkers, func(written workerSet) bool { return written.Name == name })
		if i < 0 {
			c.in.DynamicWorkers = append(c.in.DynamicWorkers, set)
			continue
		}
		spec, merged := &c.in.DynamicWorkers[i].ProviderSpec, object{}
		maps.Copy(merged, set.ProviderSpec.CloudProviderSpec)
		maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil || value == "" })
		maps.Copy(merged, spec.CloudProviderSpec)
		spec.CloudProviderSpec = merged
	}
}

// machineDeployments converts the worker sets, for machine-controller's driver of a provider.
func (c *converter) machineDeployments(provider string) {
	declined := c.in.MachineController != nil && !c.in.MachineController.Deploy
	for i, set := range c.in.DynamicWorkers {
		set.path = cmp.Or(set.path, index("dynamicWorkers", i))
		if provider == "none" || declined {
			c.warn(set.path, "is left out, since it takes machine-controller and a cloud provider")
			continue
		}
		path := index("machineDeployments", len(c.out.MachineDeployments))
		c.origins[path] = set.path
		for _, key := range []string{"labels", "taints", "annotations", "nodeAnnotations"} {
			c.origins[child(path, key)] = set.path + ".providerSpec." + key
		}
		c.origins[path+".machineAnnotations"] = set.path + ".providerSpec.machineObjectAnnotations"
		c.out.MachineDeployments = append(c.out.MachineDeployments, c.machineDeployment(set, provider))
	}
}

func (c *converter) machineDeployment(set workerSet, provider string) desired.MachineDeployment {
	in, logging := set.ProviderSpec, c.loggingAnnotations()
	out := desired.MachineDeployment{
		Name: set.Name, Replicas: set.Replicas, Labels: in.Labels,
		Annotations: union(in.Annotations, logging), MachineAnnotations: union(in.MachineObjectAnnotations, logging),
		NodeAnnotations: union(in.MachineAnnotations, in.NodeAnnotations),
	}
	for _, t := range in.Taints {
		out.Taints = append(out.Taints, desired.Taint(t))
	}
	cloud := c.withoutCredentials(in.CloudProviderSpec, set, "cloudProviderSpec")
	if provider == "aws" && cloud != nil { // its cloud controller finds the cluster's servers by this tag
		tags, _ := cloud["tags"].(object)
		cloud["tags"] = union(tags, object{"kubernetes.io/cluster/" + c.in.Name: "shared"})
	}
	out.ProviderSpec = fieldsOf(struct {
		Provider    string   `json:"cloudProvider"`
		Cloud       object   `json:"cloudProviderSpec,omitzero"`
		System      string   `json:"operatingSystem,omitempty"`
		SystemSpec  object   `json:"operatingSystemSpec,omitempty"`
		Keys        []string `json:"sshPublicKeys,omitempty"`
		Network     object   `json:"network,omitzero"`
		CloudConfig string   `json:"overwriteCloudConfig,omitempty"`
	}{
		cmp.Or(machineDrivers[provider], provider), cloud,
		in.OperatingSystem, c.withoutCredentials(in.OperatingSystemSpec, set, "operatingSystemSpec"),
		in.SSHPublicKeys, in.Network, c.hideCloudConfig(set),
	})
	return out
}

// machineDrivers has machine-controller's name for a provider, where that is not KubeOne's.
var machineDrivers = map[string]string{"vmwareCloudDirector": "vmware-cloud-director", "packet": "equinixmetal"}

// loggingAnnotations carry loggingConfig to machine-controller's kubelets, where it is not their default.
func (c *converter) loggingAnnotations() map[string]string {
	const prefix = "v1.kubelet-config.machine-controller.kubermatic.io/"
	annotations := map[string]string{}
	if size := unless(c.in.LoggingConfig.ContainerLogMaxSize, "100Mi"); size != "" {
		annotations[prefix+"ContainerLogMaxSize"] = size
	}
	if files := unless(c.in.LoggingConfig.ContainerLogMaxFiles, 5); files != 0 {
		annotations[prefix+"ContainerLogMaxFiles"] = strconv.Itoa(files)
	}
	return annotations
}

// credentialKeys are those under which machine-controller's drivers and systems take a secret.
var credentialKeys = []string{
	"accessKeySecret", "apiKey", "apiToken", "applicationCredentialSecret", "clientSecret", "kubeconfig", "password",
	"rhelActivationKey", "rhelSubscriptionManagerPassword", "rhsmOfflineToken", "secretAccessKey", "secretKey", "serviceAccount", "token", "tokenId",
}

// withoutCredentials returns a copy of a section in which each inline secret is only named.
func (c *converter) withoutCredentials(section object, set workerSet, path string) object {
	section = maps.Clone(section)
	for _, key := range slices.Sorted(maps.Keys(section)) {
		at := child(path, key)
		// A driver takes text, or a mapping with the text as its value.
		secret := slices.Contains(credentialKeys, key) || key == "value" && slices.ContainsFunc(credentialKeys, func(k string) bool { return path == child(parent(path), k) })
		switch value := section[key].(type) {
		case object:
			section[key] = c.withoutCredentials(value, set, at)
		case string:
			if secret {
				section[key] = c.nameSecret(value, set, at)
			}
		}
	}
	return section
}

// hideCloudConfig only names it, since such a file usually has the cloud's login.
func (c *converter) hideCloudConfig(set workerSet) string {
	return c.nameSecret(string(set.ProviderSpec.OverwriteCloudConfig), set, "overwriteCloudConfig")
}

func (c *converter) nameSecret(value string, set workerSet, path string) string {
	if value == "" {
		return ""
	}
	return "${secret:" + c.extractServiceSecret("WORKERS_"+set.Name+"_"+path, value, set.path+".providerSpec."+path) + "}"
}

// union is nil if both are empty. The second has the last word.
func union[M ~map[string]V, V any](first, second M) M {
	if len(first)+len(second) == 0 {
		return nil
	}
	both := M{}
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}
