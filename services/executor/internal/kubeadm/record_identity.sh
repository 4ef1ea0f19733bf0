# shellcheck shell=bash
# Marks the host as one of the cluster's, and gives a control plane its copies of the hosts' keys and the manifest.
: "${cluster?}" "${keys?}" "${sections?}"

readonly home=/var/lib/pawl

replace() {
	local draft
	draft=$(mktemp "$home/.$1.XXXXXX")
	cat >"$draft"
	sync -d "$draft"
	mv -f "$draft" "$home/$1"
}

mkdir -p "$home"
replace cluster <<<"$cluster"
[[ -z $keys ]] || printf %s "$keys" | replace host-keys
[[ -z $sections ]] || printf %s "$sections" | replace sections
