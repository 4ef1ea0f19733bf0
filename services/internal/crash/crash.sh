# shellcheck shell=bash
# Reads from a program's own log why it does not run. It changes nothing.

# fatal_line prints the last line with which a Kubernetes component, etcd or containerd
# gave up, without the time and the place in the source that CRI and klog put first.
fatal_line() {
	local fatal='^([Ee]rror: |panic: |containerd: |F[0-9]{4} |flag provided but not defined|invalid (boolean )?value )'
	fatal+='|"command failed"|"level":"(fatal|panic)"|failed to verify flags|failed to load plugin[^ ]* .*\.cri\b'
	sed -E 's/^[^ ]+ std(out|err) [FP] //' | grep -aE "$fatal" |
		grep -av 'finished without leader elect' | # which a scheduler says whenever it is stopped
		sed -nE '$!d; s/^.*"command failed",? ?"?err"?[=:]//; s/^[EF][0-9]{4} [^]]*\] //; s/^\{.*"msg":/\{/; s/,"stacktrace".*//; s/^time="[^"]*" //; p' || true
}

# unit_cause UNIT leaves out a unit that was stopped, or that has since stayed up.
unit_cause() {
	local age
	[[ $(systemctl is-active "$1") != inactive ]] || return 0
	age=$(ps -o etimes= -p "$(systemctl show -p MainPID --value "$1")") || age=0
	((age >= 10)) || journalctl -u "$1" -n 400 --no-pager -o cat | fatal_line
}

# pod_logs NAME lists the logs of a static pod's runs since its manifest last changed, the newest first.
pod_logs() {
	local top
	top=$(sed -n 's/^podLogsDir: *//p' /var/lib/kubelet/config.yaml) || true
	find "${top:-/var/log/pods}"/*_"$1"-*/ -name '*.log' -newer "/etc/kubernetes/manifests/$1.yaml" -printf '%T@ %p\n' | sort -rn | cut -d' ' -f2- || true
} 2>/dev/null

pod_cause() {
	local logs cause
	mapfile -t logs < <(pod_logs "$1")
	if ((${#logs[@]} == 0)); then
		# It has never run, so only the kubelet can say why.
		journalctl -u kubelet -n 400 --no-pager -o cat | grep -aE "(Error syncing pod|[Cc]ould not process manifest file).*[/ ]$1[-.]" |
			grep -av CrashLoopBackOff | sed -nE '$!d; s/^.*(Error syncing pod|[Cc]ould not process)/\1/p' || true
		return 0
	fi
	cause=$(tail -n 400 "${logs[0]}" | fatal_line)
	# The newest run may have only just begun.
	[[ -n $cause || ${#logs[@]} == 1 || -z $(find "${logs[1]}" -newermt '-20 seconds') ]] || cause=$(tail -n 400 "${logs[1]}" | fatal_line)
	echo "$cause"
}

# cause_of PROGRAM prints the line of a log that says why it does not run, or nothing.
cause_of() {
	case $1 in
	containerd | kubelet) unit_cause "$1" ;;
	*) pod_cause "$1" ;;
	esac 2>/dev/null || true
}

# bad_setting CAUSE succeeds if the program refuses its settings, so that no restart will help.
bad_setting() {
	local words='unknown (shorthand )?flag|flag provided but not defined|invalid (argument|(boolean )?value) ["\\]|feature gate|failed to verify flags'
	words+='|(load|validate|parse) kubelet (config|flag)|invalid configuration|plugin \\?"[^ ]*" is unknown|failed to load (TOML|plugin)'
	[[ $1 =~ $words ]]
}

# refusal prints the line of a program's output in which it refuses its settings, if there is one.
refusal() {
	local cause
	cause=$(fatal_line)
	! bad_setting "$cause" || echo "$cause"
}

# cure_for PROGRAM CAUSE
cure_for() {
	local section="staticPods.$1" elsewhere="/etc/kubernetes/manifests/$1.yaml" log="/var/log/pods/*_$1-*"
	case $1 in
	etcd) section=etcd ;;
	kube-apiserver) section=apiServer ;;
	kube-controller-manager) section=controllerManager ;;
	kube-scheduler) section=scheduler ;;
	kubelet) section=kubelet elsewhere='/etc/default/kubelet and /var/lib/kubelet' log='journalctl -u kubelet' ;;
	containerd) section=containerd elsewhere=/etc/containerd/config.toml log='journalctl -u containerd' ;;
	esac
	[[ $2 != *'feature gate'* ]] || section="featureGates or $section"
	if bad_setting "$2"; then
		echo "revert or correct that setting in the manifest (see $section), and apply again; if the manifest does not have it, see $elsewhere on the host"
		return 0
	fi
	case $2 in
	*'address already in use'*) echo "stop what listens on that port, which ss -ltnp names on the host" ;;
	*'no space left on device'*) echo "make room on the host's disk, which df -h shows to be full" ;;
	*[Ss]wap\ on* | *swap\ is\ on*) echo "run swapoff -a on the host, and take swap out of /etc/fstab; or set kubelet.failSwapOn to false" ;;
	*ErrImage* | *ImagePull* | *[Pp]ull*image* | *'with image'*) echo "let the host pull that image, or correct its name or mirrors.images in the manifest" ;;
	*'Error creating leases'* | *'error creating storage factory'*) echo "it needs the host's etcd: bring that back first, or revert a change of the manifest's etcd section" ;;
	*'validate CRI v1'* | *'validate service connection'*) echo "it needs containerd: bring that back first" ;;
	*) echo "if you have just changed its settings in the manifest, revert that and apply again; otherwise remove that cause on the host, where $log has more" ;;
	esac
}
