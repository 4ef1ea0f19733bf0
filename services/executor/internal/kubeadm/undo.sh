# shellcheck shell=bash
# Keeps a node's configuration from before a change, so that it can be put back
# with no API.
: "${home?}" "${kubernetes?}"

declare -rA ports=([etcd]=2379 [kube-apiserver]=6443 [kube-controller-manager]=10257 [kube-scheduler]=10259)

# configuration lists the files that a change may touch, whether or not they exist.
configuration() {
	printf '%s\n' /etc/containerd/config.toml {/usr/local/share/ca-certificates,/etc/pki/ca-trust/source/anchors}/pawl.crt \
		/etc/systemd/system/{containerd,kubelet}.service.d/20-pawl-proxy.conf \
		/var/lib/kubelet/{config.yaml,kubeadm-flags.env} "$kubernetes"/pki/apiserver.{crt,key} \
		"$kubernetes"/manifests/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.yaml
	find {,"$home/undo"}/etc/containerd/certs.d -name hosts.toml -printf '/etc/containerd/certs.d/%P\n' 2>/dev/null || true
	cat "$home/static-pods" "$home/undo$home/static-pods" 2>/dev/null | sed "s|^|$kubernetes/manifests/|" || true
	placed_paths {,"$home/undo"}"$home/setup/files"
	printf '%s\n' "$home"/{static-pods,settings,containerd.sum,setup/files}
}

copy() {
	local mode
	mode=$(stat -c %a "$1")
	put "$2" "$mode" <"$1"
}

save_configuration() {
	local file pod present=()
	rm -rf "$home"/undo{,.new}
	# A new static pod of the manifest's may take the file of one that was placed by hand.
	for file in $(configuration) "$kubernetes"/manifests/*.yaml; do
		[[ ! -f $file || " ${present[*]} " == *" $file "* ]] || present+=("$file")
	done
	# The folder appears whole, since a job that is run again takes one that is there.
	mkdir "$home/undo.new"
	(cd / && cp -L --parents --preserve=mode "${present[@]}" "$home/undo.new") # coreutils 9.1 fails from elsewhere
	find "$home/undo.new" -exec sync -d {} +
	commit "$home/undo.new" "$home/undo"
	for pod in "${!ports[@]}"; do listener "${ports[$pod]}"; done | put "$home/undo/processes"
}

restore_configuration() {
	local file saved
	saved=$(placed_paths "$home/undo$home/setup/files")
	for file in $(placed_paths "$home/setup/files"); do grep -qxF "$file" <<<"$saved" || release_file "$file"; done
	for file in $(configuration); do
		if [[ ! -f $home/undo$file ]]; then
			rm -f "$file"
		elif ! cmp -s "$home/undo$file" "$file"; then
			copy "$home/undo$file" "$file"
		fi
	done
}

# spare_etcd_version gives the saved copy of etcd's static pod the image that is in
# place, since an older etcd cannot start on data that a newer one has opened.
spare_etcd_version() {
	local saved=$home/undo$kubernetes/manifests/etcd.yaml image='[^ "]*/etcd:[^ "]*' old new text
	old=$(grep -om1 "$image" "$saved") && new=$(grep -om1 "$image" "$kubernetes/manifests/etcd.yaml") || return 0
	text=$(<"$saved")
	put "$saved" 600 <<<"${text//"$old"/"$new"}"
}
