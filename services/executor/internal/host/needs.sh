# shellcheck shell=bash
# Works out which of the downloads a host needs. It changes nothing.
: "${downloads?}" "${step?}" "${upgrade_runtime?}"

# A new host's runtime is unpacked here. Preflight has shown that programs can run from this folder, and not from pawl's own.
# shellcheck disable=SC2034 # the steps' scripts use it
readonly new_runtime=/usr/local/bin/.pawl-runtime

arch=amd64
[[ $HOSTTYPE != aarch64 ]] || arch=arm64

# These have each download's version and addresses, by name.
declare -A offered download_url checksums_url
# shellcheck disable=SC2034 # the steps' scripts use them
while read -r offer_arch offer offer_version offer_url offer_sums; do
	[[ $offer_arch != "$arch" ]] || offered[$offer]=$offer_version download_url[$offer]=$offer_url checksums_url[$offer]=$offer_sums
done <<<"$downloads"

# keeps_runtime succeeds if containerd is pawl's to install and upgrade.
keeps_runtime() { [[ $upgrade_runtime == true ]] || owns_runtime; }

# older A B succeeds if the first of two versions is.
older() {
	local i a b
	IFS=. read -ra a <<<"$1"
	IFS=. read -ra b <<<"$2"
	for i in "${!b[@]}"; do
		((10#${a[i]:-0} == 10#${b[i]})) || return $((10#${a[i]:-0} > 10#${b[i]}))
	done
	return 1
}

# find_needs sets $runtime_needs to the parts of the runtime that the step is to bring.
find_needs() {
	local part installed plugin
	runtime_needs=()
	if keeps_runtime; then
		for part in containerd runc cni-plugins; do
			version_of "$part"
			! older "$installed" "${offered[$part]}" || runtime_needs+=("$part")
		done
	elif [[ $step == prepare ]]; then
		for plugin in bridge host-local loopback portmap; do
			[[ -e /opt/cni/bin/$plugin ]] || runtime_needs=(cni-plugins)
		done
	fi
}
