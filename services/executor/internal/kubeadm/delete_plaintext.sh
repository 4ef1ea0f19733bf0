# shellcheck shell=bash
# Deletes the copies of etcd's data that pawl or kubeadm made, if they have a Secret in the clear.
: "${home?}"

# The API server begins a Secret that it does not encrypt with these bytes of protobuf.
readonly clear=$'\x02v1\x12\x06Secret'

for copy in "$home"/snapshots/*.db "$home"/set-aside/*/etcd{,-unused} /etc/kubernetes/tmp/kubeadm-backup-etcd-*; do
	if grep -rqsaF "$clear" "$copy"; then
		rm -rf --one-file-system "$copy"
		echo "deleted $copy, which had Secrets in the clear"
	fi
done
