# shellcheck shell=bash
# Works out which of the downloads a host needs. It changes nothing.
: "${downloads?}" "${step?}" "${upgrade_runtime?}"

# A new host's runtime is unpacked here. Preflight has shown that programs can run from this folder, and not from pawl's own.
# shellcheck disable=SC2034 # the steps' scripts use it
readonly new_runtime=/usr/local/bin/.pawl-runtime

arch=amd64
[[ $(uname -m) != aarch64 ]] || arch=arm64

# offered NAME prints the VERSION, URL and CHECKSUMS of a download.
offered() { sed -n "s/^$arch $1 //p" <<<"$downloads"; }

# keeps_runtime succeeds if containerd is pawl's to install and upgrade.
keeps_runtime() { [[ $upgrade_runtime == true || $(runtime_owner) != another ]]; }

# behind NAME succeeds if the host lacks that download, or has an older version.
behind() {
	local has wanted
	has=$(version_of "$1")
	read -r wanted _ < <(offered "$1")
	! printf '%s\n' "$wanted" "${has:-0}" | sort -CV
}

# runtime_needs lists the parts of the runtime that the step is to bring.
runtime_needs() {
	local part
	if keeps_runtime; then
		for part in containerd runc cni-plugins; do
			! behind "$part" || echo "$part"
		done
	elif [[ $step == prepare ]] && ! ls /opt/cni/bin/{bridge,host-local,loopback,portmap} &>/dev/null; then
		echo cni-plugins
	fi
}
