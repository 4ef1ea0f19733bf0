# shellcheck shell=bash
# Stops the API server of a control plane that is about to leave etcd.
: "${home?}" "${kubernetes?}"

if ! grep -qs '^remove begun' "$home/operation"; then
	# An unfinished change keeps its own saved configuration, for a later rollback.
	[[ ! -f $home/operation || ! -d $home/undo || -d $home/undo.earlier ]] || mv "$home/undo" "$home/undo.earlier"
	save_configuration
	[[ ! -f $home/operation ]] || copy "$home/operation" "$home/undo/operation"
fi
operate remove begun
rm -f "$kubernetes/manifests/kube-apiserver.yaml"

api_stopped() { ! listens 6443; }

# If the kubelet is dead, the API server stops with the reset instead.
! systemctl is-active --quiet kubelet || wait_for 60 api_stopped || true
