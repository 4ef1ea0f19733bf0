# shellcheck shell=bash
# pawl's files of kernel settings, and the lines that each must have. It changes nothing.

readonly modules_file=/etc/modules-load.d/pawl.conf
readonly network_file=/etc/sysctl.d/zz-pawl.conf # read last, so that it wins at boot
readonly kubelet_file=/etc/sysctl.d/zz-pawl-kubelet.conf
readonly inotify_file=/etc/sysctl.d/10-pawl-inotify.conf # read early, so that any value of the operator's wins at boot

declare -rA kernel_lines=(
	[$modules_file]=$'overlay\nbr_netfilter'
	[$network_file]=$'net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1'
	[$kubelet_file]=$'vm.overcommit_memory=1\nvm.panic_on_oom=0\nkernel.panic=10\nkernel.panic_on_oops=1\nkernel.keys.root_maxkeys=1000000\nkernel.keys.root_maxbytes=25000000'
	[$inotify_file]=$'fs.inotify.max_user_instances=8192\nfs.inotify.max_user_watches=1048576'
)

# has_lines FILE LINES
has_lines() {
	local IFS=$'\n' line held=
	[[ ! -f $1 ]] || read -rd '' held <"$1" || true
	for line in $2; do [[ $'\n'$held$'\n' == *$'\n'"$line"$'\n'* ]] || return 1; done
}

# altered_pair VERB FILE FILE calls VERB for each that lacks a line. The two are written together, so a host that has neither was not given them.
altered_pair() {
	local file
	[[ -e $2 || -e $3 ]] || return 0
	for file in "$2" "$3"; do has_lines "$file" "${kernel_lines[$file]}" || "$1" "$file"; done
}

# altered_files VERB calls it for each file that is gone, or lacks a line.
altered_files() {
	altered_pair "$1" "$modules_file" "$network_file"
	altered_pair "$1" "$kubelet_file" "$inotify_file"
}

# reboot_required succeeds if a package has asked for one, or a kernel was installed since the host booted.
reboot_required() {
	local key booted
	[[ ! -e /run/reboot-required ]] || return 0
	compgen -G '/boot/vmlinuz-*' >/dev/null || return 1
	while read -r key booted && [[ $key != btime ]]; do :; done </proc/stat
	[[ -n $(find /boot -maxdepth 1 -name 'vmlinuz-*' -newerct "@$booted") ]]
}
