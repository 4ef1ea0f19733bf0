# shellcheck shell=bash
# Puts back the configuration that the node had before its operation.
: "${home?}"

[[ -d $home/undo ]] || fail "the host has no saved configuration" "correct its files in /etc/kubernetes/manifests by hand, or join it afresh with --replace"
note_pods_to_restore
operate roll-back begun
anchors() { cat {/usr/local/share/ca-certificates,/etc/pki/ca-trust/source/anchors}/pawl.crt 2>/dev/null || true; }
before=$(anchors)
restore_configuration
[[ -z $before$(anchors) ]] || update_trust
systemctl daemon-reload
systemctl restart containerd
systemctl restart kubelet
swap_static_pods
operate roll-back changed
