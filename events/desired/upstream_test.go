package desired

import (
	"strings"
	"testing"
)

func TestWhatIsPassedOnIsDecodedStrictly(t *testing.T) {
	const (
		pod    = "staticPods: {a: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, "
		policy = "audit: {policy: '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{"
	)
	for sections, want := range map[string]string{
		"kubelet: {maxPod: 150}":                                   "line 4: kubelet.maxPod: is no field of Kubernetes' KubeletConfiguration: did you mean maxPods?",
		"kubelet: {maxpods: 150}":                                  "did you mean maxPods?",
		"kubelet: {maxPods: lots}":                                 "kubelet.maxPods: must be a whole number",
		"kubelet: {syncFrequency: 5}":                              "kubelet.syncFrequency: must be a duration",
		"kubelet: {authentication: {webhook: {enable: true}}}":     "kubelet.authentication.webhook.enable: is no field",
		"kubelet: {evictionHard: {memory.available: 100}}":         "must be text",
		"kubeProxy: {ipvs: {strictArp: true}}":                     "did you mean strictARP?",
		pod + "imagePolicy: Always}]}}}":                           "staticPods.a.spec.containers[0].imagePolicy: is no field of Kubernetes' Container",
		pod + "resources: {limits: {cpu: much}}}]}}}":              "must be a quantity",
		pod + "ports: [{containerPort: 1}]}]}, name: a}}":          "staticPods.a.name: is no field",
		policy + "level: Metdata}]}'}":                             `audit.policy.rules[0].level: unsupported value: supported values: "None", "Metadata"`,
		policy + "level: None, verb: [get]}]}'}":                   "audit.policy.rules[0].verb: is no field of Kubernetes' PolicyRule: did you mean verbs?",
		"kubelet: {syncFrequency: '${secret:A}', maxPods: 1}":      "",
		"kubelet: {logging: {flushFrequency: 5s, verbosity: 2}}":   "",
		pod + "livenessProbe: {httpGet: {port: health}}}]}}}":      "",
		policy + "level: None, omitStages: [RequestReceived]}]}'}": "",
	} {
		_, err := Parse([]byte("name: a\nkubernetes: 1.37.2\ncontrolPlane: [{address: 10.0.0.1}]\n" + sections))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sections, err, want)
		}
	}
}

func TestALaterReleaseMayHaveFurtherFields(t *testing.T) {
	if _, err := Parse([]byte("name: a\nkubernetes: 1.99.0\ncontrolPlane: [{address: 10.0.0.1}]\nkubelet: {novelty: 1}")); err != nil {
		t.Error(err)
	}
}
