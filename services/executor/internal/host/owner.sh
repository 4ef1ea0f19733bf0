# shellcheck shell=bash
# Changes the host's owner if it is as expected, and keeps a pause that is later
# than the host's. It notes how far the owner's log has come. Prints the owner's line, and then the pause's.
: "${action?}" "${token?}" "${who?}" "${expected?}" "${pause?}" "${mark?}"

readonly home=/var/lib/pawl

if [[ $action != read ]]; then
	[[ -f $home/owner.lock ]] || { mkdir -p "$home" && chmod 700 "$home"; }
	exec 9>>"$home/owner.lock"
	flock -w 10 9 || {
		echo "another process holds $home/owner.lock" >&2
		exit 1
	}
	trap '[[ ! -e $home/owner.new ]] || rm -f "$home/owner.new"' EXIT
fi
line='' kept=''
[[ ! -f $home/owner ]] || IFS= read -r line <"$home/owner" || true
[[ ! -f $home/pause ]] || IFS= read -r kept <"$home/pause" || true
read -r holder renewals rest <<<"$line"

# write FILE LINE replaces a file, whole or not at all.
write() {
	printf '%s\n' "$2" >"$home/owner.new"
	sync -d "$home/owner.new"
	mv "$home/owner.new" "$home/$1"
}

case $action in
take)
	if [[ $line == "$expected" || ${holder%%/*} == "${token%%/*}" ]]; then
		# A host with room for the lock but not for a job would fail in mid-operation.
		printf '%262144s' '' >"$home/owner.new"
		line="$token 0 $who"
		write owner "$line"
		[[ -z $mark ]] || write last-run "$mark"
	fi
	;;
renew)
	if [[ $holder == "$token" ]]; then
		line="$token $((renewals + 1)) $rest"
		write owner "$line"
	fi
	;;
release)
	if [[ $holder == "$token" ]]; then
		line=
		: >"$home/owner" # which needs no free space
		# A full disk keeps the lock's own mark, and must not fail the release.
		[[ -z $mark ]] || { printf '%s\n' "$mark" >"$home/owner.new" && mv "$home/owner.new" "$home/last-run"; } || true
	fi
	;;
esac

since=0
[[ ! $kept =~ ^([1-9][0-9]{0,12})\  ]] || since=${BASH_REMATCH[1]}
if [[ -n $pause ]] && ((${pause%% *} > since)); then
	kept=$pause
	write pause "$kept"
	sync -d "$home"
fi
printf '%s\n%s\n' "$line" "$kept"
