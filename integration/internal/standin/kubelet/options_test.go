package kubelet

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const configHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

func TestFlagsWinOverTheFile(t *testing.T) {
	o, err := parseFlags(37, []string{
		"--hostname-override=W1", "--provider-id=flag", "--register-with-taints=a=b:NoSchedule",
		"--node-labels=disk=ssd,topology.kubernetes.io/zone=a",
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := o.decodeConfig([]byte(configHeader + "providerID: file\nregisterWithTaints: [{key: c, effect: NoExecute}]")); err != nil {
		t.Fatal(err)
	}
	if o.nodeName != "w1" || o.config.ProviderID != "flag" {
		t.Errorf("got node %q with provider ID %q", o.nodeName, o.config.ProviderID)
	}
	if want := map[string]string{"disk": "ssd", "topology.kubernetes.io/zone": "a"}; !maps.Equal(o.labels, want) {
		t.Errorf("got labels %v, want %v", o.labels, want)
	}
	if want := []corev1.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}}; !slices.Equal(o.config.RegisterWithTaints, want) {
		t.Errorf("got taints %v, want %v", o.config.RegisterWithTaints, want)
	}
}

func TestRefusedFlags(t *testing.T) {
	for _, arg := range []string{
		"--no-such-flag", "stray", "--node-ip=cp1", "--cloud-provider=aws", "--register-with-taints=a",
		"--node-labels=node-role.kubernetes.io/worker=", "--pod-infra-container-image=pause",
	} {
		if _, err := parseFlags(37, []string{arg}); err == nil {
			t.Errorf("%s was accepted", arg)
		}
	}
}

func TestRefusedConfigs(t *testing.T) {
	for _, text := range []string{"", configHeader + "maxPod: 5", configHeader + "maxPods: many"} {
		if err := new(options).decodeConfig([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
