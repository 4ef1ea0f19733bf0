# shellcheck shell=bash
# Runs kubeadm, and ends a job that has failed with the cause and a fix.
: "${files?}"

# try_kubeadm ARG... keeps kubeadm's output for diagnose.
try_kubeadm() { kubeadm "$@" 2>&1 | tee "$files/kubeadm.out"; }

# run_kubeadm ARG... ends the job if kubeadm fails or is killed.
run_kubeadm() {
	local status=0
	try_kubeadm "$@" || status=$?
	conclude_kubeadm "$1" "$status"
}

# conclude_kubeadm COMMAND STATUS is the rest of run_kubeadm, for after try_kubeadm.
conclude_kubeadm() {
	(($2 <= 128)) || exit "$2"
	(($2 == 0)) || diagnose "kubeadm $1 failed"
	rm "$files/kubeadm.out"
}

# kubeadm_error prints the error with which kubeadm last ended, if it did.
kubeadm_error() {
	grep -asiE '^(\[[a-z/-]+\] )?(error|fatal)\b' "$files/kubeadm.out" | sed -nE '$s/^error: //; $p' || true
}

# fail_on_preflight MESSAGE [CHECKS] ends the job if kubeadm has refused on a check whose name matches.
fail_on_preflight() {
	local line check cure
	line=$(grep -as -m1 -A1 -E "\[ERROR (${2:-[^]]+})\]" "$files/kubeadm.out" | grep -av '^\[preflight\]' | tr -s '\t\n' ' ') || return 0
	check=${line#*\[ERROR } check=${check%%\]*}
	case $check in
	CoreDNS*) cure="to keep your CoreDNS as it is, add CoreDNSUnsupportedPlugins and CoreDNSMigration to kubeadm.ignorePreflightErrors, and check it after the upgrade; or take that out of ConfigMap coredns in kube-system" ;;
	CreateJob) cure="kubectl -n kube-system get events shows what keeps kubeadm's test Job from running: remove that, or add CreateJob to kubeadm.ignorePreflightErrors" ;;
	ControlPlaneNodesReady) cure="bring those nodes back; or, if they are lost, remove them with --prune" ;;
	ImagePull) cure="let the host reach that registry, or set mirrors.images" ;;
	*) cure="correct that on the host, or add $check to kubeadm.ignorePreflightErrors" ;;
	esac
	fail "$1:${line% }" "$cure"
}

listens() { [[ -n $(ss -Hltn "sport = :$1") ]]; }

# node_programs lists those that should run on the host, each after those that it needs.
node_programs() {
	local pod
	echo containerd
	[[ -f /var/lib/kubelet/config.yaml ]] || return 0
	echo kubelet
	# A joining host's API server cannot start before its etcd has a manifest.
	[[ -f /etc/kubernetes/manifests/etcd.yaml ]] || return 0
	for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		[[ ! -f /etc/kubernetes/manifests/$pod.yaml ]] || echo "$pod"
	done
}

# fail_on_bad_setting ends the job if a program refuses its settings, which no wait would cure.
fail_on_bad_setting() {
	local program cause
	for program in $(node_programs); do
		cause=$(cause_of "$program")
		! bad_setting "$cause" || fail "$program does not start: $cause" "$(cure_for "$program" "$cause")"
	done
}

# diagnose MESSAGE fails the job with the first cause that it finds.
diagnose() {
	local program cause port
	fail_on_preflight "$1"
	for program in $(node_programs); do
		cause=$(cause_of "$program")
		case $program in etcd) port=2379 ;; kube-apiserver) port=6443 ;; *) port= ;; esac
		if [[ -n $port && -z $(pod_logs "$program") ]] && ! listens "$port"; then
			fail "$1: $program is not running from its image, $(sed -n 's/^ *image: //p' "/etc/kubernetes/manifests/$program.yaml")${cause:+: $cause}" \
				"$(cure_for "$program" "${cause:-ErrImagePull}")"
		fi
		# What the kubelet once said of a pod that now runs is no cause.
		[[ -z $cause || $cause == 'Error syncing pod'* ]] || fail "$1: $program does not start: $cause" "$(cure_for "$program" "$cause")"
	done
	if systemctl is-enabled --quiet kubelet && [[ -f /var/lib/kubelet/config.yaml ]]; then
		journalctl -u kubelet -n 6 --no-pager -o cat || true
	fi
	cause=$(kubeadm_error)
	fail "$1${cause:+: $cause}" "remove that cause, and apply again; the step's whole output is in the newest folder of /var/lib/pawl/jobs on the host"
}
