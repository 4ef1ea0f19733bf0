# shellcheck shell=bash
# Runs etcd once as its cluster's only member, where no API server finds it.
: "${files?}" "${kubernetes?}" "${etcd_data?}" "${etcd_pod?}" "${usual_pod?}" "${fetched?}" "${sent?}" "${etcd?}"

pki=$kubernetes/pki/etcd

# A member that joins later must be sent the database and not the log, whose revisions are
# about to be outdated. etcd does that if the log begins at a snapshot, so wait for one.
forced() {
	curl -fs --noproxy '*' --max-time 10 --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" \
		-o /dev/null "$etcd/health?exclude=NOSPACE" && [[ -n $(find "$etcd_data/member/snap" -name '*.snap' -newer "$usual_pod") ]]
}

stop_control_plane
has_sums "$etcd_data" "$fetched" || retry "etcd has run since its log was read" "run the same command again"
place_data "$sent"

say "making it etcd's only member"
put "$usual_pod" 600 <"$etcd_pod"
put "$etcd_pod" 600 <"$files/etcd.yaml"
systemctl start containerd kubelet
status=0
wait_for 300 forced || status=$?
stop_control_plane
((status == 0)) || fail "etcd did not come up alone within 5 minutes" "on the host, see journalctl -u kubelet and /var/log/pods"
