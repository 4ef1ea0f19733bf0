# shellcheck shell=bash
# Prepares a host that holds no cluster. Each part looks before it changes.
: "${home?}" "${files?}" "${ipv6?}" "${swap?}" "${digest?}" "${flannel?}" "${flannel_config?}" "${new_runtime?}"

# A host that forwards ignores router advertisements, unless told otherwise. A 0 is
# left alone: something other than the kernel reads them there.
keep_advertised_routes() {
	local device
	for device in $(ip -6 -o route show default proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p'); do
		[[ $(sysctl -n "net/ipv6/conf/$device/accept_ra") == 0 ]] || echo "net/ipv6/conf/$device/accept_ra = 2"
	done
}

set_up_kernel() {
	local module settings=/etc/sysctl.d/zz-pawl.conf # read last, so that it wins at boot
	for module in overlay br_netfilter; do
		modprobe "$module" || fail "the kernel has no $module module" "install the kernel's extra modules, or reboot into the installed kernel"
	done
	put_text /etc/modules-load.d/pawl.conf overlay br_netfilter
	{
		printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables
		[[ $ipv6 == false ]] || keep_advertised_routes
		[[ $ipv6 == false ]] || printf '%s = 1\n' net.ipv6.conf.all.forwarding net.bridge.bridge-nf-call-ip6tables
	} | put "$settings"
	sysctl -p "$settings"
}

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
set_kubelet_sysctls
raise_inotify_limits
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
