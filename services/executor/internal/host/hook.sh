# shellcheck shell=bash
# Runs the operator's hook, one at a time on a host.
: "${home?}" "${files?}" "${name?}" "${seconds?}" "${PAWL_CLUSTER?}" "${PAWL_NODE?}" "${PAWL_OPERATION?}"

export PAWL_CLUSTER PAWL_NODE PAWL_OPERATION
[[ ! -f /etc/kubernetes/admin.conf ]] || export KUBECONFIG=/etc/kubernetes/admin.conf
status=0
# What the hook leaves running must not hold pawl's locks.
with_host_proxy flock -o "$home/hook.lock" timeout -k 10 "$seconds" bash -e "$files/hook" 8>&- 9>&- || status=$?
((status != 124)) || fail "the $name hook did not end within $seconds seconds" "correct it, or raise its timeout"
((status == 0)) || fail "the $name hook exited with status $status" "correct what its output shows"
