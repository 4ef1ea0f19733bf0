# shellcheck shell=bash
# Runs the phases of init that use the API. Each creates or updates.
: "${config?}" "${digest?}"

marked init-waiting init-finishing || retry "the host has no init to finish" "run pawl plan"
# From here on the cluster can be used, so it is never again wiped without consent.
mark init-finishing "$digest"
run_kubeadm init --config "$config" --skip-token-print \
	--skip-phases preflight,certs,kubeconfig,etcd,control-plane,kubelet-start,wait-control-plane,upload-certs,show-join-command
place_static_pods
settle
