# shellcheck shell=bash
# Gives kube-proxy new settings. Its DaemonSet stops at the first pod that does not come up.
: "${kubernetes?}" "${config?}"

export KUBECONFIG=$kubernetes/admin.conf
validate_config
run_kubeadm init phase addon kube-proxy --config "$config"
kubectl -n kube-system rollout restart daemonset kube-proxy
say "waiting for kube-proxy on each node"

restarted() { kubectl -n kube-system get daemonset kube-proxy -o 'jsonpath={.status.updatedNumberScheduled}'; }

# It may take as long as it likes, so long as it reaches another node every five minutes.
reached=none
until kubectl -n kube-system rollout status daemonset kube-proxy --timeout 5m; do
	[[ $(restarted) != "$reached" ]] || fail "kube-proxy does not come up with its new settings" \
		"see kubectl -n kube-system get pods -l k8s-app=kube-proxy; reverting the manifest repairs it"
	reached=$(restarted)
done
