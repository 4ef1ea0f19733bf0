package kubeone

import (
	"strings"
	"testing"
)

const workersTerraform = `{"kubeone_workers": {"value": {
	"both": {"replicas": 7, "providerSpec": {"operatingSystem": "flatcar", "cloudProviderSpec": {"type": "lost", "zone": "b", "ami": "", "spot": null}}},
	"generated": {"replicas": 1, "providerSpec": {"operatingSystem": "ubuntu", "cloudProviderSpec": {"secretAccessKey": {"value": "hunter2"}}}}}},
	"kubeone_hosts": {"value": {"control_plane": {"cloud_provider": "aws", "cluster_name": "prod"}}}}`

func TestWorkerSetsBecomeMachineDeployments(t *testing.T) {
	terraform, err := ReadTerraform(strings.NewReader(workersTerraform))
	check(t, err)
	result, err := Convert(Input{Terraform: terraform, Manifest: tree(t, small+`loggingConfig: {containerLogMaxFiles: 9}
dynamicWorkers:
- name: both
  replicas: 2
  providerSpec:
    operatingSystem: ubuntu
    operatingSystemSpec: {rhsmOfflineToken: hunter2}
    cloudProviderSpec: {type: kept}
    machineAnnotations: {a: node}
    machineObjectAnnotations: {a: machine}
    overwriteCloudConfig: "password: hunter2"
`)})
	check(t, err)
	check(t, result.Err())
	const (
		logging = `"v1.kubelet-config.machine-controller.kubermatic.io/ContainerLogMaxFiles":"9"`
		tags    = `"tags":{"kubernetes.io/cluster/prod":"shared"}`
		want    = `[{"name":"both","replicas":2,"annotations":{` + logging + `},"machineAnnotations":{"a":"machine",` + logging + `},"nodeAnnotations":{"a":"node"},` +
			`"providerSpec":{"cloudProvider":"aws","cloudProviderSpec":{` + tags + `,"type":"kept","zone":"b"},"operatingSystem":"ubuntu",` +
			`"operatingSystemSpec":{"rhsmOfflineToken":"${secret:PAWL_WORKERS_BOTH_OPERATINGSYSTEMSPEC_RHSMOFFLINETOKEN}"},` +
			`"overwriteCloudConfig":"${secret:PAWL_WORKERS_BOTH_OVERWRITECLOUDCONFIG}"}},` +
			`{"name":"generated","replicas":1,"annotations":{` + logging + `},"machineAnnotations":{` + logging + `},"providerSpec":{"cloudProvider":"aws",` +
			`"cloudProviderSpec":{"secretAccessKey":{"value":"${secret:PAWL_WORKERS_GENERATED_CLOUDPROVIDERSPEC_SECRETACCESSKEY_VALUE}"},` + tags + `},"operatingSystem":"ubuntu"}}]`
	)
	if got := string(encode(result.Cluster.MachineDeployments)); got != want || len(result.Secrets) != 3 {
		t.Errorf("got  %s\nwant %s\nwith %d secrets", got, want, len(result.Secrets))
	}
}

func TestTerraformGivesANativeManifestItsMachineDeployments(t *testing.T) {
	const native = "name: prod\nkubernetes: 1.34.3\ncontrolPlane: [{address: 192.0.2.1}]\n"
	terraform, err := ReadTerraform(strings.NewReader(workersTerraform))
	check(t, err)
	result, err := AddTerraform(Input{Terraform: terraform, Manifest: tree(t, native)})
	check(t, err)
	if got := result.Cluster.MachineDeployments; len(got) != 2 || *got[0].Replicas != 7 || len(result.Secrets) != 1 {
		t.Errorf("got %s, with %d secrets", encode(got), len(result.Secrets))
	}
	_, err = AddTerraform(Input{Terraform: terraform, Manifest: tree(t, native+"machineDeployments: [{name: own}]")})
	wantError(t, err, "remove one of the two")
}

func TestAWorkerSetsMistakesHaveItsOwnPaths(t *testing.T) {
	err := refusal(small + "cloudProvider: {aws: {}}\ndynamicWorkers: [{name: Pool, providerSpec: {labels: {a: b c}}}]")
	for _, want := range []string{"name: must be", "replicas: must be", "providerSpec.labels.a: the value", "providerSpec.cloudProviderSpec: is required", "providerSpec.operatingSystem: is required"} {
		wantError(t, err, "dynamicWorkers[0]."+want)
	}
}
