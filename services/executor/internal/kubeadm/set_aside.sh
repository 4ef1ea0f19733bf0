# shellcheck shell=bash
# Takes a control plane off the host, and keeps its data.
: "${lineage?}" "${transfer?}" "${coming?}"

keep set-aside-begun link "$coming"
[[ -z $lineage ]] || record_lineage "$lineage"
rm -rf "$transfer"
wipe
unmark
echo "the old data is kept in ${kept?}"
