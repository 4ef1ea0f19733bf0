# shellcheck shell=bash
# Undoes leave_etcd.sh on a control plane whose member was not removed after all.
: "${home?}" "${kubernetes?}" "${api?}"

grep -qs '^remove begun' "$home/operation" || exit 0
restore_configuration
# The next probe shows whether the API server came back.
! systemctl is-active --quiet kubelet || wait_for 60 api_ready "$api" || true
if [[ -f $home/undo/operation ]]; then
	copy "$home/undo/operation" "$home/operation"
else
	rm -f "$home/operation"
fi
rm -rf "$home/undo"
[[ ! -d $home/undo.earlier ]] || mv "$home/undo.earlier" "$home/undo"
