# shellcheck shell=bash
# Prints what the host shows, as lines of "KEY VALUE". It changes nothing.
: "${paths?}"

readonly home=/var/lib/pawl kubernetes=/etc/kubernetes

say() { printf '%s %s\n' "$1" "$2"; }

# first KEY FILE says a file's first line.
first() {
	local line=
	[[ ! -f $2 ]] || read -r line <"$2" || true
	say "$1" "$line"
}

# flags KEY FILE NAMES says the flags of those names that the file gives a program.
flags() {
	[[ ! -f $2 ]] || grep -oE -- "--($3)=[^\" ]+" "$2" | sed "s/^--/$1./; s/=/ /" || true
}

# A job may begin or end while this script reads, so it is looked for twice.
running() {
	[[ ! -f $home/job.lock ]] || flock -n -s "$home/job.lock" true || first running "$home/running"
}

system() {
	(
		# shellcheck source=/dev/null
		[[ ! -f /etc/os-release ]] || . /etc/os-release
		say os "${PRETTY_NAME:-unknown}"
		say os-like "${ID:-} ${ID_LIKE:-}"
	)
	first machine-id /etc/machine-id
	first boot-id /proc/sys/kernel/random/boot_id
	say hostname "$(uname -n)"
	say arch "$(uname -m)"
	say cpus "$(nproc)"
	first memory /proc/meminfo
	say free "$(df -Pk /var/lib | { read -r _ && read -r _ _ _ free _ && echo "$free"; })"
	[[ -f /sys/fs/cgroup/cgroup.controllers ]] || say cgroup v1
	[[ ! -d /run/systemd/system ]] || say systemd yes
	ip -o addr show scope global | while read -r _ device _ address _; do
		say address "${address%/*} $device"
	done
	say route "$(ip -o route show default | head -n1)"
	ip -o route show | sed -nE '/ dev (cali|flannel|tunl|lxc|vxlan)/d; 1,500s/^[0-9]/reach &/p'
	ss -Hltn | while read -r _ _ _ local _; do
		say port "${local##*:}"
	done
	for file in /etc/cni/net.d/*; do
		[[ ! -f $file ]] || say cni "${file##*/}"
	done
	say runtime "$(systemctl is-active containerd 2>&1)"
	[[ ! -e /usr/sbin/firewalld ]] || ! systemctl is-active --quiet firewalld || say firewall firewalld
	! grep -qsx ENABLED=yes /etc/ufw/ufw.conf || say firewall ufw
}

# prepared repeats prepare's digest only while what it set up still holds.
prepared() {
	local digest swap
	[[ -f $home/prepared ]] && read -r digest swap <"$home/prepared" &&
		[[ -x /usr/local/bin/kubeadm && -x /usr/local/bin/kubelet ]] &&
		[[ $swap == keep || -z $(swapon --show=NAME --noheadings) ]] &&
		[[ $(sysctl -n net.ipv4.ip_forward) == 1 ]] &&
		systemctl is-active --quiet containerd &&
		say prepared "$digest"
}

# node says the running kubelet's cloud flags, wherever they came from, or else
# those of its next start; and where to learn more of it and of the runtime.
node() {
	local args pid
	pid=$(systemctl show -p MainPID --value kubelet) || true
	say pid.kubelet "$pid"
	say pid.containerd "$(systemctl show -p MainPID --value containerd)"
	sed -nE 's/^(clusterDomain|serverTLSBootstrap): */kubelet.\1 /p' /var/lib/kubelet/config.yaml || true
	[[ ! -e /var/lib/kubelet/pki/kubelet-server-current.pem ]] || say serving-certificate yes
	args=$(tr '\0' ' ' <"/proc/$pid/cmdline") || true
	[[ $args == */kubelet\ * ]] || args=$(grep -hs ^KUBELET_ /var/lib/kubelet/kubeadm-flags.env /etc/{default,sysconfig}/kubelet) || true
	grep -oE -- "--(cloud-provider|provider-id)[= ][^\"' ]*" <<<"$args" | sed -E 's/^--([a-z-]+)./kubelet.\1 /' || true
} 2>/dev/null

cluster() {
	for path in "$kubernetes"/{admin,kubelet,bootstrap-kubelet}.conf "$kubernetes"/manifests/{kube-apiserver,etcd}.yaml \
		"$kubernetes/pki/ca.crt" /var/lib/etcd/member; do
		[[ ! -e $path ]] || say trace "$path"
	done
	while IFS= read -r path; do
		[[ ! -f $path ]] || say file "$(base64 -w0 "$path") $path"
	done <<<"$paths"
	# The kubelet's key is in the same file, and stays on the host.
	local pem=/var/lib/kubelet/pki/kubelet-client-current.pem
	[[ ! -f $pem ]] || say file "$(sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$pem" | base64 -w0) $pem"
	flags kubelet /var/lib/kubelet/kubeadm-flags.env 'node-ip|hostname-override|rotate-server-certificates'
	[[ ! -e $kubernetes/kubelet.conf ]] || node
	flags api "$kubernetes/manifests/kube-apiserver.yaml" 'advertise-address|service-cluster-ip-range'
	flags manager "$kubernetes/manifests/kube-controller-manager.yaml" cluster-cidr
	[[ ! -e $kubernetes/admin.conf ]] ||
		sed -nE 's/^ *image: .*\/(kube-[a-z-]+):(v[0-9.]+).*/\1.version \2/p' \
			"$kubernetes"/manifests/kube-{apiserver,controller-manager,scheduler}.yaml 2>/dev/null || true
}

# marks repeats what pawl's steps have noted on the host.
marks() {
	local line toml=/etc/containerd/config.toml
	[[ ! -f $home/settings ]] || while read -r line; do say setting "$line"; done <"$home/settings"
	[[ ! -f $home/static-pods ]] || while read -r line; do
		[[ ! -f $kubernetes/manifests/$line ]] || say static-pod "$(base64 -w0 "$kubernetes/manifests/$line") $line"
	done <"$home/static-pods"
	# A kubelet that keeps crashing answers for a moment each time.
	[[ ! -f $home/operation ]] || say kubelet-age "$(ps -o etimes= -p "$(systemctl show -p MainPID --value kubelet)" 2>/dev/null)"
	first cluster "$home/cluster"
	first sections "$home/sections"
	[[ ! -f $home/prepared ]] || say installed yes
	[[ ! -f $home/host-keys ]] || say host-keys "$(sha256sum <"$home/host-keys")"
	! compgen -G "$home/snapshots/*.db" >/dev/null || say remains snapshots
	! compgen -G "$home/set-aside/*" >/dev/null || say remains set-aside
	! grep -qs '^# Written by pawl' "$toml" || ! grep -qiE '\.auth\]|password|token' "$toml" || say remains logins
	sha256sum --check --status "$home/containerd.sum" 2>/dev/null || say runtime-edited yes
	first fetched "$home/fetched"
	first lineage "$home/lineage"
	first backup "$home/backup"
	first unfinished "$home/unfinished"
	# A reboot empties /run. Until then it has only begun.
	if [[ -e /run/pawl/reboot-pending ]]; then say operation "reboot begun"; else first operation "$home/operation"; fi
}

# unwritable says why no step could run here. Root may use the blocks that df calls reserved.
unwritable() {
	local dir=$home size blocks free inodes spare
	[[ -d $dir ]] || dir=${home%/*}
	read -r size blocks free inodes spare < <(stat -fc '%S %b %f %c %d' "$dir/") || return 0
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
say time "$(date +%s)"
running
system
prepared || true
cluster
marks
unwritable
running
