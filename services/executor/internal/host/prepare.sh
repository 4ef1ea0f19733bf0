# shellcheck shell=bash
# Prepares a host that holds no cluster. Each part looks before it changes.
: "${home?}" "${files?}" "${version?}" "${mirror?}" "${plane?}" "${ipv6?}" "${images?}" "${swap?}" "${digest?}"

readonly bin=/usr/local/bin

set_up_kernel() {
	local module settings=/etc/sysctl.d/zz-pawl.conf # read last, so that it wins at boot
	for module in overlay br_netfilter; do
		modprobe "$module" || fail "the kernel has no $module module" "install the kernel's extra modules, or reboot into the installed kernel"
	done
	printf '%s\n' overlay br_netfilter | put /etc/modules-load.d/pawl.conf
	{
		printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables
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
	if grep -qsE "$entry" /etc/fstab; then
		sed -i --follow-symlinks -E "/$entry/s/^/# swap turned off by pawl: /" /etc/fstab
	fi
	swapoff -a
	[[ -z $(swapon --show=NAME --noheadings) ]] || fail "swap is still on" "turn it off, or set kubelet.failSwapOn to false"
}

download() {
	curl -fsSL --retry 4 --connect-timeout 15 --speed-limit 1024 --speed-time 60 "$@" ||
		fail "could not download $1" "check the version, and that the host can reach mirrors.binaries"
}

has_sum() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

install_binary() {
	local arch=amd64 url sum new=$bin/.$1.pawl-new
	[[ $(uname -m) != aarch64 ]] || arch=arm64
	url=$mirror/release/$version/bin/linux/$arch/$1
	download "$url.sha256" -o "$files/sum"
	read -r sum _ <"$files/sum" || true
	! has_sum "$bin/$1" "$sum" || [[ ! -x $bin/$1 ]] || return 0
	mkdir -p "$bin"
	download "$url" -o "$new"
	if ! has_sum "$new" "$sum"; then
		rm -f "$new"
		fail "$url does not have its published SHA-256" "check the mirror, and any proxy on the way"
	fi
	chmod 755 "$new"
	sync "$new"
	mv -f "$new" "$bin/$1"
}

install_kubelet_unit() {
	put /etc/systemd/system/kubelet.service <"$files/kubelet.service"
	put /etc/systemd/system/kubelet.service.d/10-kubeadm.conf <"$files/10-kubeadm.conf"
	mkdir -p /etc/kubernetes/manifests
	systemctl daemon-reload
}

rm -f "$home/prepared"
install_packages
set_up_kernel
[[ $swap == keep ]] || turn_off_swap

say "downloading Kubernetes $version"
install_binary kubeadm
install_binary kubelet
[[ $plane == false ]] || install_binary kubectl
install_kubelet_unit

listed=$(kubeadm config images list --kubernetes-version "$version")
[[ $plane == true ]] || listed=$(grep -E '/(pause|kube-proxy|coredns):' <<<"$listed")
configure_runtime "$(grep /pause: <<<"$listed")"

say "pulling images"
read -rd '' -a wanted <<<"$listed $images" || true
pull_images "${wanted[@]}"

put "$home/prepared" <<<"$digest $swap"
