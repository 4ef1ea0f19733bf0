# shellcheck shell=bash
# Saves a snapshot of etcd on the host. It asks etcd's HTTP gateway, as hosts have no etcdctl.
: "${home?}" "${kubernetes?}" "${snapshot?}" "${etcd?}" "${midway?}"

pki=$kubernetes/pki/etcd
draft=$home/snapshots/.draft

umask 077
mkdir -p "$home/snapshots"
curl -fsS --noproxy '*' --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" \
	-d '{}' "https://$etcd/v3/maintenance/snapshot" | sed -n 's/.*"blob": *"\([^"]*\)".*/\1/p' | base64 -d >"$draft" ||
	fail "etcd gave no snapshot" "check etcd, and the room in $home"

# etcd ends a snapshot with the SHA-256 of the rest.
[[ $(head -c -32 "$draft" | sha256sum) == "$(tail -c 32 "$draft" | od -An -v -tx1 | tr -d ' \n')  -" ]] ||
	retry "etcd's snapshot does not match its own checksum" "check etcd, and the room in $home"
sync -d "$draft"
mv -f "$draft" "$snapshot"
if [[ $midway == false ]]; then
	find "$home/snapshots" -name 'before-*.db' -printf '%T@ %p\n' | sort -rn | tail -n +4 | while read -r _ old; do rm -f "$old"; done
fi
echo "saved $snapshot ($(stat -c %s "$snapshot") bytes)"
