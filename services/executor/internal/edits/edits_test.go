package edits

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// oldEtcd and newEtcd differ as the static pods of kubeadm 1.33 and 1.34 do.
const oldEtcd = `apiVersion: v1
kind: Pod
metadata: {name: etcd, creationTimestamp: null}
spec:
  containers:
    - name: etcd
      image: registry.k8s.io/etcd:3.5.21-0
      command: [etcd, --data-dir=/var/lib/etcd, --experimental-initial-corrupt-check=true, --experimental-watch-progress-notify-interval=5s, --snapshot-count=10000]
      livenessProbe: {failureThreshold: 8, httpGet: {path: /livez, port: 2381}}
      resources: {requests: {cpu: 100m}}
      volumeMounts: [{name: etcd-data, mountPath: /var/lib/etcd}]
  volumes: [{name: etcd-data, hostPath: {path: /var/lib/etcd}}]
status: {}`

var newEtcd = changed(oldEtcd, "3.5.21-0", "3.6.5-0", ", creationTimestamp: null", "", "port: 2381}}", "port: probe-port}}\n      ports: [{name: probe-port, containerPort: 2381}]",
	"--experimental-initial-corrupt-check=true, --experimental-watch-progress-notify-interval=5s, --snapshot-count=10000",
	"--watch-progress-notify-interval=5s, --snapshot-count=10000, --feature-gates=InitialCorruptCheck=true")

func changed(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func canonical(t *testing.T, text []byte) string {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.Unmarshal(text, &pod); err != nil {
		t.Fatal(err)
	}
	slices.Sort(pod.Spec.Containers[0].Command[1:])
	text, err := yaml.Marshal(pod)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEditsToAStaticPodSurviveAnUpgrade(t *testing.T) {
	const count = "--snapshot-count=10000"
	for name, tt := range map[string]struct {
		edit []string
		// want is what the edit comes to in the new pod, if that is not the same.
		want    []string
		replace []string
		kept    string
	}{
		"none":          {},
		"a renewal":     {edit: []string{"creationTimestamp: null", "annotations: {pawl/certificates-renewed: r1}"}, want: []string{}},
		"the hostPath":  {edit: []string{"{path: /var/lib/etcd}", "{path: /srv/etcd}"}, kept: "spec.volumes.etcd-data.hostPath.path"},
		"every path":    {edit: []string{"/var/lib/etcd", "/srv/etcd"}, kept: "--data-dir volumeMounts./srv/etcd volumeMounts./var/lib/etcd spec.volumes.etcd-data.hostPath.path"},
		"a new flag":    {edit: []string{count, count + ", --quota-backend-bytes=8589934592"}, kept: "--quota-backend-bytes"},
		"in two words":  {edit: []string{count, "--snapshot-count, '5'"}, kept: "--snapshot-count"},
		"a flag gone":   {edit: []string{", " + count, ""}, kept: "--snapshot-count"},
		"a renamed one": {edit: []string{"interval=5s", "interval=9s"}, kept: "--watch-progress-notify-interval"},
		"a gate":        {edit: []string{count, count + ", --feature-gates=A=true"}, want: []string{"--feature-gates=InitialCorruptCheck=true", "'--feature-gates=A=true,InitialCorruptCheck=true'"}, kept: "--feature-gates.A"},
		"a probe":       {edit: []string{"failureThreshold: 8", "failureThreshold: 40"}, kept: "livenessProbe.failureThreshold"},
		"resources":     {edit: []string{"{requests: {cpu: 100m}}", "{limits: {memory: 4Gi}}\n      env: [{name: GOGC, value: '50'}]"}, kept: "env.GOGC resources.limits resources.requests"},
		"a sidecar":     {edit: []string{"  volumes:", "    - {name: b, image: 'b:1'}\n  volumes:"}, kept: "container b"},
		"the registry":  {edit: []string{"registry.k8s.io", "mirror:5000"}, kept: "image.repository"},
		"an older tag":  {edit: []string{"3.5.21-0", "3.5.9-0"}, want: []string{}},
		"a newer tag":   {edit: []string{"3.5.21-0", "3.6.9-0"}, want: []string{"3.6.5-0", "3.6.9-0"}, kept: "image.tag"},
		"the manifest's": {
			edit: []string{count, "--snapshot-count=5, --v=2"}, replace: []string{"--snapshot-count"}, want: []string{count, count + ", --v=2"}, kept: "--v",
		},
	} {
		t.Run(name, func(t *testing.T) {
			patch, err := Preserve(Versions{Live: []byte(changed(oldEtcd, tt.edit...)), Unedited: [][]byte{[]byte(oldEtcd)}, Next: []byte(newEtcd)},
				Rules{Replace: tt.replace, Upgrade: true})
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(patch.Kept, " "); got != tt.kept {
				t.Errorf("kept %q, want %q", got, tt.kept)
			}
			written, err := yaml.YAMLToJSON([]byte(newEtcd))
			if err == nil && patch.JSON != nil {
				written, err = strategicpatch.StrategicMergePatch(written, patch.JSON, corev1.Pod{})
			}
			if err != nil {
				t.Fatal(err)
			}
			if tt.want == nil {
				tt.want = tt.edit
			}
			if got, want := canonical(t, written), canonical(t, []byte(changed(newEtcd, tt.want...))); got != want {
				t.Errorf("kubeadm would write\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestOlderProbePortsAreNoEdit(t *testing.T) {
	live := changed(newEtcd, "port: probe-port}}\n      ports: [{name: probe-port, containerPort: 2381}]", "port: 2381}}")
	if patch, err := Preserve(Versions{Live: []byte(live), Unedited: [][]byte{[]byte(newEtcd)}, Next: []byte(newEtcd)}, Rules{}); err != nil || patch.JSON != nil {
		t.Errorf("the patch is %s, %v", patch.JSON, err)
	}
}

func TestPinnedValuesStayThoughUnedited(t *testing.T) {
	next := changed(oldEtcd, "/var/lib/etcd", "/empty")
	patch, err := Preserve(Versions{Live: []byte(oldEtcd), Unedited: [][]byte{[]byte(oldEtcd)}, Next: []byte(next)}, Rules{Pin: []string{"--data-dir", "volumeMounts", "spec.volumes"}})
	if err != nil || canonical(t, patch.Result) != canonical(t, []byte(oldEtcd)) {
		t.Errorf("the result is %s, %v", patch.Result, err)
	}
}

func TestDocumentsThatTakeAMergePatch(t *testing.T) {
	const kubelet, service = "kind: KubeletConfiguration\n", "apiVersion: v1\nkind: Service\nspec: {ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]}"
	for name, tt := range map[string]struct {
		live, next, want string
		unedited         []string
	}{
		"the kubelet's own fields and gates": {
			live: kubelet + "maxPods: 222\nfeatureGates: {A: true}", unedited: []string{kubelet}, next: kubelet + "featureGates: {B: true}",
			want: `{"featureGates":{"A":true},"maxPods":222}`,
		},
		"a field that only the ConfigMap has changed": {
			live: kubelet + "clusterDNS: [a]", unedited: []string{kubelet + "clusterDNS: [a]", kubelet + "clusterDNS: [b]"}, next: kubelet + "clusterDNS: [b]",
		},
		"a field that was taken back": {live: kubelet + "maxPods: 50", unedited: []string{kubelet + "maxPods: 50", kubelet}, next: kubelet},
		"one port twice": {
			live: changed(service, "TCP}", "TCP, targetPort: 54}"), unedited: []string{service}, next: service,
			want: `{"spec":{"ports":[{"name":"dns","port":53,"protocol":"UDP"},{"name":"dns-tcp","port":53,"protocol":"TCP","targetPort":54}]}}`,
		},
		"a list that kubeadm has added to": {
			live: "rules: [{a: 1}, {own: 1}]", unedited: []string{"rules: [{a: 1}]"}, next: "rules: [{a: 1}, {b: 1}]", want: `{"rules":[{"a":1},{"own":1},{"b":1}]}`,
		},
	} {
		v := Versions{Live: []byte(tt.live), Next: []byte(tt.next)}
		for _, text := range tt.unedited {
			v.Unedited = append(v.Unedited, []byte(text))
		}
		if patch, err := Preserve(v, Rules{}); err != nil || string(patch.JSON) != tt.want || tt.want != "" && patch.Type != "merge" {
			t.Errorf("%s: the patch is %s %s, %v", name, patch.Type, patch.JSON, err)
		}
	}
}

func TestAnUnreadableFileIsRefusedAndNotQuoted(t *testing.T) {
	_, err := Preserve(Versions{Live: []byte("token: swordfish: ["), Next: []byte(newEtcd)}, Rules{})
	if err == nil || strings.Contains(err.Error(), "swordfish") {
		t.Errorf("the error is %v", err)
	}
}
