# shellcheck shell=bash
# Renews a control plane's certificates, and restarts the programs that do not reload theirs.
: "${home?}" "${files?}" "${kubernetes?}" "${config?}" "${names?}" "${kubelet?}" "${operation?}"

readonly kept=$kubernetes/tmp/pawl-renewal

# whole FILE succeeds if a certificate or a kubeconfig was written to its end.
whole() { grep -qsE 'END CERTIFICATE|client-key-data:' "$1" && [[ -z $(tail -c1 "$1") ]]; }

# keep_certificates copies the files that kubeadm is about to overwrite in place. A
# file that an interrupted renewal left half written is restored from its copy,
# which has its names and addresses.
keep_certificates() {
	local file
	(umask 077 && mkdir -p "$kept")
	for file in "$kubernetes"/{pki/{,etcd/}*.crt,{admin,super-admin,controller-manager,scheduler}.conf}; do
		if whole "$file"; then
			copy "$file" "$kept$file"
		elif [[ -f $file && -f $kept$file ]]; then
			copy "$kept$file" "$file"
		fi
	done
}

# progress notes how far the renewal has got, unless the mark is another operation's.
progress() { [[ $operation != renew-certificates ]] || operate renew-certificates "$1"; }

# renew_kubelet stands in for a rotation that the kubelet can no longer ask for.
renew_kubelet() {
	local issued field dated current=/var/lib/kubelet/pki/kubelet-client-current.pem
	printf -v dated '%s%(%Y-%m-%d-%H-%M-%S)T.pem' "${current%current.pem}" -1
	issued=$(kubeadm kubeconfig user --config "$config" --org system:nodes --client-name "$kubelet") ||
		fail "kubeadm signed no certificate for the kubelet" "correct what its output shows"
	for field in certificate key; do
		sed -n "s/^ *client-$field-data: //p" <<<"$issued" | base64 -d
	done | put "$dated" 600
	# The kubelet is stopped first, so that an interruption cannot leave it running with
	# the old certificate.
	systemctl stop kubelet
	ln -sfn "$dated" "$current"
	sed -E "s#^( *client-(certificate|key))-data: .*#\1: $current#" "$kubernetes/kubelet.conf" | put "$kubernetes/kubelet.conf" 600
	sync -d "${current%/*}"
}

keep_modes
keep_certificates
note_static_pods
progress begun

for name in $names; do
	say "renewing $name"
	run_kubeadm certs renew "$name" --config "$config"
done
keep_both_cas
find "$kubernetes/pki" "$kubernetes"/*.conf -type f -exec sync -d {} +
rm -rf "$kept"

[[ -z $kubelet ]] || renew_kubelet
kubelet_ready || systemctl restart kubelet

# etcd reads its certificates at each handshake, so a member that runs is left running.
! listens 2380 || rm -f "$files/etcd.yaml"
for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[[ ! -f $files/$pod.yaml ]] || put "$kubernetes/manifests/$pod.yaml" 600 <"$files/$pod.yaml"
done
swap_static_pods
restart_virtual
progress changed
