# shellcheck shell=bash
# Keeps what was edited by hand in the objects of CoreDNS and kube-proxy while kubeadm replaces them.
: "${home?}" "${files?}" "${kubernetes?}"

# save_addon_edits appends to the edits that an interrupted job saved, since the objects may
# have lost those by now.
save_addon_edits() {
	{ cat "$home/addon-edits" "$files/addon-edits" 2>/dev/null || true; } | put "$home/addon-edits" 600
}

restore_addon_edits() {
	local kind name type patch
	while read -r kind name type patch; do
		base64 -d <<<"$patch" >"$files/patch.json"
		wait_for 60 kubectl --kubeconfig "$kubernetes/admin.conf" --request-timeout 10s -n kube-system \
			patch "$kind" "$name" --type "$type" --patch-file "$files/patch.json" ||
			fail "kubeadm has replaced the $kind $name, and what was edited in it could not be put back" \
				"correct what the output shows, and run again; the edits are kept in $home/addon-edits"
	done <"$home/addon-edits"
	rm "$home/addon-edits"
}
