//go:build lab

package stories

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/integration/internal/lab"
)

// TestPlainKubeadm builds a cluster without pawl. If it fails, the fault is
// the lab's, and no other story can be trusted.
func TestPlainKubeadm(t *testing.T) {
	const (
		token    = "abcdef.0123456789abcdef"
		certKey  = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
		ignore   = " --ignore-preflight-errors=" + lab.IgnoredPreflightErrors
		join     = "kubeadm join " + lab.Endpoint + " --token " + token + " --discovery-token-unsafe-skip-ca-verification" + ignore
		kubectl  = "kubectl --kubeconfig /etc/kubernetes/admin.conf "
		etcdPKI  = "/etc/kubernetes/pki/etcd/"
		etcdctl  = "/opt/lab/images/etcd/*/etcdctl --cacert " + etcdPKI + "ca.crt --cert " + etcdPKI + "peer.crt --key " + etcdPKI + "peer.key "
		voters   = etcdctl + "member list | grep -c 'started.*false$'"
		programs = "ps -eo comm= | grep -E '^(etcd|kube)' | sort | xargs"
	)
	l := lab.Start(t, lab.Options{Planes: 2, Workers: 1, WithoutPawl: true})
	run := func(host, command string) string {
		t.Helper()
		start := time.Now()
		output, err := l.Output(t.Context(), host, command)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%5.1fs %s: %.80s", time.Since(start).Seconds(), host, strings.ReplaceAll(command, kubectl, "kubectl "))
		return output
	}
	expect := func(host, command, want string) {
		t.Helper()
		if got := run(host, command); got != want {
			t.Fatalf("%s: %s: got %q, want %q", host, command, got, want)
		}
	}

	prepareByHand(t, l)

	run("cp1", fmt.Sprintf("kubeadm init --kubernetes-version %s --control-plane-endpoint %s --apiserver-advertise-address %s"+
		" --pod-network-cidr 10.244.0.0/16 --token %s --upload-certs --certificate-key %s%s",
		lab.DefaultVersion, lab.Endpoint, l.Address("cp1"), token, certKey, ignore))
	expect("cp1", programs, "etcd kube-apiserver kube-controller kube-scheduler kubelet")
	run("cp2", join+" --control-plane --certificate-key "+certKey+" --apiserver-advertise-address "+l.Address("cp2"))
	expect("cp1", voters, "2")
	run("w1", join)

	// No Node is Ready until it has a network.
	expect("cp1", kubectl+`get node w1 -o 'jsonpath={.status.conditions[?(@.type=="Ready")].reason}'`, "KubeletNotReady")
	for _, host := range l.Hosts() {
		run(host, "mkdir -p /etc/cni/net.d && echo '{}' >/etc/cni/net.d/10-pods.conflist")
	}
	run("cp1", kubectl+"wait --for=condition=Ready nodes --all --timeout=1m")
	run("cp1", kubectl+"wait --for=condition=Ready -n kube-system pod/etcd-cp2 pod/kube-apiserver-cp2 --timeout=1m")

	run("cp1", kubectl+"create deployment web --image=web --replicas=2")
	run("cp1", kubectl+"rollout status deployment web --timeout=1m")
	expect("cp1", kubectl+"get pods -l app=web -o 'jsonpath={.items[*].spec.nodeName}'", "w1 w1")
	run("cp1", kubectl+"create job once --image=once")
	run("cp1", kubectl+"wait --for=condition=Complete job/once --timeout=15s")
	run("cp1", kubectl+"drain w1 --ignore-daemonsets --timeout=1m")

	// An upgrade relies on a changed manifest replacing its mirror pod.
	run("cp2", "sed -i 's/^    tier: control-plane$/    tier: changed/' /etc/kubernetes/manifests/kube-scheduler.yaml")
	run("cp1", "timeout 30 sh -c 'until "+kubectl+"get pods -A -l tier=changed | grep Running; do sleep 0.1; done'")

	// The kubelet comes back by itself, and does not put up with a wrong runtime.
	if err := l.Reboot(t.Context(), "w1"); err != nil {
		t.Fatal(err)
	}
	awaitLog := func(text string, times int) {
		t.Helper()
		run("w1", fmt.Sprintf("timeout 30 bash -c 'until (($(journalctl -u kubelet | grep -c %q) >= %d)); do sleep 0.1; done'", text, times))
	}
	awaitLog("Successfully registered", 2)
	run("w1", "sed -i 's/SystemdCgroup = true/SystemdCgroup = false/' /etc/containerd/config.toml && systemctl restart containerd")
	awaitLog("cgroup driver", 1)

	run("w1", "kubeadm reset -f")
	run("cp2", "kubeadm reset -f")
	expect("cp1", voters, "1")
	run("cp1", "kubeadm reset -f")
	for _, host := range l.Hosts() {
		expect(host, programs, "")
	}
}

// prepareByHand sets every host up the way pawl reaches it: from the operator,
// over SSH and sudo.
func prepareByHand(t *testing.T, l *lab.Lab) {
	t.Helper()
	if err := l.CopyIn(t.Context(), lab.Operator, "testdata/kubeadm-host.sh", "."); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	var hosts errgroup.Group
	for _, host := range l.Hosts() {
		hosts.Go(func() error {
			_, err := l.Output(t.Context(), lab.Operator, fmt.Sprintf(
				`ssh -o StrictHostKeyChecking=accept-new ops@%s 'cat >host.sh && sudo -n bash host.sh %s/release/v%s' <kubeadm-host.sh`,
				l.Address(host), lab.Mirror, lab.DefaultVersion))
			return err
		})
	}
	if err := hosts.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("%5.1fs every host prepared", time.Since(start).Seconds())
}
