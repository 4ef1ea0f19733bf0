# shellcheck shell=bash
# Looks at the container runtime that a host has. It changes nothing.

# runtime_owner prints whose containerd is to upgrade: pawl or another. KubeOne's is pawl's. A host with none is pawl's.
runtime_owner() {
	local units=/etc/systemd/system marks=/var/lib/pawl
	if grep -qs '^# Written by pawl' "$units/containerd.service" || [[ -e $marks/placing-containerd ]] || ! command -v containerd >/dev/null; then
		echo pawl
	elif [[ -e $marks/foreign-containerd || -e /usr/local/bin/containerd || -f $units/containerd.service ]] || command -v dockerd >/dev/null; then
		echo another
	elif [[ -f /etc/kubeone/proxy-env ]]; then
		echo pawl
	elif grep -qs '^# Written by pawl' "$units/kubelet.service" &&
		[[ -f /etc/yum.repos.d/pawl-containerd.repo || $(dpkg-query -W -f '${Status}' containerd 2>/dev/null) == *'ok installed' ]]; then
		# Hosts of format 1 got it as a package, with no mark.
		echo pawl
	else
		echo another
	fi
}

# version_of containerd|runc|cni-plugins prints the version that is installed, or nothing.
version_of() {
	local program=("$1" --version)
	[[ $1 != cni-plugins ]] || program=(/opt/cni/bin/bridge)
	"${program[@]}" </dev/null 2>&1 | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p || true
}
