# shellcheck shell=bash
# Keeps strict modes through a job that replaces the files.
: "${home?}" "${files?}"

# keep_modes [LIST] gives files the modes that they have now, or those of the list, once the job
# ends. The list is on the disk, so that a job which is cut short leaves it to the next.
keep_modes() {
	local list
	restore_modes
	list=${1:-$(strict_modes)}
	[[ -n $list ]] || return 0
	put "$home/modes" <<<"$list"
	trap 'restore_modes || true; rm -rf "$files"' EXIT
}

restore_modes() {
	local mode path
	[[ -f $home/modes ]] || return 0
	while read -r mode path; do
		[[ ! -e $path || -L $path ]] || chmod "$mode" "$path"
	done <"$home/modes"
	rm "$home/modes"
}
