# shellcheck shell=bash
# Prepares the host for an upgrade, and changes nothing that runs.
: "${home?}" "${version?}" "${plane?}" "${rehearse?}" "${ignore?}" "${etcd_data?}" "${removed_flags?}"

# need_space DIR MIB
need_space() {
	local free
	mkdir -p "$1"
	free=$(df -Pk "$1" | { read -r _ && read -r _ _ _ free _ && echo $((free / 1024)); })
	((free >= $2)) || fail "$1 has $free MiB free, and the upgrade needs $2" "make room there"
}

# rehearse_upgrade runs the preflight checks that only the new kubeadm can make,
# before any node is changed. Its other failures, such as a node that is down, are
# left to pawl's own gates.
rehearse_upgrade() {
	local stored
	stored=$(kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s -n kube-system \
		get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}') || return 0
	[[ $stored$'\n' != *"kubernetesVersion: $version"$'\n'* ]] || return 0
	[[ $ignore == all ]] || ignore+=${ignore:+,}ControlPlaneNodesReady
	say "running kubeadm's checks"
	PATH=$home/versions/$version:$PATH try_kubeadm upgrade apply phase preflight "$version" --yes "--ignore-preflight-errors=$ignore" ||
		fail_on_preflight "kubeadm would refuse the upgrade" 'CoreDNS[A-Za-z]+|CreateJob|SystemVerification'
}

# check_kubelet_flags has the new kubelet read the flags of the one that runs. With --version it does no more
# than that. A removed flag that is in none of the operator's files is kubeadm's, and the upgrade drops it.
check_kubelet_flags() {
	local word said own words=() flags=()
	own=$(systemctl cat kubelet; cat /etc/{default,sysconfig}/kubelet 2>/dev/null) || true
	mapfile -d '' -s 1 words 2>/dev/null <"/proc/$(systemctl show -p MainPID --value kubelet)/cmdline" || return 0
	for word in "${words[@]}"; do
		[[ $word =~ ^--(${removed_flags// /|})= && $own != *"${word%%=*}="* ]] || flags+=("$word")
	done
	said=$("$home/versions/$version/kubelet" --version "${flags[@]}" 2>&1) ||
		fail "kubelet $version would not start: $(grep -om1 'unknown flag: [-a-z_]*' <<<"$said" || echo 'it refuses a flag of the running one')" \
			"take the flag out of /etc/default/kubelet, /var/lib/kubelet/kubeadm-flags.env or the unit, and restart the kubelet"
}

kubelet=$(path_of kubelet) || fail "the kubelet's unit runs no program of that name" "see systemctl cat kubelet"

rm -f "$home/fetched"
[[ ! -d $home/versions ]] || find "$home/versions" -mindepth 1 -maxdepth 1 ! -name "$version" -exec rm -rf {} +
prune_backups
etcd=0
if [[ $plane == true ]]; then
	# kubeadm copies etcd's data before it upgrades it, and pawl takes a snapshot.
	[[ ! -d $etcd_data/member ]] || read -r etcd _ < <(du -sm "$etcd_data/member/")
	need_space /etc/kubernetes/tmp $((etcd + etcd / 4))
fi
need_space "$home" $((1024 + 2 * etcd))
need_space "${kubelet%/*}" 256
[[ -z $(runtime_needs) ]] || { need_space /usr/local/bin 256 && need_space /opt/cni/bin 128; }

fetch_release "$home/versions/$version"
fetch_runtime "$home/versions/$version"
rm -rf "$home/pushed"
check_runtime "$home/versions/$version"
check_kubelet_flags
pull_release "$home/versions/$version/kubeadm"
[[ $rehearse == false || -f $home/operation ]] || rehearse_upgrade
put "$home/fetched" <<<"$version"
