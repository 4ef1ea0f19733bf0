# shellcheck shell=bash
# Installs and upgrades containerd, runc and the CNI plugins.
: "${home?}" "${files?}" "${sandbox_image?}"

declare -a runtime_needs
declare -A offered
readonly pause_key='^[[:space:]]*sandbox(_image)?[[:space:]]*=[[:space:]]*'

# fetch_runtime DIR leaves in a folder the parts that find_needs has found, with the archives unpacked.
fetch_runtime() {
	local part wanted
	[[ ! -e $1/unpacked ]] || rm -rf "$1/unpacked"
	for part in "${runtime_needs[@]}"; do
		wanted=${offered[$part]}
		say "downloading $part $wanted"
		download_file "$1" "$part"
		mkdir -p "$1/unpacked/$part"
		if [[ $part == runc ]]; then
			ln "$1/runc" "$1/unpacked/runc/"
		else
			command -v tar >/dev/null || install_packages # the RHEL family may have none
			tar -xzf "$1/$part" -C "$1/unpacked/$part" --no-same-owner --no-same-permissions || fail "$part $wanted could not be unpacked" "make room in $1"
			find "$1/unpacked/$part" -type f -exec sync -d {} +
		fi
	done
}

# has_runtime DIR succeeds if all that the host needs was fetched.
has_runtime() {
	local part
	find_needs
	for part in "${runtime_needs[@]}"; do
		[[ -d $1/unpacked/$part ]] || return 1
	done
}

# check_runtime DIR has a containerd that was fetched read the host's configuration, before any drain.
check_runtime() {
	local said registry toml=/etc/containerd/config.toml program=$1/unpacked/containerd/bin/containerd
	[[ -x $program ]] || return 0
	said=$("$program" config dump 2>&1 >"$files/dump") ||
		fail "the new containerd refuses the host's configuration: ${said##*$'\n'}" "correct that in $toml, or in the manifest's containerd section"
	# It only warns of these, and pulls from that registry would fail once every node had been upgraded.
	registry=$(sed -nE 's/.*unknown key.* key="registry configs ([^ ]+) tls.*/\1/p' <<<"$said" | sed -n 1p)
	[[ -z $registry ]] || fail "containerd 2 ignores the TLS settings that $toml has for $registry" \
		"move them to /etc/containerd/certs.d/$registry/hosts.toml, with config_path set to /etc/containerd/certs.d and any mirrors moved there too"
	# Each containerd has a pause image of its own, for a configuration that names none.
	grep -qsE "$pause_key" "$toml" || pull_images "$(sed -nE "s/^ *sandbox = '(.*)'/\1/p" "$files/dump")"
}

# place_programs FROM TO LAST installs those of a folder. The version that LAST reports stands for all of them.
place_programs() {
	local program
	for program in "$1"/*; do
		[[ ! -x $program || $program == "$1/$3" ]] || put_program "$program" "$2/${program##*/}"
	done
	[[ ! -x $1/$3 ]] || put_program "$1/$3" "$2/$3"
}

# install_runtime DIR puts in place what was fetched, from containerd's next start. A
# package that it came from stays installed, and unused.
install_runtime() {
	local plugin parts=$1/unpacked unit=/etc/systemd/system/containerd.service
	if ! keeps_runtime; then
		# The host's own plugins stay, like its own containerd.
		for plugin in /opt/cni/bin/*; do
			[[ ! -e $plugin ]] || rm -f "$parts/cni-plugins/${plugin##*/}"
		done
	fi
	# The unit marks the programs as pawl's, and must not name one that is not there yet.
	[[ ! -d $parts/containerd ]] || put "$home/placing-containerd" </dev/null
	place_programs "$parts/runc" /usr/local/sbin runc
	place_programs "$parts/containerd/bin" /usr/local/bin containerd
	place_programs "$parts/cni-plugins" /opt/cni/bin bridge
	if [[ -e $home/placing-containerd ]] && ! has_pawls_line "$unit"; then
		keep_original "$unit"
		put "$unit" <"$files/containerd.service"
	fi
	[[ ! -e $home/placing-containerd ]] || rm "$home/placing-containerd"
	! command -v restorecon >/dev/null || restorecon -R /usr/local/{bin,sbin} /opt/cni
	put_text "$unit.d/10-pawl-limits.conf" "$(<"$files/10-pawl-limits.conf")"
	systemctl daemon-reload
}

# move_pause_image names the new kubeadm's in containerd's configuration, in the place of an
# earlier one from the same repository. Any other is the operator's choice.
move_pause_image() {
	local old new sums='' toml=/etc/containerd/config.toml
	[[ -z $sandbox_image && -f $toml ]] || return 0
	list_images kubeadm "${version?}"
	new=${pause?}
	old=$(sed -nE "s|${pause_key}[\"'](${new%:*}:[0-9.]+)[\"'].*|\2|p" "$toml" | sed -n 1p)
	[[ -n $old ]] && older "${old##*:}" "${new##*:}" || return 0
	# This is no edit by hand, and must hide none.
	! sha256sum --check --status "$home/containerd.sum" 2>/dev/null || sums=$(cut -c67- "$home/containerd.sum")
	sed -E "/$pause_key/s|$old|$new|" "$toml" | put "$toml" "$(stat -c %a "$toml")"
	[[ -z $sums ]] || xargs -d '\n' sha256sum <<<"$sums" | put "$home/containerd.sum"
}

# upgrade_runtime DIR is for a node that is drained. The pods that stay on it outlive the restart.
upgrade_runtime() {
	local wanted
	if keeps_runtime; then
		install_runtime "$1"
	elif ! has_pawls_line /etc/containerd/config.toml; then
		return 0
	fi
	move_pause_image
	restart_runtime runtime_answers "containerd does not answer after its restart"
	[[ -d $1/unpacked/containerd ]] || return 0
	wanted=${offered[containerd]}
	cri_says RuntimeService/Version '' "$wanted" ||
		fail "containerd $wanted is installed, and another runs" "remove the drop-in that replaces its command, which systemctl cat containerd shows"
}
