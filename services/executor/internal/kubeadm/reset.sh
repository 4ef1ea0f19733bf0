# shellcheck shell=bash
# Removes the cluster from the host, with the operator's consent.
: "${home?}" "${cluster?}" "${whole?}" "${sensitive?}"

# discard_logins reduces pawl's containerd configuration to its data folders, if the
# configuration holds a password. The host is prepared again before it next joins.
discard_logins() {
	local toml=/etc/containerd/config.toml
	grep -qs '^# Written by pawl' "$toml" && grep -qiE '\.auth\]|password|token' "$toml" || return 0
	[[ ! -f $home/prepared ]] || put "$home/prepared" <<<"outdated keep"
	sed -nE '/^[[:space:]]*\[/q; p' "$toml" | put "$toml"
	sha256sum "$toml" | put "$home/containerd.sum"
	! systemctl is-active --quiet containerd || systemctl restart containerd
}

# discard_sensitive removes the API server's keys and audit logs, and the pods' logs.
# A rotated log has its time in front of its extension.
discard_sensitive() {
	local kind file stem
	while read -r kind file; do
		[[ ! -f $file ]] || rm -f "$file"
		stem=$file
		[[ ${file##*/} != *.* ]] || stem=${file%.*}
		[[ $kind != log ]] || rm -f "$stem"-????-??-??T??-??-??.???"${file#"$stem"}"{,.gz}
	done <"$home/sensitive"
	for file in /var/log/pods /var/log/containers; do
		[[ ! -d $file ]] || find "$file/" -xdev -mindepth 1 -delete
	done
}

# discard_notes empties pawl's folder, but for what this run and the next need.
discard_notes() {
	local entry
	for entry in "$home"/* "$home"/.[!.]*; do
		case ${entry##*/} in
		owner* | *.lock | running | jobs | prepared | containerd.sum | *-containerd | cluster | unfinished | setup | lost+found) ;;
		*) rm -rf --one-file-system "$entry" ;;
		esac
	done
	# A hook may have printed anything. The job that is still alive is this one.
	for entry in "$home"/jobs/*/; do
		if flock -n "$entry/alive" true; then : >"$entry/output"; fi
	done
}

# The launch has compared the host's CA with the one that was proven. Without a CA, only
# pawl's marks can show whose the rest is.
read -r own_name ca <<<"$cluster"
name=
[[ ! -f $home/cluster ]] || read -r name _ <"$home/cluster"
if [[ -n $ca ]]; then
	:
elif [[ -f $home/unfinished ]]; then
	[[ ${name:-$own_name} == "$own_name" ]] || retry "the host is marked as one of the cluster $name, so it was not reset" "run the same command again"
elif holds_cluster; then
	retry "the host holds files of a cluster that is not shown to be $own_name, so it was not reset" "run the same command again"
elif [[ $name != "$own_name" ]]; then
	discard_logins
	rm -f "$home/lineage"
	exit 0
fi
# While the cluster lives on, these may be its only snapshots.
[[ $whole == true ]] || ! compgen -G "$home/snapshots/*.db" >/dev/null ||
	retry "the host has snapshots that are yet to be moved, so it was not reset" "run the same command again"

mark reset-begun
# The list is saved, because the static pod that names these files is deleted first and the
# reset may be interrupted after that.
echo "$sensitive" >>"$home/sensitive"
rm -rf "$home"/{lineage,backup,transfer}
wipe
discard_sensitive
discard_logins
discard_notes
sync -d "$home"
unmark
