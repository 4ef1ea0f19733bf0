# shellcheck shell=bash
# Joins a host that holds no cluster. A control plane brings the cluster's keys.
: "${config?}" "${digest?}" "${lineage?}" "${modes?}"

! holds_cluster || retry "the host already holds a cluster, so it was not joined" "run pawl plan"
validate_config
mark join-begun "$digest"
record_lineage "$lineage"
keep_modes "$modes"
set_up_new_node
place_keys
place_files
systemctl enable kubelet
run_kubeadm join --config "$config"
keep_both_cas
place_static_pods
settle
