# shellcheck shell=bash
# Brings a Kubernetes release's binaries and images to the host.
: "${home?}" "${files?}" "${version?}" "${mirror?}" "${plane?}" "${images?}" "${pushed?}"
: "${repository?}" "${etcd_repository?}" "${etcd_tag?}" "${dns_repository?}" "${dns_tag?}" "${kube_proxy?}"

download() {
	local said status=0 cure source='mirrors.binaries (or --mirror-binaries or PAWL_MIRROR_BINARIES, which win over it)'
	said=$(with_host_proxy curl -fsSL --retry 4 --connect-timeout 15 --speed-limit 1024 --speed-time 60 "$@" 2>&1) || status=$?
	case $status in
	0) return 0 ;;
	22) cure="check that Kubernetes $version exists, and that the server of $source has it" ;;
	23) cure="make room on the host for ${*: -1}" ;;
	60 | 77) cure="add the CA of that server, or of the proxy on the way, to trustedCAs" ;;
	*) cure="let the host reach that server; or set proxy.https, $source, or mirrors.push" ;;
	esac
	! only_host_proxy || ((status == 22 || status == 23)) || cure="check the proxy in the host's own environment, such as /etc/environment, which the download uses; otherwise $cure"
	fail "could not download $1: ${said##*$'\n'}" "$cure"
}

has_sum() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

# download_binary DIR NAME
download_binary() {
	local arch=amd64 url sum new=$1/.$2.pawl-new
	[[ $(uname -m) != aarch64 ]] || arch=arm64
	url=$mirror/release/$version/bin/linux/$arch/$2
	if [[ -n $pushed ]]; then
		sed -n "s/^$2 //p" <<<"$pushed" >"$files/sum"
	else
		download "$url.sha256" -o "$files/sum"
	fi
	read -r sum _ <"$files/sum" || true
	! has_sum "$1/$2" "$sum" || [[ ! -x $1/$2 ]] || return 0
	if [[ -z $pushed ]]; then
		download "$url" -o "$new"
	elif ! gzip -dc <"$home/pushed/$2.$sum" >"$new"; then
		rm -f "$new" "$home/pushed/$2.$sum"
		retry "the $2 that pawl sent could not be unpacked" "check the room in $1"
	fi
	if ! has_sum "$new" "$sum"; then
		rm -f "$new"
		fail "$url does not have its published SHA-256" "check the mirror, and any proxy on the way"
	fi
	chmod 755 "$new"
	sync "$new"
	mv -f "$new" "$1/$2"
}

programs=(kubeadm kubelet)
[[ $plane == false ]] || programs+=(kubectl)

# download_release DIR
download_release() {
	local program
	say "downloading Kubernetes $version"
	mkdir -p "$1"
	for program in "${programs[@]}"; do download_binary "$1" "$program"; done
	rm -rf "$home/pushed"
}

# fetch_release DIR gets each program from where the host's own came from.
fetch_release() {
	local program from switched=
	say "downloading Kubernetes $version"
	mkdir -p "$1"
	for program in kubeadm kubelet kubectl; do
		from=$(installed_from "$program")
		if [[ $from == binary ]]; then
			[[ " ${programs[*]} " != *" $program "* ]] || download_binary "$1" "$program"
			continue
		fi
		if [[ -z $switched ]]; then
			switch_repository
			# One broken source must not stop an upgrade that does not need it.
			[[ $from != deb ]] || apt_get update || true
			switched=yes
		fi
		"fetch_$from" "$1" "$program"
	done
	rm -rf "$home/pushed"
}

# override IMAGE REPOSITORY TAG prints the image with its repository and tag replaced, where
# those are not empty.
override() {
	local name=${1##*/}
	echo "${2:-${1%/*}}/${name%%:*}:${3:-${name#*:}}"
}

# list_images KUBEADM VERSION prints those that this kubeadm wants, as the cluster has it configured.
list_images() {
	local image dns=$dns_repository
	[[ $dns != registry.k8s.io ]] || dns+=/coredns
	"$1" config images list --kubernetes-version "$2" --image-repository "$repository" | while read -r image; do
		case ${image##*/} in
		etcd:*) override "$image" "$etcd_repository" "$etcd_tag" ;;
		coredns:*) override "$image" "$dns" "$dns_tag" ;;
		kube-proxy:*) [[ $kube_proxy == false ]] || echo "$image" ;;
		*) echo "$image" ;;
		esac
	done
}

# pull_release KUBEADM pulls the images that this kubeadm wants on a node of this role.
pull_release() {
	local listed wanted
	listed=$(list_images "$1" "$version")
	[[ $plane == true ]] || listed=$(grep -E '/(pause|kube-proxy|coredns):' <<<"$listed")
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
