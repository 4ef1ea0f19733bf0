# shellcheck shell=bash
# Brings a Kubernetes release's binaries and images to the host.
: "${version?}" "${plane?}" "${images?}" "${sandbox_image?}"
: "${repository?}" "${etcd_repository?}" "${etcd_tag?}" "${dns_repository?}" "${dns_tag?}" "${kube_proxy?}"

programs=(kubeadm kubelet)
[[ $plane == false ]] || programs+=(kubectl)

# download_release DIR
download_release() {
	local program
	say "downloading Kubernetes $version"
	for program in "${programs[@]}"; do download_file "$1" "$program"; done
}

# fetch_release DIR gets each program from where the host's own came from.
fetch_release() {
	local program from switched=
	say "downloading Kubernetes $version"
	mkdir -p "$1"
	for program in kubeadm kubelet kubectl; do
		from=$(installed_from "$program")
		if [[ $from == binary ]]; then
			[[ " ${programs[*]} " != *" $program "* ]] || download_file "$1" "$program"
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

pause_image() { list_images kubeadm "$(kubeadm version -o short)" | grep /pause:; }

# pull_release KUBEADM pulls the images that this kubeadm wants on a node of this role.
pull_release() {
	local listed wanted
	listed=$(list_images "$1" "$version")
	[[ $plane == true ]] || listed=$(grep -E '/(pause|kube-proxy|coredns):' <<<"$listed")
	say "pulling images"
	read -rd '' -a wanted <<<"$listed $sandbox_image $images" || true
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
