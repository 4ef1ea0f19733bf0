# shellcheck shell=bash
# Puts back the configuration that the node had before its operation.
: "${home?}" "${ports[*]?}"

[[ -d $home/undo ]] || fail "the host has no saved configuration" "correct its files in /etc/kubernetes/manifests by hand, or join it afresh with --replace"
readers=()
[[ ! -f $home/undo/readers ]] || read -rd '' -a readers <"$home/undo/readers" || true
for program in "${readers[@]}"; do
	[[ -z ${ports[$program]:-} ]] || : >"$home/undo/swapping-$program"
done
note_pods_to_restore
operate roll-back begun
anchors() { cat {/usr/local/share/ca-certificates,/etc/pki/ca-trust/source/anchors}/pawl.crt 2>/dev/null || true; }
before=$(anchors)
restore_configuration
[[ -z $before$(anchors) ]] || update_trust
# None of these may keep the node from its programs. What is left shows in the next plan.
(settle_modules) || true
(settle_sysctl) || true
systemctl daemon-reload
systemctl restart containerd
systemctl restart kubelet
swap_static_pods
(settle_packages) || true
for program in "${readers[@]}"; do
	[[ $program == kubelet || $program == containerd ]] || (restart_services "$program") || true
done
operate roll-back changed
