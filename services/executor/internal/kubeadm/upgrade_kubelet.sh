# shellcheck shell=bash
# Upgrades the kubelet and the runtime. The node may skip the release whose kubeadm would have removed a flag, so this does.
: "${home?}" "${files?}" "${version?}" "${plane?}" "${ignore?}" "${overriding?}" "${removed_flags?}"

release=$home/versions/$version
if [[ ! -x $release/kubelet ]] || ! has_runtime "$release"; then
	rm -f "$home/fetched"
	retry "the host has not fetched all that $version needs" "run pawl plan"
fi
operate upgrade-kubelet begun "${version#v}"
keep_modes

install_companion "$release" cri-tools
install_companion "$release" kubernetes-cni
install_program "$release" kubeadm
mkdir -p "$files/patches"
if [[ $plane == true ]]; then
	run_kubeadm upgrade node phase kubelet-config --patches "$files/patches"
else
	run_kubeadm upgrade node --patches "$files/patches" ${ignore:+"--ignore-preflight-errors=$ignore"}
	[[ ! -f $release/kubectl ]] || install_program "$release" kubectl
fi
upgrade_runtime "$release"
install_program "$release" kubelet
drop_kubelet_flags "$overriding $removed_flags"
tune_kernel
set_proxy kubelet
systemctl restart kubelet

prune_backups
record_settings
operate upgrade-kubelet changed "${version#v}"
rm -rf "$home/fetched" "$home/versions" "$home/prepared"
