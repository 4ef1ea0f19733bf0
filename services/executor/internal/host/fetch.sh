# shellcheck shell=bash
# Makes ready for an upgrade, and changes nothing that runs.
: "${home?}" "${version?}" "${plane?}" "${etcd_data?}"

# need_space DIR MIB
need_space() {
	local free
	mkdir -p "$1"
	free=$(df -Pm "$1" | { read -r _ && read -r _ _ _ free _ && echo "$free"; })
	((free >= $2)) || fail "$1 has $free MiB free, and the upgrade needs $2" "make room there"
}

kubelet=$(path_of kubelet) || fail "the kubelet's unit runs no program of that name" "see systemctl cat kubelet"

rm -f "$home/fetched"
[[ ! -d $home/versions ]] || find "$home/versions" -mindepth 1 -maxdepth 1 ! -name "$version" -exec rm -rf {} +
prune_backups
etcd=0
if [[ $plane == true ]]; then
	# kubeadm copies etcd's data before it upgrades it, and pawl takes a snapshot.
	read -r etcd _ < <(du -sm "$etcd_data/member/")
	need_space /etc/kubernetes/tmp $((etcd + etcd / 4))
fi
need_space "$home" $((1024 + 2 * etcd))
need_space "${kubelet%/*}" 256

fetch_release "$home/versions/$version"
pull_release "$home/versions/$version/kubeadm"
put "$home/fetched" <<<"$version"
