# shellcheck shell=bash
# Prepares the host for an upgrade, and changes nothing that runs.
: "${home?}" "${files?}" "${step?}" "${version?}" "${plane?}" "${rehearse?}" "${ignore?}" "${etcd_data?}" "${removed_flags?}"
: "${repository?}" "${kube_proxy?}"
declare program_path
declare -a runtime_needs
declare -A checksums_url

release=$home/versions/$version

# need_space DIR MIB
need_space() {
	local free
	[[ -d $1 ]] || mkdir -p "$1"
	free=$(stat -fc '%a * %S' "$1/")
	free=$((free >> 20))
	((free >= $2)) || fail "$1 has $free MiB free, and the upgrade needs $2" "make room there"
}

# make_room deletes what earlier upgrades have left, and sets $runtime_needs.
make_room() {
	local other etcd=0
	path_of kubelet || fail "the kubelet's unit runs no program of that name" "see systemctl cat kubelet"
	[[ ! -e $home/fetched ]] || rm "$home/fetched"
	for other in "$home"/versions/*; do
		[[ ! -e $other || $other == */"$version" ]] || rm -rf "$other"
	done
	prune_backups
	if [[ $plane == true ]]; then
		# kubeadm copies etcd's data before it upgrades it, and pawl takes a snapshot.
		[[ ! -d $etcd_data/member ]] || read -r etcd _ < <(du -sm "$etcd_data/member/")
		need_space /etc/kubernetes/tmp $((etcd + etcd / 4))
	fi
	need_space "$home" $((1024 + 2 * etcd))
	need_space "${program_path%/*}" 256
	find_needs
	((${#runtime_needs[@]} == 0)) || { need_space /usr/local/bin 256 && need_space /opt/cni/bin 128; }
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
	PATH=$release:$PATH try_kubeadm upgrade apply phase preflight "$version" --yes "--ignore-preflight-errors=$ignore" ||
		fail_on_preflight "kubeadm would refuse the upgrade" 'CoreDNS[A-Za-z]+|CreateJob|SystemVerification'
}

# read_kubelet_flags sets $kubelet_flags to those of the one that runs, and fails if none does.
read_kubelet_flags() { mapfile -d '' -s 1 kubelet_flags 2>/dev/null <"/proc/$(systemctl show -p MainPID --value kubelet)/cmdline"; }

# check_kubelet_flags has the new kubelet read the flags of the one that runs. With --version it does no more
# than that. A removed flag that is in none of the operator's files is kubeadm's, and the upgrade drops it.
check_kubelet_flags() {
	local word said own flags=()
	own=$(systemctl cat kubelet; cat /etc/{default,sysconfig}/kubelet 2>/dev/null) || true
	read_kubelet_flags || return 0
	for word in "${kubelet_flags[@]}"; do
		[[ $word =~ ^--(${removed_flags// /|})= && $own != *"${word%%=*}="* ]] || flags+=("$word")
	done
	said=$("$release/kubelet" --version "${flags[@]}" 2>&1) ||
		fail "kubelet $version would not start: $(grep -om1 'unknown flag: [-a-z_]*' <<<"$said" || echo 'it refuses a flag of the running one')" \
			"take the flag out of /etc/default/kubelet, /var/lib/kubelet/kubeadm-flags.env or the unit, and restart the kubelet"
}

# is_plain succeeds if the new programs could find fault with nothing here that another worker lacks.
is_plain() {
	local word usual='^--((bootstrap-)?kubeconfig|config|node-ip|hostname-override|container-runtime-endpoint|cloud-provider|provider-id|node-labels)='
	! package_of kubelet >/dev/null && ((${#runtime_needs[@]} == 0)) && read_kubelet_flags || return 1
	for word in "${kubelet_flags[@]}"; do [[ $word =~ $usual ]] || return 1; done
}

fetch_images() {
	pull_release "$release/kubeadm"
	[[ $plane == false || -f $home/operation ]] || try_flags "$release/kubeadm"
	[[ $rehearse == false || -f $home/operation ]] || rehearse_upgrade
}

fetch_rest() {
	fetch_programs "$release" kubelet kubectl
	fetch_companions "$release"
	fetch_runtime "$release"
	rm -rf "$home/pushed"
	check_runtime "$release"
	check_kubelet_flags
}

make_room
# Without kube-proxy there is no small image by which to try the registry.
if [[ $step == check-fetch && $kube_proxy != false ]] && is_plain; then
	download "${checksums_url[kubelet]}" "$files/sum"
	# kube-proxy is replaced as soon as the last control plane has been upgraded.
	pull_images "$repository/kube-proxy:$version"
	exit
fi
say "downloading Kubernetes $version"
fetch_programs "$release" kubeadm
side_by_side fetch_images fetch_rest
put "$home/fetched" <<<"$version"
