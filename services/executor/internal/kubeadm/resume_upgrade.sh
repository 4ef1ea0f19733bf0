# shellcheck shell=bash
# Brings a control plane's API back after an upgrade that was cut short or failed.
: "${home?}" "${kubernetes?}" "${api?}" "${settings?}"

pods=(etcd kube-apiserver kube-controller-manager kube-scheduler)

# kubeadm moves a manifest away before it moves the new one in, and a kill can come between.
for pod in "${pods[@]}"; do
	backups=("$kubernetes"/tmp/kubeadm-backup-manifests-*/"$pod.yaml")
	[[ -f $kubernetes/manifests/$pod.yaml ]] || put "$kubernetes/manifests/$pod.yaml" 600 <"${backups[-1]}"
done
# A kill can also come after kubeadm has removed the runtime's socket from the Node, and
# before it has written it here.
[[ -f /var/lib/kubelet/instance-config.yaml ]] ||
	put /var/lib/kubelet/instance-config.yaml <<<'containerRuntimeEndpoint: unix:///run/containerd/containerd.sock'

if [[ -f $home/undo/brought && $(<"$home/undo/brought") != "$(echo -n "$settings")" ]] && ! wait_for 10 api_ready "$api"; then
	say "the upgrade brought settings that the manifest no longer has; putting back the static pods from before it"
	spare_etcd_version
	note_pods_to_restore
	for pod in "${pods[@]}"; do
		copy "$home/undo$kubernetes/manifests/$pod.yaml" "$kubernetes/manifests/$pod.yaml"
	done
	swap_static_pods
fi
outwait_back_off "$api"
