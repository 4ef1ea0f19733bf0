# shellcheck shell=bash
# Upgrades etcd and the control plane, and leaves the kubelet for later.
: "${home?}" "${files?}" "${kubernetes?}" "${config?}" "${version?}" "${api?}" "${ignore?}" "${settings?}" "${addons?}" "${phased?}" "${stored_etcd_data?}"

release=$home/versions/$version
[[ -x $release/kubeadm ]] || retry "the host has not fetched $version" "run pawl plan"
system_path=$PATH
PATH=$release:$PATH

if grep -qs '^upgrade-plane begun' "$home/operation"; then
	[[ -d $home/undo ]] || save_configuration
	# That check wants a Job run in 15 seconds, by controllers that may just have been restarted.
	[[ $ignore == all ]] || ignore+=${ignore:+,}CreateJob
else
	try_flags "$release/kubeadm" # the settings may have changed since the fetch
	save_configuration
fi
put "$home/undo/brought" <<<"$settings"
operate upgrade-plane begun "${version#v}"
outwait_back_off "$api"

ask() { answer=$(kubectl --kubeconfig "$kubernetes/admin.conf" --server "https://$api" --request-timeout 10s -n kube-system get "$@"); }

# upgrade_addons finishes what kubeadm does once every API server has the same image.
upgrade_addons() {
	local images addon
	wait_for 60 ask pods -l component=kube-apiserver -o 'jsonpath={range .items[*]}{.spec.containers[0].image}{"\n"}{end}' ||
		retry "the API servers' pods cannot be listed" "see pawl status"
	images=$(sort -u <<<"$answer")
	if grep -qvF ":$version" <<<"$images"; then
		rm "$home/addon-edits"
		return
	fi
	# kubeadm mistakes an API server with an image from another registry for one that is not
	# upgraded yet, and skips the add-ons.
	[[ $images != *$'\n'* ]] || for addon in $addons; do run_kubeadm init phase addon "$addon" --config "$config"; done
	restore_addon_edits
}

wait_for 60 ask configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' ||
	fail "kubeadm's stored configuration cannot be read" "see pawl status"
stored=$(sed -n 's/^kubernetesVersion: //p' <<<"$answer")

keep_modes
keep_proxy
place_files missing
save_addon_edits
# kubeadm copies the folder that its configuration names, even if etcd's data has moved.
(umask 077 && mkdir -p "$files/patches" "$stored_etcd_data")
etcd_before=$(stat -c %i "$kubernetes/manifests/etcd.yaml")

# The first control plane moves the whole cluster's configuration, and the others follow it.
how=(apply --yes "$version")
if [[ $stored == "$version" ]]; then
	how=(node)
	# The first may have been cut short before this phase, which grants the rights that the new release needs.
	[[ $phased == false ]] || run_kubeadm upgrade apply phase bootstrap-token "$version"
fi
flags=(--patches "$files/patches" ${ignore:+"--ignore-preflight-errors=$ignore"})
status=0
try_kubeadm upgrade "${how[@]}" "${flags[@]}" || status=$?
if [[ $(kubeadm_error) == *'addon/coredns: unable to get list of changes'* ]]; then
	# The manifest has waived kubeadm's checks of CoreDNS, and kubeadm stops at it all the same.
	say "leaving CoreDNS as it is, since kubeadm does not know its version"
	addons=${addons/coredns/}
	run_kubeadm upgrade node --skip-phases addon/coredns "${flags[@]}"
else
	conclude_kubeadm upgrade "$status"
fi
upgrade_addons
PATH=$system_path
install_companion "$release" cri-tools
install_program "$release" kubeadm
install_program "$release" kubectl
# kubeadm leaves alone an etcd that is newer than its own. Its settings are then still to do.
[[ $(stat -c %i "$kubernetes/manifests/etcd.yaml") != "$etcd_before" ]] || settings=$(grep -v '^etcd ' <<<"$settings")
spare_etcd_version
prune_backups
restart_virtual
record_settings
operate upgrade-plane changed "${version#v}"
