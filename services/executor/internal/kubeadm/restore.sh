# shellcheck shell=bash
# Makes a blank host the only control plane of the cluster that an archive holds.
: "${files?}" "${kubernetes?}" "${config?}" "${digest?}" "${lineage?}" "${sent?}" "${name?}" "${provider_id?}" "${taints?}" "${role?}"

! holds_cluster || retry "the host holds a cluster, so nothing was restored on it" "run the same command again"
validate_config
run_kubeadm init phase preflight --config "$config"

mark restore-begun "$digest"
place_data "$sent"
place_keys
[[ ! -f $files/host/paths ]] || {
	number=0
	while IFS= read -r path; do
		[[ ! -f $path ]] || cmp -s "$files/host/$number" "$path" || cp -p --backup=numbered "$path" "$path.before-restore"
		number=$((number + 1))
	done <"$files/host/paths"
}
# Where both have a file, the archive's goes with its flags. The next comparison shows the difference.
set_up_new_node
place_files
place_static_pods
systemctl enable kubelet
# The cluster has all that the other phases would store.
run_kubeadm init --config "$config" --skip-phases \
	preflight,wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command
await_api

# A Node cannot move to another server.
was=$(admin get node "$name" --ignore-not-found -o 'jsonpath={.spec.providerID}')
if [[ -n $was && -n $provider_id && $was != "$provider_id" ]]; then
	insist admin delete node "$name" --ignore-not-found
	systemctl restart kubelet
fi
forget_the_past "$name"

wait_for 60 kubelet_ready || diagnose "the kubelet is not running"
insist admin get node "$name"
if [[ -z $(admin get nodes -l "$role" -o name) ]]; then
	while read -r taint; do
		[[ -z $taint ]] || insist admin taint node "$name" --overwrite "$taint"
	done <<<"$taints"
	insist admin label node "$name" --overwrite "$role=" node.kubernetes.io/exclude-from-external-load-balancers=
fi
# Until 1.34, this is where kubeadm's upgrades look.
[[ -f /var/lib/kubelet/instance-config.yaml ]] ||
	insist admin annotate node "$name" --overwrite kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock

# kubeadm points the kubelet at its renewed certificate only if that file is there.
wait_for 30 test -e /var/lib/kubelet/pki/kubelet-client-current.pem || true
run_kubeadm init phase kubelet-finalize all --config "$config"
keep_both_cas
record_lineage "$lineage"
settle
