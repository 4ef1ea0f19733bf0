# shellcheck shell=bash
# Changes the host's owner if it is as expected, and prints the owner's line.
: "${action?}" "${token?}" "${who?}" "${expected?}"

readonly home=/var/lib/pawl

mkdir -p "$home"
chmod 700 "$home"
exec 9>>"$home/owner.lock"
flock -w 10 9
line=$(cat "$home/owner" 2>/dev/null || true)
read -r holder renewals rest <<<"$line"

write() {
	line=$1
	echo "$line" >"$home/owner.new"
	sync "$home/owner.new"
	mv "$home/owner.new" "$home/owner"
}

case $action in
take) [[ $line != "$expected" && ${holder%%/*} != "${token%%/*}" ]] || write "$token 0 $who" ;;
renew) [[ $holder != "$token" ]] || write "$token $((renewals + 1)) $rest" ;;
release) [[ $holder != "$token" ]] || write "" ;;
esac
echo "$line"
