# shellcheck shell=bash
# Gives kube-proxy new settings. Its DaemonSet stops at the first pod that does not come up.
: "${kubernetes?}" "${config?}"

export KUBECONFIG=$kubernetes/admin.conf
validate_config
save_addon_edits
run_kubeadm init phase addon kube-proxy --config "$config"
restore_addon_edits
# kubeadm's pods have no probe, so one that crashes after a second would count as up.
kubectl -n kube-system patch daemonset kube-proxy -p \
	'{"spec": {"minReadySeconds": 10, "template": {"metadata": {"annotations": {"pawl/restarted": "'"$(date +%s)"'"}}}}}'
say "waiting for kube-proxy on each node"

restarted() { kubectl -n kube-system get daemonset kube-proxy -o 'jsonpath={.status.updatedNumberScheduled}'; }

# The rollout has no overall timeout, but must reach another node every five minutes.
reached=none
until kubectl -n kube-system rollout status daemonset kube-proxy --timeout 5m; do
	[[ $(restarted) != "$reached" ]] || fail "kube-proxy does not come up on some node, which is down or refuses its new settings" \
		"see kubectl -n kube-system get pods -l k8s-app=kube-proxy; reverting the manifest takes the settings back"
	reached=$(restarted)
done
