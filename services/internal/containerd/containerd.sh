# shellcheck shell=bash
# Looks at the container runtime that a host has. It changes nothing.

# has_pawls_line FILE succeeds if pawl wrote it.
has_pawls_line() {
	local text=
	[[ ! -f $1 ]] || IFS= read -rd '' text <"$1" || true
	[[ $'\n'$text == *$'\n# Written by pawl'* ]]
}

# owns_runtime succeeds if containerd is pawl's to upgrade. KubeOne's is, and so is that of a host with none.
owns_runtime() {
	local units=/etc/systemd/system marks=/var/lib/pawl
	if has_pawls_line "$units/containerd.service" || [[ -e $marks/placing-containerd ]] || ! command -v containerd >/dev/null; then
		return 0
	elif [[ -e $marks/foreign-containerd || -e /usr/local/bin/containerd || -f $units/containerd.service ]] || command -v dockerd >/dev/null; then
		return 1
	elif [[ -f /etc/kubeone/proxy-env ]]; then
		return 0
	fi
	# Hosts of format 1 got it as a package, with no mark.
	has_pawls_line "$units/kubelet.service" &&
		[[ -f /etc/yum.repos.d/pawl-containerd.repo || $(dpkg-query -W -f '${Status}' containerd 2>/dev/null) == *'ok installed' ]]
}

# version_of containerd|runc|cni-plugins sets $installed to the version that is, or to nothing.
version_of() {
	local program=("$1" --version)
	[[ $1 != cni-plugins ]] || program=(/opt/cni/bin/bridge)
	installed=
	if command -v "${program[0]}" >/dev/null && [[ $("${program[@]}" </dev/null 2>&1) =~ [0-9]+\.[0-9]+\.[0-9]+ ]]; then
		# shellcheck disable=SC2034 # the caller reads it
		installed=${BASH_REMATCH[0]}
	fi
}
