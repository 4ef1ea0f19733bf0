//go:build lab

package stories

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// mark begins every value that the story plants, so that one search finds them all.
const mark = "Zq7planted"

// plantedSections has a value in each field that can hold a secret, or name one.
const plantedSections = `apiServer: {extraArgs: {vmodule: ` + mark + `API=1}}
controllerManager: {extraArgs: {vmodule: ` + mark + `Manager=1}}
scheduler: {extraArgs: {vmodule: "${secret:FLAG}=1"}}
etcd: {extraArgs: {discovery-srv-name: ` + mark + `Etcd}}
kubelet: {staticPodURLHeader: {Authorization: [` + mark + `Kubelet, "${secret:HEADER}"]}}
kubeProxy: {hostnameOverride: ` + mark + `Proxy}
oidc: {issuerUrl: "https://10.77.0.2:5556", clientId: lab, requiredClaims: {team: ` + mark + `Claim}}
audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None, users: [` + mark + `Audit]}]}"}
encryption: {configuration: encryption.yaml}
containerd:
  registries: [{host: registry.example.com, login: REGISTRY_LOGIN}]
  extraConfig: |
    [plugins."io.containerd.grpc.v1.cri".registry.headers]
      Authorization = ["` + mark + `Runtime"]
staticPods:
  vip:
    apiVersion: v1
    kind: Pod
    metadata: {name: vip, namespace: kube-system}
    spec: {containers: [{name: vip, image: vip, command: [vip], env: [{name: A, value: ` + mark + `Pod}, {name: B, value: "${secret:pod-token}"}]}]}
rollout:
  beforeDrain: echo "sent ` + mark + `Hook and ${secret:HOOK}"
  afterHealthy: {host: control-plane, run: 'set -x; test "${secret:HOOK}" != ` + mark + `After && test -n "${secret:HOOK}"'}
  checks: [{name: key, object: {apiVersion: v1, kind: ConfigMap, namespace: default, name: inline}, path: .data.key, equals: ` + mark + `Inline}]
addons:
  - {name: inline, objects: "{apiVersion: v1, kind: ConfigMap, metadata: {name: inline, namespace: default}, data: {key: ` + mark + `Inline}}"}
  - {name: files, path: secret.yaml, params: {written: ` + mark + `Param, read: "env:PARAM"}}
  - {name: chart, helm: {chart: chart, valuesFiles: [values.yaml], values: {written: ` + mark + `Value}}}
backup: {to: backups, recipients: [%q]}`

var (
	encryptionKey = base64.StdEncoding.EncodeToString([]byte(mark + "KeyOfThirtyTwoBytes..."))

	// plantedFiles are the operator's own, and so the only ones that may hold a secret.
	plantedFiles = map[string]string{
		"variables":        "export HCLOUD_TOKEN=" + mark + "Cloud PARAM=" + mark + "Variable FLAG=" + mark + "Flag AWS_SECRET_ACCESS_KEY=" + mark + "Bucket",
		"credentials.yaml": "REGISTRY_LOGIN: ada:" + mark + "Login\nHEADER: " + mark + "Header\nHOOK: " + mark + "Named $(false)\n",
		"pod-token":        mark + "Token",
		"encryption.yaml": `{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration,
  resources: [{resources: [secrets], providers: [{secretbox: {keys: [{name: ours, secret: "` + encryptionKey + `"}]}}]}]}`,
		"secret.yaml": `apiVersion: v1
kind: Secret
metadata: {name: files, namespace: default}
data: {token: "{{ b64enc .Credentials.HCLOUD_TOKEN }}"}
stringData: {file: ` + mark + `File, written: "{{ .Params.written }}", read: "{{ .Params.read }}"}
`,
		"values.yaml":      "read: " + mark + "Values",
		"chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: {name: chart}
stringData: {file: ` + mark + `Chart, written: {{ .Values.written }}, read: {{ .Values.read }} }
`,
	}
)

func TestSecrets(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.sh("mkdir -p .pawl chart/templates")
	for name, text := range plantedFiles {
		s.put(lab.Operator, name, text)
	}
	s.manifestAt(lab.PreviousVersion, "cp1")
	s.add(fmt.Sprintf(plantedSections, s.sh("ssh-keygen -yf .ssh/id_ed25519")))
	s.withSecrets(0, "apply -y")
	s.says(s.on("cp1", "cat /etc/kubernetes/manifests/{vip,kube-scheduler}.yaml /var/lib/kubelet/config.yaml"),
		mark+"Pod", mark+"Token", mark+"Flag=1", mark+"Kubelet", mark+"Header")
	s.changedSecretsTakeEffect()

	s.edit("name: cp1}", "name: cp1}\n  - {address: "+s.Address("cp2")+", name: cp2}")
	s.withSecrets(0, "apply -y")
	s.askForUpgrade()
	s.withSecrets(0, "apply -y")
	s.says(s.sh("pawl log export"), `sent \[redacted\] and \[redacted\]`)
	s.withSecrets(0, "backup")

	adminKey := func(host, file string) string {
		return s.on(host, "sed -n 's/.*client-key-data: //p' %s | base64 -d | sed -n 2p", file)
	}
	needles := forms(mark, encryptionKey, s.sh("sed -n 4p .ssh/id_ed25519"), adminKey(lab.Operator, "lab-kubeconfig"),
		adminKey("cp1", "/etc/kubernetes/admin.conf"), adminKey("cp2", "/etc/kubernetes/admin.conf"))
	s.edit("\n  - {address: "+s.Address("cp2")+", name: cp2}", "")
	s.withSecrets(0, "apply -y --prune cp2")
	s.holdsNone("cp2", needles)
	for _, look := range []string{"status", "plan -o json", "explain cp1", "audit", "audit -o html", "log export"} {
		s.withSecrets(0, look)
	}
	s.withSecrets(0, "reset -y")
	s.holdsNone("cp1", needles)
	s.wroteNone(needles)
}

// withSecrets runs pawl with the operator's secrets at hand. All that it prints is kept in output.log.
func (s story) withSecrets(code int, args string) string {
	s.Helper()
	result, err := s.Lab.Run(s.Context(), lab.Operator, "set -o pipefail; . ./variables; pawl -v -c credentials.yaml "+args+" 2>&1 | tee -a output.log", nil)
	s.must(err)
	if result.Code != code {
		s.Fatalf("pawl %s exited %d, want %d:\n%s", args, result.Code, code, result.Output)
	}
	return result.Output
}

func (s story) changedSecretsTakeEffect() {
	s.withSecrets(0, "plan --check")

	s.sh("sed -i 's/name: ours/name: theirs/' encryption.yaml")
	s.says(s.withSecrets(2, "apply -y"), `is not the configuration that the API server uses`, `/etc/kubernetes/pawl/encryption/encrypting.yaml`)
	s.sh("rm encryption.yaml")
	s.says(s.withSecrets(2, "apply -y"), `the secret encryption.yaml is missing`)
	s.put(lab.Operator, "encryption.yaml", s.on("cp1", "cat /etc/kubernetes/pawl/encryption/encrypting.yaml"))

	s.sh("sed -i s/Login/Rotated/ credentials.yaml && echo %sAnother >pod-token", mark)
	s.says(s.withSecrets(0, "apply -y"), `new settings for containerd, static-pods\n`)
	s.says(s.on("cp1", "containerd config dump; cat /etc/kubernetes/manifests/vip.yaml"),
		base64.StdEncoding.EncodeToString([]byte("ada:"+mark+"Rotated")), mark+"Another")
	s.withSecrets(0, "plan --check")
}

// forms returns each secret, and its base64 wherever in a longer text it begins.
func forms(secrets ...string) (all []string) {
	for _, secret := range secrets {
		all = append(all, secret)
		for skip := range 3 {
			whole := (len(secret) - skip) / 3 * 3
			all = append(all, base64.StdEncoding.EncodeToString([]byte(secret[skip:][:whole])))
		}
	}
	return all
}

// holdsNone searches a host that has left, wherever anything may have written,
// but for the copy of /var/log/pods that the lab keeps for itself.
func (s story) holdsNone(host string, needles []string) {
	s.Helper()
	const search = `find /etc /home /root /run /tmp /var /usr/local/etc /usr/local/share -path /var/log/lab/pods -prune -o -type f -size +0 -print0 2>/dev/null |
		while IFS= read -rd '' file; do
			reader=cat; [[ $file != *gz ]] || reader=zcat
			if $reader "$file" 2>/dev/null | grep -qaF -e %s; then echo "$file"; fi
		done`
	if found := s.on(host, search, strings.Join(needles, " -e ")); found != "" {
		s.Errorf("%s has left, and has secrets in:\n%s", host, found)
	}
}

// wroteNone searches all that pawl has left in the working folder, and asks git
// what it would stage. The operator has no git, so that is done on a copy.
func (s story) wroteNone(needles []string) {
	s.Helper()
	own := append(slices.Collect(maps.Keys(plantedFiles)), "pawl.yaml")
	packed, err := base64.StdEncoding.DecodeString(s.sh("tar -c --exclude=./.ssh . | base64 -w0"))
	s.must(err)
	dir := s.TempDir()
	var holders []string
	for files := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		s.must(err)
		name := path.Clean(header.Name)
		if header.Typeflag != tar.TypeReg || slices.Contains(own, name) {
			continue
		}
		contents, err := io.ReadAll(files)
		s.must(err)
		s.must(os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700))
		s.must(os.WriteFile(filepath.Join(dir, name), contents, 0o600))
		if holds(contents, needles) {
			holders = append(holders, name)
		}
	}
	s.equal("the files of pawl's that hold a secret", join(holders), "lab-kubeconfig")

	git := exec.CommandContext(s.Context(), "sh", "-c", "git init -q && git add -A -n")
	git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.TempDir()}
	staged, err := git.Output()
	s.must(err)
	if text := string(staged); !strings.Contains(text, "output.log") || strings.Contains(text, "kubeconfig") || strings.Contains(text, ".pawl") {
		s.Errorf("git would stage:\n%s", text)
	}
}

// holds also looks into whatever is compressed, wherever in the file that begins.
func holds(contents []byte, needles []string) bool {
	if slices.ContainsFunc(needles, func(needle string) bool { return bytes.Contains(contents, []byte(needle)) }) {
		return true
	}
	for i := range contents {
		if !bytes.HasPrefix(contents[i:], []byte{0x1f, 0x8b, 0x08}) {
			continue
		}
		if inflater, err := gzip.NewReader(bytes.NewReader(contents[i:])); err == nil {
			if inflated, _ := io.ReadAll(inflater); holds(inflated, needles) { // what follows the stream is an error
				return true
			}
		}
	}
	return false
}
