#!/bin/bash
# Usage: kubeadm-host.sh RELEASE_URL [CONTAINERD SUMS RUNC SUMS CNI_PLUGINS SUMS]
#
# Prepares a blank lab host for kubeadm by hand, as its manual would have it. The
# runtime is Debian's, unless the URLs of upstream's files and their checksums are given.
set -euo pipefail

# download URL SUMS
download() {
	curl -fsSO "$1"
	curl -fsS "$2" | sha256sum --check --ignore-missing
}

packages=(iptables conntrack curl ca-certificates)
(($# > 1)) || packages+=(containerd containernetworking-plugins)
apt-get update
apt-get install -y --no-install-recommends "${packages[@]}"

if (($# > 1)); then
	download "$2" "$3"
	tar -xzf "${2##*/}" -C /usr/local
	download "$4" "$5"
	install "${4##*/}" /usr/local/sbin/runc
	mkdir -p /opt/cni/bin /etc/containerd
	download "$6" "$7"
	tar -xzf "${6##*/}" -C /opt/cni/bin
	printf '%s\n' '[Service]' Type=notify ExecStart=/usr/local/bin/containerd KillMode=process >/etc/systemd/system/containerd.service
	systemctl daemon-reload
fi

swapoff -a
modprobe -a overlay br_netfilter
sysctl -w net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1

cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
END
containerd config dump | grep 'SystemdCgroup = true'
systemctl restart containerd

cd /usr/local/bin
for program in kubeadm kubelet kubectl; do
	url=$1/bin/linux/$(dpkg --print-architecture)/$program
	curl -fsSO "$url"
	echo "$(curl -fsS "$url.sha256")  $program" | sha256sum --check
	chmod +x "$program"
done

mkdir -p /etc/systemd/system/kubelet.service.d
cat >/etc/systemd/system/kubelet.service <<'END'
[Unit]
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/local/bin/kubelet
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
END
cat >/etc/systemd/system/kubelet.service.d/10-kubeadm.conf <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBECONFIG_ARGS --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
END
systemd-analyze verify kubelet.service
systemctl enable kubelet
