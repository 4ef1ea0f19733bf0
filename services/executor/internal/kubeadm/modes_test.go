package kubeadm

import "testing"

func TestANewHostGetsTheModesOfAPackagesUnits(t *testing.T) {
	const (
		listed = "600 /etc/kubernetes/pki/ca.crt\n640 /var/lib/kubelet/config.yaml\nWelcome!\n" +
			"600 /lib/systemd/system/kubelet.service\n700 /usr/lib/systemd/system/kubelet.service.d\n"
		want = "600 /etc/kubernetes/pki/ca.crt\n640 /var/lib/kubelet/config.yaml\n" +
			"600 /etc/systemd/system/kubelet.service\n700 /etc/systemd/system/kubelet.service.d"
	)
	if got := modesForNewHost(listed); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
