# shellcheck shell=bash
# Puts the step's parts of the settings in force, and restarts only what they belong to.
: "${home?}" "${files?}" "${kubernetes?}" "${config?}" "${digest?}" "${plane?}" "${overriding?}"

if sets containerd && ! sha256sum --check --status "$home/containerd.sum"; then
	retry "containerd's configuration has just been edited, and would be replaced" "run pawl plan"
fi
if sets etcd; then pull_release kubeadm; fi
save_configuration
note_static_pods
keep_proxy
mkdir -p "$files/patches"
operate configure begun "$digest"

if sets containerd; then
	trust_cas
	configure_runtime
fi
if [[ $plane == true ]]; then
	prune_files
	place_files missing
fi
if sets kubelet; then
	run_kubeadm upgrade node phase kubelet-config --patches "$files/patches"
	drop_kubelet_flags "$overriding"
	set_kubelet_sysctls
	set_proxy kubelet
	systemctl restart kubelet
fi
if sets certificate; then
	# kubeadm keeps a certificate that exists. The API server reloads a new one by itself.
	rm -f "$kubernetes"/pki/apiserver.{crt,key}
	run_kubeadm init phase certs apiserver --config "$config"
fi
if sets static-pods; then place_static_pods; fi
if sets etcd; then run_kubeadm init phase etcd local --config "$config"; fi
for component in apiserver controller-manager scheduler; do
	if sets "kube-$component"; then run_kubeadm init phase control-plane "$component" --config "$config"; fi
done

# A kubelet that its new settings keep from starting will stop no pod. The probe says so.
if ! sets kubelet || wait_for 30 kubelet_ready; then
	await_static_pods
fi
record_settings
operate configure changed "$digest"
