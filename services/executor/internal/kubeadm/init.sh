# shellcheck shell=bash
# Starts the first control plane. It makes no API call, so it needs no endpoint.
: "${kubernetes?}" "${config?}" "${digest?}" "${api?}"

skip=wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command

validate_config
if ! holds_cluster; then
	mark init-begun "$digest"
	set_up_new_node
	place_files
	place_static_pods init-pods
	systemctl enable kubelet
	run_kubeadm init --config "$config" --skip-phases "$skip"
elif marked init-begun init-waiting; then
	# kubeadm reuses the certificates that are whole. Its preflight would refuse them.
	set_up_new_node
	place_files missing
	place_static_pods init-pods
	systemctl enable kubelet
	status=0
	try_kubeadm init --config "$config" --skip-phases "preflight,$skip" || status=$?
	((status <= 128)) || exit "$status"
	if ((status != 0)); then
		mark init-begun unfinishable
		retry "kubeadm could not finish the earlier init: $(kubeadm_error)" "apply again, which cleans the host and starts afresh"
	fi
else
	retry "the host holds a cluster" "find out whose it is"
fi

say "waiting for the API server on the host"
await_own_api 240 "$api"
mark init-waiting "$digest"
