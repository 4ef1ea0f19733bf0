# shellcheck shell=bash
# Puts back the configuration that the node had before its operation.

note_static_pods
spare_original_pods
operate roll-back begun
restore_configuration
systemctl daemon-reload
systemctl restart containerd
systemctl restart kubelet
await_static_pods
operate roll-back changed
