# shellcheck shell=bash
# Emits each file at or under the paths. It leaves none out:
# if it cannot print them all, it says why and exits with 3.
: "${paths?}" "${mib?}"

refuse() {
	echo "$1" >&2
	exit 3
}

# list prints "SIZE PATH" for each, the largest first.
list() {
	while IFS= read -r path; do
		[[ ! -e $path ]] || find -L "$path" -path /etc/kubernetes/tmp -prune -o -type f -printf '%s %p\0'
	done <<<"$paths" | sort -zu | sort -zrn
}

mapfile -d '' -t found < <(list)
wait $!
total=0
for entry in "${found[@]}"; do
	[[ $entry != *$'\n'* ]] || refuse "the name of $(printf %q "${entry#* }") has a line break"
	total=$((total + ${entry%% *}))
done
((total <= mib << 20)) || refuse "they are more than $mib MiB in all, and ${found[0]#* } has $((${found[0]%% *} >> 10)) KiB"
for entry in "${found[@]}"; do
	emit "${entry#* }"
done
