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

# fetch_programs DIR PROGRAM... gets each from where the host's own came from.
fetch_programs() {
	local program from
	[[ -d $1 ]] || mkdir -p "$1"
	for program in "${@:2}"; do
		if ! from=$(package_of "$program"); then
			[[ " ${programs[*]} " != *" $program "* ]] || download_file "$1" "$program"
			continue
		fi
		if [[ -z ${switched:-} ]]; then
			switch_repository
			# One broken source must not stop an upgrade that does not need it.
			[[ $from != deb ]] || apt_get update || true
			switched=yes
		fi
		"fetch_$from" "$1" "$program"
	done
}

# want_image IMAGE REPOSITORY TAG adds the image with its repository and tag replaced, where those are not empty.
want_image() {
	local name=${1##*/}
	wanted_images+=("${2:-${1%/*}}/${name%%:*}:${3:-${name#*:}}")
}

# list_images KUBEADM VERSION sets $wanted_images to those that this kubeadm wants on a node of
# this role, as the cluster has it configured, and $pause to that image.
list_images() {
	local listed image dns=$dns_repository
	[[ ${listed_by:-} != "$*" ]] || return 0
	listed_by=$*
	[[ $dns != registry.k8s.io ]] || dns+=/coredns
	listed=$("$1" config images list --kubernetes-version "$2" --image-repository "$repository")
	wanted_images=()
	for image in $listed; do
		case ${image##*/} in
		pause:*) wanted_images+=("$image") pause=$image ;;
		coredns:*) want_image "$image" "$dns" "$dns_tag" ;;
		kube-proxy:*) [[ $kube_proxy == false ]] || wanted_images+=("$image") ;;
		etcd:*) [[ $plane == false ]] || want_image "$image" "$etcd_repository" "$etcd_tag" ;;
		*) [[ $plane == false ]] || wanted_images+=("$image") ;;
		esac
	done
	: "${pause?}"
}

# pull_release KUBEADM pulls its images, and the manifest's own.
pull_release() {
	local own
	list_images "$1" "$version"
	say "pulling images"
	read -ra own <<<"$sandbox_image $images"
	pull_images "${wanted_images[@]}" "${own[@]}"
}

# prune_backups keeps the newest of the copies that each kubeadm upgrade leaves.
prune_backups() {
	local kind all
	for kind in kubeadm-backup-etcd- kubeadm-backup-manifests- kubeadm-kubelet-config; do
		all=("/etc/kubernetes/tmp/$kind"*)
		((${#all[@]} > 1)) || continue
		find /etc/kubernetes/tmp -mindepth 1 -maxdepth 1 -name "$kind*" -printf '%T@ %p\n' | sort -rn | tail -n +2 |
			while read -r _ old; do rm -rf --one-file-system "$old"; done
	done
}
