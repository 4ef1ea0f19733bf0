# shellcheck shell=bash
# What the kubeadm steps share.
: "${home?}" "${files?}" "${proxy?}" "${etcd_data?}" "${etcd_wal?}"

readonly kubernetes=/etc/kubernetes config=$files/kubeadm.yaml
readonly etcd_pod=$kubernetes/manifests/etcd.yaml

holds_cluster() {
	local path
	for path in "$kubernetes"/{admin.conf,kubelet.conf,pki/ca.crt,manifests/etcd.yaml} {/var/lib/etcd,"$etcd_data"}/member; do
		[[ ! -e $path ]] || return 0
	done
	return 1
}

# kubeadm only warns of a field that it does not know, except when asked this way.
validate_config() {
	local said
	said=$(kubeadm config validate --config "$config" 2>&1) ||
		fail "kubeadm refuses the configuration: $(grep -v '^To see the stack trace' <<<"$said" | tail -n1)" "correct that field in the manifest, under kubelet, kubeProxy or kubeadm"
}

kubelet_ready() { curl -fs --noproxy '*' --max-time 5 -o /dev/null http://127.0.0.1:10248/healthz; }

api_ready() { curl -fs --noproxy '*' --max-time 5 --cacert "$kubernetes/pki/ca.crt" -o /dev/null "https://$1/readyz"; }

# outwait_back_off ADDRESS waits for an API server that may have been crashing. The kubelet holds one back for up to five minutes.
outwait_back_off() { wait_for 420 api_ready "$1" || diagnose "the API server is not ready"; }

# await_own_api SECONDS ADDRESS waits for the host's API server, and fails early if a program
# refuses its settings.
await_own_api() {
	local end=$((SECONDS + $1))
	until wait_for 15 api_ready "$2"; do
		fail_on_bad_setting
		((SECONDS < end)) || diagnose "the API server was not ready within $(($1 / 60)) minutes"
	done
}

# place_static_pods [DIR] makes the manifest's static pods, and no older ones of pawl's, run on the host.
place_static_pods() {
	local name pod placed='' from=$files/${1:-static-pods}
	[[ ! -f $home/static-pods ]] || while read -r name; do
		[[ -z $name || -f $from/$name ]] || rm -f "$kubernetes/manifests/$name"
	done <"$home/static-pods"
	for pod in "$from"/*.yaml; do
		[[ ! -f $pod ]] || placed+=${pod##*/}$'\n'
	done
	printf %s "$placed" | put "$home/static-pods"
	for name in $placed; do
		cmp -s "$from/$name" "$kubernetes/manifests/$name" || put "$kubernetes/manifests/$name" 600 <"$from/$name"
	done
}

# place_files [missing] writes the files that the control plane's flags name, or only those
# that it lacks and pawl's own. It notes the new ones, for a reset to remove.
place_files() {
	local path number=0
	[[ ! -f $files/host/paths ]] || while IFS= read -r path; do
		[[ -e $path || $path == "$kubernetes"/pawl/* ]] || echo "$path" >>"$home/copied"
		[[ -e $path && -n ${1:-} && $path != "$kubernetes"/pawl/*-*/* ]] || cmp -s "$files/host/$number" "$path" || put "$path" 600 <"$files/host/$number"
		number=$((number + 1))
	done <"$files/host/paths"
}

# place_keys writes those that every control plane shares, if the step has brought them.
place_keys() {
	[[ -d $files/pki ]] || return 0
	mkdir -p "$kubernetes/pki/etcd"
	cp -R "$files/pki/." "$kubernetes/pki/"
	find "$kubernetes/pki" -name '*.crt' -exec chmod 644 {} +
}

# keep_both_cas puts back what kubeadm leaves out of a control plane's files in the middle of a rotation of the CA.
keep_both_cas() {
	local file bundle served=$kubernetes/pki/apiserver.crt bridge=$kubernetes/pki/pawl-bridge.crt
	[[ -f $kubernetes/pki/pawl-signer.crt ]] || return 0
	bundle=$(base64 -w0 <"$kubernetes/pki/ca.crt")
	for file in "$kubernetes"/{admin,super-admin,kubelet,controller-manager,scheduler}.conf; do
		[[ ! -f $file ]] || sed "s|\( certificate-authority-data: \).*|\1$bundle|" "$file" | put "$file" 600
	done
	[[ ! -f $bridge || $(<"$served") == *"$(<"$bridge")"* ]] || cat "$served" "$bridge" | put "$served"
}

# record_lineage LINEAGE notes which of the cluster's histories the host holds.
record_lineage() {
	if [[ -n $1 ]]; then put "$home/lineage" <<<"$1"; else rm -f "$home/lineage"; fi
}

# prune_files removes those of pawl's files that neither a static pod nor the step names. Keys stay.
prune_files() {
	local dir
	for dir in "$kubernetes"/pawl/*-*; do
		grep -qsF "$dir" "$kubernetes"/manifests/*.yaml "$files/host/paths" || rm -rf "$dir"
	done
}

# keep_proxy makes kubeadm keep the pods' current proxy variables, unless the
# manifest manages the proxy.
keep_proxy() {
	local variable pid
	[[ -z $proxy && ! -f /etc/systemd/system/kubelet.service.d/20-pawl-proxy.conf ]] || return 0
	pid=$(listener 6443)
	[[ -z $pid ]] || while IFS= read -rd '' variable; do
		[[ ! ${variable,,} =~ ^(https?|no)_proxy= ]] || export "${variable?}"
	done <"/proc/$pid/environ"
}

# drop_kubelet_flags NAMES removes flags that kubeadm was given at the node's join.
drop_kubelet_flags() {
	local flag file=/var/lib/kubelet/kubeadm-flags.env
	for flag in $1; do
		[[ ! -f $file || $(<"$file") != *[\"\ ]"--$flag="* ]] || sed -E "s/([\" ])--$flag=[^\" ]* ?/\1/g" "$file" | put "$file"
	done
}

# read_drop_ins has the kubelet read the folder of its node's own fields, as it does after a join. The folder must be there.
read_drop_ins() {
	local folder=$kubernetes/kubelet.conf.d file=/var/lib/kubelet/kubeadm-flags.env
	mkdir -p "$folder"
	[[ $(<"$file") == *"--config-dir=$folder"* ]] || sed "s|^KUBELET_KUBEADM_ARGS=\"|&--config-dir=$folder |" "$file" | put "$file"
}

# restart_virtual has the kubelet start kube-vip again, which reads admin.conf only then.
restart_virtual() {
	local name process
	[[ -f $kubernetes/manifests/kube-vip.yaml ]] || return 0
	for process in /proc/[0-9]*; do
		! read -r name 2>/dev/null <"$process/comm" || [[ $name != kube-vip ]] || kill "${process#/proc/}" || true
	done
}

listener() { [[ ! $(ss -Hltnp "sport = :$1") =~ pid=([0-9]+) ]] || echo "${BASH_REMATCH[1]}"; }

# settle ends an init or join. It syncs the files to disk before it removes the mark.
settle() {
	find "$kubernetes" /var/lib/kubelet/{pki,config.yaml,kubeadm-flags.env} -type f -exec sync -d {} +
	record_settings
	rm -f "$home/last-etcd.yaml"
	unmark
}

# mounts_under DIR lists the mounts below a folder, the deepest first.
mounts_under() {
	local top mount
	top=$(readlink -f "$1") || return 0
	findmnt -rn -o TARGET | sort -r | while read -r mount; do
		printf -v mount '%b' "$mount"
		[[ $mount != "$top"/* ]] || echo "$mount"
	done
}

control_plane_stopped() { ! listens 6443 && ! listens 2379 && ! listens 2380; }

# pods_stopped looks at cgroups, since kubeadm only warns if the runtime fails it.
# Inside a pod itself, a host cannot tell this way.
pods_stopped() { grep -qs kubepods /proc/self/cgroup || ! grep -qs kubepods /proc/[0-9]*/cgroup; }

# wipe_moved_etcd deletes etcd's files from folders that an operator chose, and nothing else that those hold.
wipe_moved_etcd() {
	[[ ! -d $etcd_data/member ]] || find "$etcd_data/member" -xdev -delete
	[[ ! -d $etcd_wal ]] || find "$etcd_wal/" -maxdepth 1 -type f -regex '.*/[0-9a-f-]+\.\(wal\|tmp\)' -delete
	marked set-aside-begun join-begun || rm -f "$home/last-etcd.yaml"
}

# wipe takes the node's cluster off the host. It deletes nothing across a mount:
# what is mounted under the kubelet's folder may be someone's volume.
wipe() {
	local dir mount data=(/var/lib/kubelet /var/lib/etcd "$etcd_data/member" "$kubernetes" /var/lib/cni)
	systemctl disable --now kubelet || true
	! systemctl is-active --quiet kubelet || fail "the kubelet does not stop" "see systemctl status kubelet"
	mounts_under /var/lib/kubelet | while IFS= read -r mount; do umount "$mount" || true; done
	for dir in "${data[@]}"; do
		mount=$(mounts_under "$dir" | sed -n 1p)
		[[ -z $mount ]] || fail "$mount is still mounted, so nothing was deleted" "stop what uses it, and unmount it"
	done

	# kubeadm deletes the static pod, which alone says where etcd's data is.
	[[ ! -f $etcd_pod ]] || put "$home/last-etcd.yaml" 600 <"$etcd_pod"
	if command -v kubeadm >/dev/null; then
		systemctl start containerd || true
		# kubeadm kills them outright, and kube-vip would leave its address on the host.
		stop_containers 5
		# With no kubeconfig it asks no API server. pawl removes etcd members itself.
		run_kubeadm reset --force --kubeconfig /nonexistent --skip-phases remove-etcd-member
	fi
	wait_for 60 control_plane_stopped ||
		fail "etcd or the API server is still running, so etcd's data was not deleted" "stop its container"
	wait_for 60 pods_stopped || fail "the runtime has not stopped the node's pods" "reboot the host"

	for dir in /var/lib/kubelet /var/lib/etcd /var/lib/cni /run/flannel "$kubernetes"/{manifests,pki,tmp}; do
		[[ ! -d $dir ]] || find "$dir/" -xdev -mindepth 1 -delete
	done
	wipe_moved_etcd
	rm -f "$kubernetes"/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf
	release_all_files
	[[ ! -f $home/copied ]] || xargs -d '\n' rm -f -- <"$home/copied"
	rm -rf "$kubernetes/pawl" "$home"/{settings,static-pods,operation,undo,fetched,versions,copied,pushed,maintenance,updates,modes}
	[[ ! -d /etc/cni/net.d ]] || find /etc/cni/net.d/ -maxdepth 1 -type f ! -name '*podman*' -delete
	for dir in cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6 kube-ipvs0; do
		ip link delete "$dir" 2>/dev/null || true
	done
	sync -d /var/lib "$kubernetes"
}
