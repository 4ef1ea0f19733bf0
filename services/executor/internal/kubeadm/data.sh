# shellcheck shell=bash
# What the steps that replace etcd's data share.
: "${home?}" "${kubernetes?}" "${etcd_data?}" "${etcd_wal?}" "${etcd_pod?}"

readonly transfer=$home/transfer role=node-role.kubernetes.io/control-plane
readonly usual_pod=$kubernetes/tmp/pawl-usual-etcd.yaml

kib() { du -skc "$@" 2>/dev/null | sed -n '$s/[[:space:]].*//p' || true; }

# need_room DIR KIB WHAT
need_room() {
	local free
	free=$(df -Pk "$1" | { read -r _ && read -r _ _ _ free _ && echo "$free"; })
	((free >= $2 + 16384)) || fail "$1 has $((free / 1024)) MiB free, and $3 needs $(($2 / 1024 + 17))" "make room there"
}

mount_of() { echo "$(stat -Lc %d "$1") $(findmnt -n -o TARGET -T "$1/" | tail -n1)"; }

beside_home() { [[ -d $etcd_data && $(mount_of "$etcd_data") == "$(mount_of "$home")" ]]; }

# signalled SIGNAL sends the signal to etcd, kills the API server, and succeeds if
# both have stopped. It also checks the database's lock, since etcd closes its ports
# before its database.
signalled() {
	local pid
	pid=$(listener 6443)
	[[ -z $pid ]] || ! grep -qsx kube-apiserver "/proc/$pid/comm" || kill -KILL "$pid" || true
	pid=$(listener 2380)
	[[ -z $pid ]] || ! grep -qsx etcd "/proc/$pid/comm" || kill "-$1" "$pid" || true
	control_plane_stopped && { [[ ! -f $etcd_data/member/snap/db ]] || flock -n "$etcd_data/member/snap/db" true; }
}

# stop_control_plane needs neither a working kubelet nor the API, and lasts through a reboot.
stop_control_plane() {
	systemctl disable --now kubelet || true
	! systemctl is-active --quiet kubelet || fail "the kubelet does not stop" "see systemctl status kubelet"
	if [[ -f $usual_pod ]]; then
		put "$etcd_pod" 600 <"$usual_pod"
		rm "$usual_pod"
	fi
	wait_for 30 signalled TERM || wait_for 30 signalled KILL || fail "etcd or the API server does not stop" "stop its container"
}

# keep STAGE link|copy [KIB] marks the host, stops its control plane, and saves etcd's data
# and /etc/kubernetes in a new folder, $kept. Hard links are enough for data that is about to
# be deleted. It checks that there is room for KIB more.
keep() {
	local how=--reflink=auto size file live=$etcd_data/. unused=
	# A folder that an operator chose may hold more than etcd's, and a wipe also empties the one that etcd left.
	[[ $etcd_data -ef /var/lib/etcd || $etcd_data == /var/lib/etcd ]] || live=$etcd_data/member unused=/var/lib/etcd/.
	size=$(kib "$kubernetes/" ${unused:+"$unused"})
	if [[ $2 == link ]] && beside_home; then how=--link; else size=$((size + $(kib "$live"))); fi
	if ! marked "$1"; then
		[[ -z $etcd_wal || ! -f $etcd_pod ]] ||
			fail "etcd keeps its write-ahead log in $etcd_wal, where pawl does not look" "move it to $etcd_data/member/wal, and take --wal-dir out of $etcd_pod"
		need_room "$home" $((size + ${3:-0})) "keeping the old data"
		mkdir -p "$home/set-aside"
		mktemp -u "$home/set-aside/$(TZ=UTC printf '%(%Y%m%dT%H%M%SZ)T')-XXXX" | put "$home/keeping"
		mark "$1"
	fi
	kept=$(<"$home/keeping")
	say "stopping the control plane"
	stop_control_plane
	[[ ! -d $kept ]] || return 0

	say "keeping the old data"
	rm -rf "$kept.partial"
	mkdir -m 700 "$kept.partial" "$kept.partial/etcd"
	[[ ! -d $live ]] || cp -a "$how" "$live" "$kept.partial/etcd/" ||
		fail "etcd's data could not be copied, so it was left as it is" "check the room in $home"
	[[ ! -d $unused ]] || cp -a --reflink=auto "$unused" "$kept.partial/etcd-unused"
	[[ ! -d $kubernetes ]] || cp -a "$kubernetes/." "$kept.partial/kubernetes"
	# A wipe also takes what pawl put elsewhere, which may be the keys to that data's Secrets.
	[[ ! -f $home/copied ]] || while IFS= read -r file; do
		[[ ! -f $file || $file == "$kubernetes"/* ]] || cp -a --parents "$file" "$kept.partial"
	done <"$home/copied"
	find "$kept.partial" \( -type f -o -type d \) -exec sync -d {} +
	mv -T "$kept.partial" "$kept"
	sync -d "$home/set-aside"
}

# has_sums DIR SUMS
has_sums() { [[ -z $2 ]] || (cd "$1" && sha256sum --check --quiet <<<"$2"); }

# place_data SUMS moves the files that pawl has sent into etcd's folder, each whole or not at all.
place_data() {
	local file draft=$etcd_data/.pawl-new
	[[ -n $1 ]] || return 0
	has_sums "$transfer" "$1" || retry "etcd's data did not arrive whole" "check the room in $home"
	(umask 077 && mkdir -p "$etcd_data"/member/{snap,wal})
	beside_home || need_room "$etcd_data" "$(kib "$transfer")" "etcd's data"
	while read -r _ file; do
		mv -f "$transfer/$file" "$draft"
		chown --reference "$etcd_data/member" "$draft"
		sync -d "$draft"
		mv -f "$draft" "$etcd_data/$file"
	done <<<"$1"
	sync -d "$etcd_data" "$etcd_data"/member{,/snap,/wal}
	rm -rf "$transfer"
}

admin() { kubectl --kubeconfig "$kubernetes/admin.conf" --server "https://${api?}" --request-timeout 2m "$@"; }

# insist COMMAND... retries until the API accepts the command, so that an operator can remove
# the cause of a refusal, such as an admission webhook whose pods are gone. Failing and
# restoring again would only bring the cause back.
insist() {
	local output since=$SECONDS said=''
	until output=$("$@" 2>&1); do
		((SECONDS < 1800)) || fail "the restored API goes on refusing: ${output//$'\n'/ }" "run the same command again, and remove the cause while it waits"
		if ((SECONDS > since + 20)) && [[ -z $said ]]; then
			said=yes
			say "waiting for the API, whose admin.conf is on the host, to stop refusing: ${output//$'\n'/ }"
		fi
		sleep 0.5
	done
}

await_api() {
	say "waiting for the API server on the host"
	wait_for 300 api_ready "$api" || diagnose "the API server was not ready within 5 minutes"
	# The API server reports ready a moment before it has loaded the RBAC rules.
	insist admin get nodes
}

# forget_the_past NODE deletes the Nodes of the other control planes, which are no longer
# members of etcd, and their pods, from which kubeadm finds members. It also deletes every
# node's Lease, so that a new Lease proves that a kubelet is back.
forget_the_past() {
	insist admin delete nodes -l "$role" --field-selector "metadata.name!=$1" --wait=false
	wait_for 30 admin delete --raw /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases >/dev/null || true
	wait_for 30 admin delete pods -n kube-system -l tier=control-plane --field-selector "spec.nodeName!=$1" --force --wait=false || true
}
