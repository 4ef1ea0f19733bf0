# shellcheck shell=bash
# Cleans up an init of pawl's that nobody can have used.
: "${kubernetes?}"

marked init-begun init-waiting || retry "the host has no unused init" "run pawl plan"
# admin.conf has no rights until init is finished, as someone may have done by hand.
if kubectl --kubeconfig "$kubernetes/admin.conf" --request-timeout 5s get nodes &>/dev/null; then
	mark init-finishing
	retry "someone has finished the init by hand, so it was not cleaned" "run pawl plan"
fi
mark init-begun unfinishable
wipe
unmark
