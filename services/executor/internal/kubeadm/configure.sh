# shellcheck shell=bash
# Puts the step's parts of the settings in force, and restarts only what they belong to.
: "${home?}" "${files?}" "${kubernetes?}" "${config?}" "${digest?}" "${plane?}" "${overriding?}" "${edited?}" "${ports[*]?}"

# keep_unchanged_pods leaves a static pod as it is, with any edits, while its text in the manifest is as before.
keep_unchanged_pods() {
	local pod live sum
	for pod in "$files"/static-pods/*.yaml; do
		live=$kubernetes/manifests/${pod##*/}
		[[ -f $pod && -f $live ]] || continue
		sum=$(sed -nE 's|.*"pawl/digest":"([0-9a-f]+)".*|\1|p' "$pod")
		! grep -qE "pawl/digest\"?: *\"?$sum" "$live" || cp "$live" "$pod"
	done
}

if sets containerd && ! sha256sum --check --status "$home/containerd.sum"; then
	retry "containerd's configuration has just been edited, and would be replaced" "run pawl plan"
fi
if sets etcd; then pull_release kubeadm; fi
keep_modes
save_configuration
note_static_pods
keep_proxy
mkdir -p "$files/patches"
operate configure begun "$digest"

mapfile -t readers < <(readers)
printf '%s\n' "${readers[@]}" | put "$home/undo/readers"
set_up_host

if sets containerd; then
	trust_cas
	list_images kubeadm "$(kubeadm version -o short)"
	configure_runtime
fi
if [[ $plane == true ]]; then
	prune_files
	place_files missing
fi
if sets own-kubelet; then
	drop_kubelet_flags "$overriding"
	read_drop_ins
fi
if sets kubelet; then
	run_kubeadm upgrade node phase kubelet-config --patches "$files/patches"
	drop_kubelet_flags "$overriding"
	tune_kernel
	set_proxy kubelet
	systemctl restart kubelet
fi
if sets certificate; then
	# kubeadm keeps a certificate that exists. The API server reloads a new one by itself.
	rm -f "$kubernetes"/pki/apiserver.{crt,key}
	run_kubeadm init phase certs apiserver --config "$config"
	keep_both_cas
fi
if sets static-pods; then
	[[ $edited == *static-pods* ]] || keep_unchanged_pods
	place_static_pods
fi
if sets etcd; then run_kubeadm init phase etcd local --config "$config"; fi
for component in apiserver controller-manager scheduler; do
	if sets "kube-$component"; then run_kubeadm init phase control-plane "$component" --config "$config"; fi
done

# An API server reads its files only as it starts, so it is restarted even if its manifest was not edited.
if [[ $edited == *kube-apiserver* ]]; then restart_unchanged kube-apiserver; fi
services=()
for program in "${readers[@]}"; do
	if [[ -n ${ports[$program]:-} ]]; then restart_unchanged "$program"; elif ! sets "$program"; then services+=("$program"); fi
done
restart_services "${services[@]}"

# A kubelet that cannot start with its new settings stops no pod, so there is nothing to wait
# for. The probe reports the failure.
if ! sets kubelet && [[ " ${readers[*]} " != *" kubelet "* ]] || wait_for 30 kubelet_ready; then
	swap_static_pods
fi
record_settings
operate configure changed "$digest"
