//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestPreflight(t *testing.T) {
	const cloned = "0123456789abcdef0123456789abcdef"
	s := begin(t, lab.Options{Planes: 1, Workers: 3, Hosts: map[string]lab.HostOptions{"cp1": {MachineID: cloned}, "w1": {MachineID: cloned}}})
	s.manifest(s.Hosts()...)
	s.edit("name: w1}", "name: w1, privateAddress: 10.77.0.99}")
	s.on("cp1", "busybox httpd -p 6443")
	s.on("w1", "echo -10m >/etc/lab/clock-offset")
	s.on("w2", "echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops")
	s.on("w3", "mkdir -p /var/lib/etcd/member")

	s.says(s.pawl(1, "apply -y"), `preflight-failed`,
		`cp1 \(10.77.0.11\) and w1 \(10.77.0.21\) have the same /etc/machine-id.*\n.*systemd-machine-id-setup`,
		`cp1: Port-6443: port 6443 is in use`,
		`w1: Clock: the host's clock is (9m5.|10m0.)s behind`,
		`w1: Address: 10.77.0.99 is not an address of the host`,
		`w2: ssh: .*password.*\n.*NOPASSWD`,
		`w3: leftovers: the host holds /var/lib/etcd/member`)
	for _, host := range s.Hosts() {
		s.on(host, "test ! -e /var/lib/pawl")
	}
}

func TestUncleanHosts(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Hosts: map[string]lab.HostOptions{"cp1": {Public: true}, "w1": {Public: true, Hostname: "W1"}}})
	s.manifest(s.Hosts()...)
	s.edit(", name: w1}", "}")
	for _, host := range s.Hosts() {
		s.on(host, "echo 'DisableForwarding yes' >/etc/ssh/sshd_config.d/hardened.conf")
	}
	const fstab = "# data\n/dev/vdb /srv/swap ext4 defaults 0 2\n"
	s.on("w1", "printf %q >/etc/fstab", fstab+"/swapfile none swap sw 0 0\n")
	s.put("w1", "/etc/systemd/system/extra.swap", "[Swap]\nWhat=/extra\n[Install]\nWantedBy=swap.target\n")
	s.on("w1", "systemctl daemon-reload && systemctl enable extra.swap && apt-get -qq update && apt-get -qq install containerd")
	s.put("w1", "/etc/containerd/config.toml", "root = \"/srv/containerd\"\n[plugins.cri]\n  systemd_cgroup = false\n")
	for _, host := range s.Hosts() {
		s.must(s.Reboot(t.Context(), host))
	}
	s.equal("swap", s.on("w1", "swapon --show=NAME --noheadings | sort | xargs"), "/extra /swapfile")

	s.says(s.pawl(1, "apply -y"), `w1: ContainerRuntimeVersion: the host has a containerd of its own, 1.6.20, and Kubernetes \S+ needs`)
	s.keepOldContainerd()
	s.pawl(0, "apply -y")
	s.healthy(s.Hosts()...)
	s.runsPawlsRuntime("cp1")
	s.equal("w1's containerd", s.runtimeOf("w1"), "containerd://1.6.20")
	s.on("w1", "test -x /opt/cni/bin/bridge && test -e /var/lib/pawl/foreign-containerd")
	s.equal("node addresses", s.sh(kubectl+`get nodes -o 'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}'`), "10.77.0.11 10.77.0.21")
	s.equal("public addresses in manifests", s.on("cp1", "grep -r %s /etc/kubernetes/manifests; true", s.PublicAddress("cp1")), "")
	s.says(s.on("cp1", "cat /etc/kubernetes/manifests/*"), `--advertise-address=10.77.0.11`, `--initial-advertise-peer-urls=https://10.77.0.11:2380`)
	s.says(s.sh(kubectl+"get daemonset pawl-flannel -n kube-system -o yaml"), `--iface=\$\(NODE_IP\)`, `fieldPath: status.hostIP`)
	s.says(s.on("w1", "containerd config dump"), `SystemdCgroup = true`, `root = "/srv/containerd"`)
	s.on("w1", "grep systemd_cgroup /etc/containerd/config.toml.before-pawl")

	s.must(s.Reboot(t.Context(), "w1"))
	s.until("w1", "curl -f http://127.0.0.1:10248/healthz")
	s.equal("swap", s.on("w1", "swapon --show=NAME --noheadings"), "")
	s.equal("forwarding", s.on("w1", "sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables | xargs"), "1 1")
	s.equal("swap.target", s.on("w1", "readlink /etc/systemd/system/swap.target"), "/dev/null")
	s.equal("fstab", s.on("w1", "cat /etc/fstab"), fstab+"# swap turned off by pawl: /swapfile none swap sw 0 0")
	s.pawl(0, "apply")
	s.ran()
}

func TestPackageLockHeld(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	s.manifest("cp1")
	// apt holds dpkg's lock while it runs this hook.
	s.on("cp1", `apt-get -qq update; touch held; setsid -f apt-get install -y containernetworking-plugins \
		-o 'DPkg::Pre-Invoke::=touch /root/holding; while [ -e /root/held ]; do sleep 0.1; done' >holder.log 2>&1 </dev/null`)
	s.until("cp1", "test -e holding")
	holder := s.on("cp1", "pgrep -ox apt-get")

	apply := s.launch("apply", "apply -y --timeout 20s")
	apply.prints(`waiting for the package manager: .*held by process ` + holder + ` .apt-get.`)
	// The wait is the step's own, and outlasts the timeout for gates.
	s.until("cp1", "((SECONDS > 120))")
	s.on("cp1", "kill -0 %s && rm held", holder)
	apply.exits(0)
	s.says(s.on("cp1", "cat holder.log"), `Setting up containernetworking-plugins`)
	s.healthy("cp1")
}

func TestLogins(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	const named = "ssh: {user: ops, keyFile: ~/.ssh/id_ed25519}"
	login := func(ssh string) string {
		t.Helper()
		s.manifest("cp1")
		s.edit(named, "ssh: "+ssh)
		return s.sh("SSH_AUTH_SOCK=$PWD/agent pawl status 2>&1")
	}
	const reached = `cp1 .* provisioned`
	s.sh("mv .ssh/id_ed25519 right; for key in ca signed bastion wrong{1..9}; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
	s.sh("ssh-keygen -q -s ca -I test -n root signed.pub")
	s.on("cp1", "echo %q >/etc/ssh/ca.pub; echo 'TrustedUserCAKeys /etc/ssh/ca.pub' >/etc/ssh/sshd_config.d/ca.conf; usermod -p '*' root; systemctl restart ssh", s.sh("cat ca.pub"))
	s.on("w1", "echo %q >~ops/.ssh/authorized_keys", s.sh("cat bastion.pub"))
	s.until("cp1", "ss -Hltn | grep :22")

	s.says(login("{user: root, keyFile: signed}"), reached)
	s.says(login("{user: ops, keyFile: right, bastion: {address: 10.77.0.21, keyFile: bastion}}"), reached)
	s.says(login("{user: ops, keyFile: right, bastion: {address: 10.77.0.21, keyFile: right}}"), `cp1: ssh: ssh to bastion 10.77.0.21:22`)

	s.sh("ssh-agent -a $PWD/agent >/dev/null; SSH_AUTH_SOCK=agent ssh-add -q right")
	s.says(login("{user: ops}"), reached)
	s.sh("export SSH_AUTH_SOCK=agent; ssh-add -qD; ssh-add -q wrong{1..9} right")
	s.says(login("{user: ops, keyFile: right}"), reached)
	s.says(login("{user: ops}"), `MaxAuthTries`)

	s.put(lab.Operator, ".ssh/config", "Host 10.77.0.11\n User ops\n IdentityFile ~/right\n IdentitiesOnly yes\n ProxyJump gate\n"+
		"Host gate\n HostName 10.77.0.21\n User ops\n IdentityFile ~/bastion\n IdentitiesOnly yes\n")
	s.says(login("{}"), reached)

	// A run records the host's key even if it fails, and a later one holds the host to it.
	s.says(s.pawl(1, "apply -y --mirror-binaries "+lab.Mirror+"/nowhere"), `cp1: step prepare: could not download`)
	s.must(s.Wipe(t.Context(), "cp1"))
	s.says(s.pawl(1, "apply -y"), `cp1: ssh: .*SHA256:.*SHA256:`)
}
