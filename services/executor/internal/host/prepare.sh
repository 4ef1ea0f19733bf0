# shellcheck shell=bash
# Prepares a host that holds no cluster. Each part looks before it changes.
: "${home?}" "${files?}" "${swap?}" "${digest?}" "${flannel?}" "${flannel_config?}" "${new_runtime?}"

turn_off_swap() {
	local unit entry='^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap([[:space:]]|$)'
	# Masking also stops the units that systemd generates at boot, for zram or a GPT partition.
	{
		systemctl list-units --type=swap --all --plain --no-legend
		systemctl list-unit-files --type=swap --no-legend || true
	} | while read -r unit _; do
		[[ $unit == *.swap ]] || continue
		if [[ -f /etc/systemd/system/$unit && ! -L /etc/systemd/system/$unit ]]; then
			systemctl disable "$unit"
			mv "/etc/systemd/system/$unit" "/etc/systemd/system/$unit.before-pawl"
		fi
		systemctl mask "$unit" || true
	done
	# A generated unit is named for its device, which may have another name at the next boot.
	systemctl mask swap.target
	if grep -qsE "$entry" /etc/fstab; then
		sed -i --follow-symlinks -E "/$entry/s/^/# swap turned off by pawl: /" /etc/fstab
	fi
	swapoff -a
	[[ -z $(swapon --show=NAME --noheadings) ]] || fail "swap is still on" "turn it off, or set kubelet.failSwapOn to false"
}

install_kubelet_unit() {
	put /etc/systemd/system/kubelet.service <"$files/kubelet.service"
	put /etc/systemd/system/kubelet.service.d/10-kubeadm.conf <"$files/10-kubeadm.conf"
	mkdir -p /etc/kubernetes/manifests
	set_proxy kubelet
}

# Until flannel writes its CNI configuration, another that sorts later, such as
# Podman's, would give the first pods addresses that no other node can reach. This
# placeholder makes them wait.
reserve_network() {
	local others=(/etc/cni/net.d/*.{conf,conflist,json}) file=/etc/cni/net.d/$flannel_config other
	rm -f "$file"
	for other in "${others[@]}"; do
		if [[ $flannel == true && -f $other ]]; then
			put "$file" <<<'{"cniVersion": "1.0.0", "name": "awaiting-flannel", "plugins": [{"type": "flannel"}]}'
			return 0
		fi
	done
}

# A new server takes logins while cloud-init is still changing its packages and
# their sources. cloud-init writes the first file as it begins, and the second as it ends.
await_cloud_init() {
	[[ -e /run/cloud-init/status.json && ! -e /run/cloud-init/result.json ]] || return 0
	say "waiting for cloud-init to finish"
	wait_for 900 test -e /run/cloud-init/result.json ||
		fail "cloud-init has not finished after 15 minutes" "see cloud-init status --long and /var/log/cloud-init-output.log"
}

rm -f "$home/prepared"
await_cloud_init
# The package repositories may need the CAs, and the CAs need a package.
trust_cas
install_packages
set_up_kernel
tune_kernel
reserve_network
[[ $swap == keep ]] || turn_off_swap

trust_cas
owns_runtime || put "$home/foreign-containerd" </dev/null
download_release /usr/local/bin
find_needs
fetch_runtime "$new_runtime"
install_runtime "$new_runtime"
rm -rf "$new_runtime" "$home/pushed"
install_kubelet_unit
list_images kubeadm "${version?}"
configure_runtime
pull_release kubeadm

put "$home/prepared" <<<"$digest $swap"
