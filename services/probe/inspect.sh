# shellcheck shell=bash
# Prints what the host shows, as lines of "KEY VALUE". It changes nothing.
# Every probe runs it, so it starts no program for what bash can read itself.
: "${paths?}" "${runtime_settings?}"

readonly home=/var/lib/pawl kubernetes=/etc/kubernetes

say() { printf '%s %s\n' "$1" "$2"; }

# first KEY FILE says a file's first line.
first() {
	local line=
	[[ ! -f $2 ]] || read -r line <"$2" || true
	say "$1" "$line"
}

# slurp FILE sets $text, and fails if there is no such file.
slurp() {
	text=
	[[ -f $1 ]] && { IFS= read -rd '' text || true; } <"$1"
}

# matches PREFIX PATTERN says each match in $text. The pattern's two groups are a key and a value.
matches() {
	local rest=$'\n'$text
	while [[ $rest =~ $2(.*) ]]; do
		say "$1${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
		rest=${BASH_REMATCH[3]}
	done
}

# flags PROGRAM FILE NAMES says the flags of those names that the file gives it.
flags() { ! slurp "$2" || matches "$1." "--($3)=([^\"[:space:]]+)"; }

# A job may begin or end while this script reads, so it is looked for twice.
running() {
	[[ ! -f $home/job.lock ]] || flock -n -s 7 7<"$home/job.lock" || first running "$home/running"
}

all_jobs_ended() {
	local job
	for job in "$home"/jobs/*; do [[ -e $job/exit ]] || return 1; done
}

# ask_systemd sets $state and $pid, by unit. It prints a paragraph for each, in an order of its own.
ask_systemd() {
	local key value
	local -A unit=()
	declare -gA state=() pid=()
	while IFS='=' read -r key value || [[ ${#unit[@]} != 0 ]]; do
		[[ -z $key ]] || { unit[$key]=$value && continue; }
		key=${unit[Id]:-unknown}
		state[${key%.service}]=${unit[ActiveState]:-} pid[${key%.service}]=${unit[MainPID]:-} unit=()
	done < <(exec systemctl show -p Id,ActiveState,MainPID containerd kubelet firewalld 2>/dev/null)
}

network() {
	local words routes=0 default=
	while read -ra words; do
		if [[ ${words[0]:-} == *[0-9]: && ${words[2]:-} == inet* ]]; then
			say address "${words[3]%/*} ${words[1]}"
		elif [[ ${words[0]:-} == default ]]; then
			default=${default:-${words[*]}}
		elif [[ ${words[0]:-} == [0-9]* && ! ${words[*]} =~ \ dev\ (cali|flannel|tunl|lxc|vxlan) ]]; then
			((++routes < 500)) || break
			say reach "${words[*]}"
		fi
	done < <(exec ip -o -batch - <<<$'address show scope global\nroute show')
	wait $! || ((routes == 500))
	say route "$default"
}

system() {
	# shellcheck source=/dev/null
	[[ ! -f /etc/os-release ]] || . /etc/os-release
	say os "${PRETTY_NAME:-unknown}"
	say os-like "${ID:-} ${ID_LIKE:-}"
	say arch "$HOSTTYPE"
	first cpus /sys/devices/system/cpu/online
	first machine-id /etc/machine-id
	first boot-id /proc/sys/kernel/random/boot_id
	first hostname /proc/sys/kernel/hostname
	first kernel /proc/sys/kernel/osrelease
	! reboot_required || say reboot-required yes
	first memory /proc/meminfo
	[[ -f /sys/fs/cgroup/cgroup.controllers ]] || say cgroup v1
	[[ ! -d /run/systemd/system ]] || say systemd yes
	for file in /etc/cni/net.d/*; do
		[[ ! -f $file ]] || say cni "${file##*/}"
	done
	say runtime "${state[containerd]:-unknown}"
	[[ ${state[firewalld]:-} != active ]] || say firewall firewalld
	! slurp /etc/ufw/ufw.conf || [[ $'\n'$text$'\n' != *$'\nENABLED=yes\n'* ]] || say firewall ufw
}

# prepared repeats prepare's digest only while what it set up still holds.
prepared() {
	local digest swap
	[[ -f $home/prepared ]] && read -r digest swap <"$home/prepared" &&
		[[ -x /usr/local/bin/kubeadm && -x /usr/local/bin/kubelet && ${state[containerd]:-} == active ]] &&
		[[ $swap == keep || -z $(swapon --show=NAME --noheadings) ]] &&
		[[ $(sysctl -n net.ipv4.ip_forward) == 1 ]] &&
		say prepared "$digest"
}

# node says the running kubelet's cloud flags, wherever they came from, or else
# those of its next start; and where to learn more of it and of the runtime.
node() {
	local words=() uptime
	say pid.kubelet "${pid[kubelet]:-}"
	say pid.containerd "${pid[containerd]:-}"
	! slurp /var/lib/kubelet/config.yaml || matches kubelet. $'\n(clusterDomain|serverTLSBootstrap): *([^\n]*)'
	[[ ! -e /var/lib/kubelet/pki/kubelet-server-current.pem ]] || say serving-certificate yes
	# A kubelet that keeps crashing answers for a moment each time. The kernel counts in hundredths of a second.
	if read -ra words <"/proc/${pid[kubelet]:-0}/stat" && read -r uptime _ </proc/uptime; then
		say kubelet-age-ms $(((10#${uptime/./} - words[21]) * 10))
	fi
	mapfile -d '' words <"/proc/${pid[kubelet]:-0}/cmdline" || words=()
	if [[ ${words[*]:-} != */kubelet\ * ]]; then
		mapfile -t words < <(grep -hs ^KUBELET_ /var/lib/kubelet/kubeadm-flags.env /etc/{default,sysconfig}/kubelet)
	fi
	text=${words[*]:-}
	matches kubelet. "--(cloud-provider|provider-id)[= ]([^\"' ]*)"
} 2>/dev/null

cluster() {
	for path in "$kubernetes"/{admin,kubelet,bootstrap-kubelet}.conf "$kubernetes"/manifests/{kube-apiserver,etcd}.yaml \
		"$kubernetes/pki/ca.crt" /var/lib/etcd/member; do
		[[ ! -e $path ]] || say trace "$path"
	done
	for path in $paths; do
		[[ ! -f $path ]] || emit "$path"
	done
	# The kubelet's key is in the same file, and stays on the host.
	path=/var/lib/kubelet/pki/kubelet-client-current.pem
	if slurp "$path" && [[ $text =~ -----BEGIN\ CERTIFICATE-----[^-]*-----END\ CERTIFICATE----- ]]; then
		printf 'file %d %s\n%s\n' "${#BASH_REMATCH[0]}" "$path" "${BASH_REMATCH[0]}"
	fi

	flags kubelet /var/lib/kubelet/kubeadm-flags.env 'node-ip|hostname-override|rotate-server-certificates'
	[[ ! -e $kubernetes/kubelet.conf ]] || node
	flags api "$kubernetes/manifests/kube-apiserver.yaml" 'advertise-address|service-cluster-ip-range'
	flags manager "$kubernetes/manifests/kube-controller-manager.yaml" cluster-cidr
	[[ ! -e $kubernetes/admin.conf ]] || for path in "$kubernetes"/manifests/kube-{apiserver,controller-manager,scheduler}.yaml; do
		! slurp "$path" || matches version. $'\n *image: [^\n]*/(kube-[a-z-]+):(v[0-9.]+)'
	done
}

# marks repeats what pawl's steps have noted on the host.
marks() {
	local line toml=/etc/containerd/config.toml
	[[ ! -f $home/settings ]] || while read -r line; do
		say setting "$line"
		[[ $line != 'containerd '* ]] || runtime_settings=true
	done <"$home/settings"
	[[ ! -f $home/static-pods ]] || while read -r line; do
		[[ ! -f $kubernetes/manifests/$line ]] || { say static-pod "$line" && emit "$kubernetes/manifests/$line" "$line"; }
	done <"$home/static-pods"
	first cluster "$home/cluster"
	first sections "$home/sections"
	[[ ! -f $home/prepared ]] || say installed yes
	[[ ! -f $home/host-keys ]] || say host-keys "$(sha256sum <"$home/host-keys")"
	! compgen -G "$home/snapshots/*.db" >/dev/null || say remains snapshots
	! compgen -G "$home/set-aside/*" >/dev/null || say remains set-aside
	! slurp "$toml" || [[ $text != *'# Written by pawl'* || ! ${text,,} =~ \.auth\]|password|token ]] || say remains logins
	# With no settings to put in force or to take back, containerd's files are never replaced.
	[[ $runtime_settings == false ]] || sha256sum --check --status "$home/containerd.sum" 2>/dev/null || say runtime-edited yes
	for line in "$kubernetes"/pki/pawl-next-*; do
		[[ ! -f $line ]] || first "$line" "$line"
	done
	first fetched "$home/fetched"
	first updates "$home/updates"
	first lineage "$home/lineage"
	first backup "$home/backup"
	first unfinished "$home/unfinished"
	# A reboot empties /run. Until then it has only begun.
	if [[ ! -e /run/pawl/reboot-pending ]]; then
		first operation "$home/operation"
	elif slurp "$home/operation" && [[ $text == patch* ]]; then
		say operation "patch begun"
	else
		say operation "reboot begun"
	fi
}

altered() { say altered "$1"; }

# disks says the room in /var/lib, and why no step could run here. Root may use the blocks that df calls reserved.
disks() {
	local dir=$home size blocks free available inodes spare
	[[ -d $dir ]] || dir=${home%/*}
	{
		read -r size _ _ available _ && say free $((size * available / 1024))
		read -r size blocks free _ inodes spare || return 0
	} < <(exec stat -fc '%S %b %f %a %c %d' /var/lib/ "$dir/")
	if [[ ! -w $dir ]]; then
		say unwritable "is read-only"
	elif ((blocks > 0 && size * free < 256 * 1024)); then
		say unwritable "is full"
	elif ((inodes > 0 && spare < 8)); then
		say unwritable "has no inodes left"
	fi
}

for tool in flock ip ss; do
	command -v "$tool" >/dev/null || {
		echo "the host has no $tool: install util-linux and iproute2" >&2
		exit 1
	}
done
all_jobs_ended || running
ask_systemd
system
network
prepared || true
cluster
marks
[[ ! -e $kubernetes/kubelet.conf ]] || altered_files altered
disks
running
