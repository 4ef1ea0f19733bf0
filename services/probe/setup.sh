# shellcheck shell=bash
# Says what a node's setup lacks that its files' text does not show, as lines of "KEY NAME VALUE". It changes nothing.
: "${paths?}" "${packages?}"
readonly setup=/var/lib/pawl/setup

for path in $paths; do
	[[ ! -f $path ]] || echo "mode $path $(stat -Lc %04a "$path")"
done
[[ ! -f $setup/files ]] || while read -r _ sum path; do
	[[ ! -f $path || $(sha256sum <"$path") != "$sum"* ]] || echo "intact $path yes"
done <"$setup/files"

for note in "$setup"/sysctl/*; do
	[[ -f $note ]] || continue
	{ read -r _ && read -r written; } <"$note" || continue
	live=$(sysctl -n "${note##*/}" 2>/dev/null) || true
	[[ $live == "$written" ]] || echo "sysctl ${note##*/} ${live:-none}"
done

for package in $packages; do
	[[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed' ]] || rpm -q "$package" >/dev/null 2>&1 || echo "missing $package yes"
done
