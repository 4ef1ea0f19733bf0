# shellcheck shell=bash
# Takes in a snapshot from another host: "begin", each "piece" on standard input, and "end".
# Any of them may come twice.
: "${action?}" "${dir?}" "${name?}" "${sum?}" "${modified?}" "${size?}" "${offset?}"

readonly draft=$dir/.incoming
# etcd may be on the same disk, so room is left for it.
readonly spare_kib=524288

is_it() { [[ -f $1 && $(sha256sum <"$1") == "$sum "* ]]; }

umask 077
mkdir -p "$dir"
if [[ $action == piece ]]; then
	gzip -dc | dd of="$draft" bs=1M seek="$offset" oflag=seek_bytes status=none
	exit
fi

# Another snapshot of the same name is never overwritten.
file=$dir/$name
[[ ! -e $file ]] || is_it "$file" || file=$dir/${name%.db}-${sum:0:8}.db

if [[ $action == end ]] && is_it "$draft"; then
	touch -d "@$modified" "$draft"
	sync -d "$draft"
	mv -f "$draft" "$file"
	sync -d "$dir"
fi
rm -f "$draft"
if is_it "$file"; then
	echo has it
elif (($(df -Pk "$dir" | { read -r _ && read -r _ _ _ free _ && echo "$free"; }) < size / 1024 + spare_kib)); then
	echo no room
elif [[ $action == begin ]]; then
	: >"$draft"
fi
