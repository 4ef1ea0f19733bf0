# shellcheck shell=bash
# Brings a Kubernetes release's binaries and images to the host.
: "${files?}" "${version?}" "${mirror?}" "${plane?}" "${etcd_tag?}" "${images?}"

download() {
	curl -fsSL --retry 4 --connect-timeout 15 --speed-limit 1024 --speed-time 60 "$@" ||
		fail "could not download $1" "check the version, and that the host can reach mirrors.binaries"
}

has_sum() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

# download_binary DIR NAME
download_binary() {
	local arch=amd64 url sum new=$1/.$2.pawl-new
	[[ $(uname -m) != aarch64 ]] || arch=arm64
	url=$mirror/release/$version/bin/linux/$arch/$2
	download "$url.sha256" -o "$files/sum"
	read -r sum _ <"$files/sum" || true
	! has_sum "$1/$2" "$sum" || [[ ! -x $1/$2 ]] || return 0
	download "$url" -o "$new"
	if ! has_sum "$new" "$sum"; then
		rm -f "$new"
		fail "$url does not have its published SHA-256" "check the mirror, and any proxy on the way"
	fi
	chmod 755 "$new"
	sync "$new"
	mv -f "$new" "$1/$2"
}

# download_release DIR
download_release() {
	say "downloading Kubernetes $version"
	mkdir -p "$1"
	download_binary "$1" kubeadm
	download_binary "$1" kubelet
	[[ $plane == false ]] || download_binary "$1" kubectl
}

# pull_release KUBEADM pulls the images that this kubeadm wants on a node of this role.
pull_release() {
	local listed wanted
	listed=$("$1" config images list --kubernetes-version "$version")
	[[ $plane == true ]] || listed=$(grep -E '/(pause|kube-proxy|coredns):' <<<"$listed")
	[[ -z $etcd_tag ]] || listed=$(sed -E "s|/etcd:.*|/etcd:$etcd_tag|" <<<"$listed")
	say "pulling images"
	read -rd '' -a wanted <<<"$listed $images" || true
	pull_images "${wanted[@]}"
}

# prune_backups keeps the newest of the copies that each kubeadm upgrade leaves.
prune_backups() {
	local kind
	[[ -d /etc/kubernetes/tmp ]] || return 0
	for kind in kubeadm-backup-etcd- kubeadm-backup-manifests- kubeadm-kubelet-config; do
		find /etc/kubernetes/tmp -mindepth 1 -maxdepth 1 -name "$kind*" -printf '%T@ %p\n' | sort -rn | tail -n +2 |
			while read -r _ old; do rm -rf --one-file-system "$old"; done
	done
}
