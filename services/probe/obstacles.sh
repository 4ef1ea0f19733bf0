# shellcheck shell=bash
# Prints what would break an install or an upgrade, as lines of "obstacle KIND NAME";
# and for a host that is no node, its clock and the ports that are in use.
# It changes nothing.

obstacle() { printf 'obstacle %s %s\n' "$1" "$2"; }

# present KIND PATH... names those of the paths that exist.
present() {
	local path
	for path in "${@:2}"; do
		[[ ! -e $path ]] || obstacle "$1" "$path"
	done
}

# nearest PATH sets $existing to the path, or to its closest ancestor that exists.
nearest() {
	existing=$1
	while [[ ! -e $existing/ ]]; do existing=${existing%/*}; done
	existing=${existing:-/}
}

# noexec KIND PATH names the mount of a path, if programs cannot be run from it.
noexec() {
	local mount
	nearest "$2"
	mount=$(findmnt -rno TARGET,OPTIONS -T "$existing") || return 0
	mount=${mount##*$'\n'} # the topmost
	[[ ,${mount#* }, != *,noexec,* ]] || obstacle "$1" "${mount%% *}"
}

earlier_cluster() {
	local path
	present stale-manifest /etc/kubernetes/manifests/kube-{controller-manager,scheduler}.yaml
	# kubeadm uses a key or a CA that was placed in advance, so those are no obstacle. These were
	# signed by a CA that is gone.
	present stale-credential /etc/kubernetes/{super-admin,controller-manager,scheduler}.conf \
		/etc/kubernetes/pki/{apiserver{,-etcd-client,-kubelet-client},front-proxy-client,etcd/{server,peer,healthcheck-client}}.crt
	present stale-kubelet-cert /var/lib/kubelet/pki/kubelet-client-current.pem
	for path in /var/lib/etcd/{*,.[!.]*}; do
		[[ ${path##*/} == lost+found ]] || present etcd-folder-entry "$path"
	done
	for path in /sys/class/net/{cni0,cilium_host,cilium_vxlan,vxlan.calico,weave,kube-bridge,antrea-gw0}; do
		[[ ! -e $path ]] || obstacle stale-interface "${path##*/}"
	done
}

services() {
	local path variable
	for path in /{etc,run,usr/lib}/systemd/system/kubelet.service.d/*.conf; do
		# Drop-ins are read in order of name, and pawl's is 10-kubeadm.conf.
		if [[ ${path##*/} > 10-kubeadm.conf ]] && grep -qs '^ExecStart=' "$path"; then obstacle kubelet-override "$path"; fi
	done
	[[ ! /etc/systemd/system/containerd.service -ef /dev/null ]] || obstacle masked-unit containerd
	! systemctl is-enabled --quiet nm-cloud-setup || obstacle cloud-routes nm-cloud-setup
	[[ -e /etc/resolv.conf ]] || obstacle missing-resolv-conf /etc/resolv.conf
	while read -r variable; do
		[[ ! ${variable,,} =~ ^(https|no)_proxy= ]] || echo "systemd-environment $variable"
	done < <(exec systemctl show-environment)
}

folders() {
	local path
	for path in /etc/kubernetes /usr/local/bin /opt/cni/bin /var/lib/kubelet; do
		nearest "$path"
		[[ -w $existing ]] || obstacle read-only-folder "$path"
	done
	noexec noexec-mount /usr/local/bin
	noexec noexec-mount /opt/cni/bin
}

modules() {
	local module said modules=(overlay br_netfilter vxlan wireguard nft_queue)
	said=$(modprobe -an "${modules[@]}" 2>&1) || true
	for module in "${modules[@]}"; do
		[[ $said != *"Module $module not found"* ]] || obstacle missing-module "$module"
	done
}

# cgroups and kernel repeat what kubeadm's SystemVerification requires in every release.
cgroups() {
	local name enabled have='' needed=(cpu cpuset memory pids)
	if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
		have=$(</sys/fs/cgroup/cgroup.controllers)
	else
		needed+=(cpuacct devices freezer)
		while read -r name _ _ enabled; do [[ $enabled == 0 ]] || have+=" $name"; done </proc/cgroups || true
	fi
	for name in "${needed[@]}"; do
		[[ " $have " == *" $name "* ]] || obstacle missing-cgroup "$name"
	done
}

kernel() {
	local release path have option
	release=$(</proc/sys/kernel/osrelease)
	[[ ! $release =~ ^([0-3]\.|4\.([0-9]|1[0-8])\.) ]] || obstacle old-kernel "$release"
	for path in /proc/config.gz "/boot/config-$release" /usr/src/linux{"-$release",,"-headers-$release"}/.config \
		"/usr/lib/modules/$release/config" /usr/lib/{ostree-boot,kernel}/"config-$release" "/lib/modules/$release/build/.config"; do
		[[ -f $path ]] || continue
		have=$(gzip -dcf "$path" | grep -E '^CONFIG_(NAMESPACES|..._NS|CPUSETS|MEMCG|INET|EXT4_FS|PROC_FS|FAIR_GROUP_SCHED|.*_REDIRECT|.*_COMMENT)=[ym]') || return 0
		have=${have/IP_NF_TARGET_REDIRECT/NETFILTER_XT_TARGET_REDIRECT} # its older name
		for option in NAMESPACES {NET,PID,IPC,UTS}_NS CPUSETS MEMCG INET {EXT4,PROC}_FS FAIR_GROUP_SCHED NETFILTER_XT_{TARGET_REDIRECT,MATCH_COMMENT}; do
			[[ $have == *"CONFIG_$option="* ]] || obstacle missing-kernel-option "CONFIG_$option"
		done
		return 0
	done
	# kubeadm's last resort is the module that provides /proc/config.gz.
	modprobe -qn configs || obstacle missing-kernel-config "/boot/config-$release"
}

{
	if [[ ! -e /etc/kubernetes/kubelet.conf ]]; then
		echo "time $(date +%s)"
		while read -r _ _ _ local _; do echo "port ${local##*:}"; done < <(exec ss -Hltn)
		earlier_cluster
		services
		folders
		modules
	fi
	owns_runtime || { version_of containerd && obstacle foreign-containerd "${installed?}"; }
	cgroups
	kernel
	noexec noexec-staging /var/lib/pawl/versions
} 2>/dev/null
