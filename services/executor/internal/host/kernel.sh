# shellcheck shell=bash
# Puts pawl's kernel settings in their files, and in force.
: "${home?}" "${ipv6?}" "${modules_file?}" "${network_file?}" "${kubelet_file?}" "${inotify_file?}" "${kernel_lines[*]?}"

# put_lines FILE [MORE] gives a file pawl's lines, and keeps those of the operator's that set something else.
put_lines() {
	local line kept='' wanted=${kernel_lines[$1]}${2:+$'\n'$2}
	! has_lines "$1" "$wanted" || return 0
	[[ ! -f $1 ]] || while IFS= read -r line || [[ -n $line ]]; do
		[[ $'\n'${wanted// /}$'\n' == *$'\n'"${line%%[ =]*}"[=$'\n']* ]] || kept+=$line$'\n'
	done <"$1"
	put "$1" <<<"$kept$wanted"
}

# A host that forwards ignores router advertisements, unless told otherwise. A 0 is
# left alone: something other than the kernel reads them there.
keep_advertised_routes() {
	local device
	for device in $(ip -6 -o route show default proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p'); do
		[[ $(sysctl -n "net/ipv6/conf/$device/accept_ra") == 0 ]] || echo "net/ipv6/conf/$device/accept_ra = 2"
	done
}

set_up_kernel() {
	local module more=
	for module in ${kernel_lines[$modules_file]}; do
		modprobe "$module" || fail "the kernel has no $module module" "install the kernel's extra modules, or reboot into the installed kernel"
	done
	put_lines "$modules_file"
	[[ $ipv6 == false ]] || more=$(keep_advertised_routes && printf '%s = 1\n' net.ipv6.conf.all.forwarding net.bridge.bridge-nf-call-ip6tables)
	put_lines "$network_file" "$more"
	sysctl -p "$network_file"
}

# tune_kernel sets the values that a kubelet normally sets itself, and requires if it has
# protectKernelDefaults. If the host refuses one, the kubelet decides whether that matters.
# It also makes room for the watches of the kubelet and of pods, which share root's allowance.
tune_kernel() {
	local limit
	put_lines "$kubelet_file"
	sysctl -p "$kubelet_file" || true
	put_lines "$inotify_file"
	for limit in ${kernel_lines[$inotify_file]}; do
		[[ ! -f $home/setup/sysctl/${limit%=*} ]] || continue # the manifest has its own value
		(($(sysctl -n "${limit%=*}") >= ${limit#*=})) || sysctl -w "$limit" || true
	done
}
