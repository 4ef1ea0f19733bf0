package kubeone

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/events/desired"
)

const head = "apiVersion: kubeone.k8c.io/v1beta2\nkind: KubeOneCluster\n"

const small = head + `name: prod
versions: {kubernetes: 1.34.3}
controlPlane:
  hosts:
    - publicAddress: 192.0.2.1
`

// refusal returns why a manifest cannot be applied.
func refusal(manifest string) error {
	root, err := desired.ParseYAML([]byte(manifest))
	if err != nil {
		return err
	}
	result, err := Convert(Input{Manifest: root})
	if err != nil {
		return err
	}
	return result.Err()
}

func tree(t *testing.T, manifest string) *yaml.Node {
	t.Helper()
	root, err := desired.ParseYAML([]byte(manifest))
	check(t, err)
	return root
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("got %q, want %q and no password", got, want)
	}
}

func TestMistakesHaveTheLineAndPathOfTheInput(t *testing.T) {
	for manifest, want := range map[string]string{
		small + "      sshUser: ops\n":              "line 8: controlPlane.hosts[0].sshUser: unknown key; did you mean sshUsername?",
		small + "feature: {}\n":                     "line 8: feature: unknown key; did you mean features?",
		small + "name: again\n":                     "line 8: name: repeated key: it is already set on line 3",
		small + "proxy: {http:hunter2}\n":           "line 8: proxy.http: needs a space after its colon",
		small + "      sshPort: hunter2\n":          "line 8: controlPlane.hosts[0].sshPort: must be a whole number",
		small + "      sshPort: 70000\n":            "line 8: controlPlane.hosts[0].sshPort: must be a port",
		small + "      hostname: a_b\n":             "line 8: controlPlane.hosts[0].hostname: must be a DNS name",
		small + "    - publicAddress: 192.0.2.1\n":  "line 8: controlPlane.hosts[1].publicAddress: controlPlane.hosts[0] has the same address",
		small + "clusterNetwork:\n  podSubnet: x\n": "line 9: clusterNetwork.podSubnet: must be a range",
		small + "staticWorkers: [a]\n":              "line 8: staticWorkers: must be a set of keys",
		small + "\tproxy: {}\n":                     "line 8: not valid YAML",
		small + "proxy: &a {http: *a}\n":            "an alias contains itself",
		head + "versions: {kubernetes: 1.30}\n":     "line 3: versions.kubernetes: 1.30 has no patch number",
		"apiVersion: kubeone.io/v1alpha1\n":         "line 1: apiVersion: must be kubeone.k8c.io/v1beta2 or kubeone.io/v1beta1",
		"kind: KubeOneCluster\n":                    "apiVersion: must be",
	} {
		wantError(t, refusal(manifest), want)
	}
}

func TestWhatIsMissingIsNamedExactly(t *testing.T) {
	const want = `controlPlane.hosts: is missing: list the hosts, or pass -t with Terraform output that has kubeone_hosts
versions.kubernetes: is missing: name an exact release, such as 1.37.2
name: is missing: set it, or pass -t with Terraform output that has cluster_name`
	if got := fmt.Sprint(refusal(head)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestANameWithDots(t *testing.T) {
	result, err := Convert(Input{Manifest: tree(t, regexp.MustCompile(`(?m)^name: .*`).ReplaceAllString(small, "name: prod.example.com"))})
	check(t, err)
	check(t, result.Err())
	if name := result.Cluster.Name; name != "prod-example-com" {
		t.Errorf("the name is %s", name)
	}
	wantError(t, result.Warnings, "name: is read with dashes")
}

func TestAnchorsAndTheLeader(t *testing.T) {
	result, err := Convert(Input{Manifest: tree(t, small+`    - &second {publicAddress: 192.0.2.2, sshUsername: ops}
    - {<<: *second, publicAddress: 192.0.2.3, isLeader: yes}
`)})
	check(t, err)
	check(t, result.Err())
	got := result.Cluster.Endpoint.Host
	for _, h := range result.Cluster.ControlPlane {
		got += " " + result.Cluster.Login(h).User + "@" + h.Address
	}
	if want := "192.0.2.1 ops@192.0.2.3 root@192.0.2.1 ops@192.0.2.2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAHelmPasswordThatBreaksItsURLIsNotConverted(t *testing.T) {
	result, err := Convert(Input{Manifest: tree(t, small+`helmReleases: [{chart: app, version: 1.0.0, repoURL: "https://bob:hunter2/x@charts.example.com"}]`)})
	if err == nil {
		err = fmt.Errorf("%w in %s", result.Err(), encode(result.Plain))
	}
	wantError(t, err, "percent-encode the password")
}

func TestTerraformsUsualPortBeatsTheManifests(t *testing.T) {
	hosts, err := ReadTerraform(strings.NewReader(`{"kubeone_hosts": {"value": {"control_plane": {"public_address": ["192.0.2.1"], "ssh_port": 22}}}}`))
	check(t, err)
	result, err := AddTerraform(Input{Manifest: tree(t, "name: prod\nkubernetes: 1.34.3\nssh: {port: 2222}\n"), Terraform: hosts})
	check(t, err)
	if got := result.Cluster.ControlPlane[0].SSH.Port; got != 22 {
		t.Errorf("the host has port %d", got)
	}
}

func TestBadTerraformOutput(t *testing.T) {
	for output, want := range map[string]string{
		``:                             "it is empty",
		"kubeone_api = {\n}":           "terraform output -json",
		"{}\n{}":                       "line 2 is not valid JSON",
		`[]`:                           "not a JSON object",
		`{"other": {"value": 1}}`:      "it has none of",
		`{"kubeone_api": {"host": 1}}`: "kubeone_api: has no value",
		`{"kubeone_hosts": {"value": {"control_plane": {"ssh_port": "22"}}}}`:            planesOutput + ".ssh_port: must be a whole number",
		`{"kubeone_hosts": {"value": {"control_plane": {"public_address": "hunter2"}}}}`: planesOutput + ".public_address: must be a list",
	} {
		_, err := ReadTerraform(strings.NewReader(output))
		wantError(t, err, want)
	}
}

func TestBadCredentials(t *testing.T) {
	for file, want := range map[string]string{
		"HCLOUD_TOKEN=hunter2":                          "lines such as NAME: value",
		"HCLOUD_TOKEN: [hunter2]":                       "line 1: HCLOUD_TOKEN: must be text",
		"{HCLOUD_TOKEN:hunter2}":                        "each key must be a variable's name",
		"HCLOUD_TOKEN: *hunter2":                        "quote a value that starts with *",
		"registriesAuth: 'registries: {a: {auth: {}}}'": "must have apiVersion",
		"addonParams: 'backups: hunter2'":               "in the text of addonParams: line 1: backups: must be a set of keys",
	} {
		_, err := ReadCredentials(strings.NewReader(file))
		wantError(t, err, want)
	}
}

func TestSecretsAreNamedAndReachOnlyTheEnvironment(t *testing.T) {
	credentials, err := ReadCredentials(strings.NewReader(`HCLOUD_TOKEN: hunter2-token
CCM_OS_PASSWORD: hunter2-ccm
addonParams: |
  storage: {key: hunter2-param}
registriesAuth: |
  apiVersion: kubeone.k8c.io/v1beta2
  kind: ContainerRuntimeContainerd
  registries:
    a-b.example.com: {auth: {username: me, password: hunter2-file}}
`))
	check(t, err)
	result, err := Convert(Input{Dir: "testdata/files", Credentials: credentials, Manifest: tree(t, small+`      sshAgentSocket: env:MINE
cloudProvider: {openstack: {}, cloudConfig: password=hunter2}
containerRuntime: {containerd: {registries: {a.b.example.com: {auth: {username: me, password: hunter2-inline}}}}}
features: {encryptionProviders: {enable: true, customEncryptionConfiguration: hunter2-keys}}
addons: {path: addons}
helmReleases: [{chart: app, repoURL: "https://example.com", version: 1.0.0, auth: {username: me, password: hunter2-helm}}]
`)})
	check(t, err)
	check(t, result.Err())
	if shown := string(encode([]any{result.Cluster, result.Warnings})); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is in %s", shown)
	}
	getenv := result.Getenv(credentials, func(name string) string {
		return map[string]string{"HCLOUD_TOKEN": "beaten", "OS_USERNAME": "me", "MINE": "/run/mine"}[name]
	})
	c := result.Cluster
	for name, want := range map[string]string{
		"HCLOUD_TOKEN":                   "hunter2-token",
		"OS_USERNAME":                    "me",
		"OS_PASSWORD":                    "hunter2-ccm",
		"SSH_AUTH_SOCK":                  "/run/mine",
		c.Containerd.Registries[0].Login: "me:hunter2-file",
		c.Containerd.Registries[1].Login: "me:hunter2-inline",
		c.Encryption.Configuration:       "hunter2-keys",
		c.Addons[2].Helm.Login:           "me:hunter2-helm",
		strings.TrimPrefix(c.Addons[0].Params["key"], "env:"): "hunter2-param",
	} {
		if got := getenv(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if len(result.Secrets) != 5 || c.Containerd.Registries[0].Login == c.Containerd.Registries[1].Login {
		t.Errorf("want five secrets, each with its own name: %v", result.Secrets)
	}
}
