# shellcheck shell=bash
# Updates the system's packages, but for those of Kubernetes and the runtime. It removes none.
: "${home?}" "${files?}" "${own_packages?}"

# A pin for this job alone keeps them as they are, whatever depends on them. The operator's own pins and holds still count.
printf 'Package: %s\nPin: version *\nPin-Priority: -1\n\n' "$own_packages" >"$files/pins"
[[ ! -f /etc/apt/preferences ]] || cat /etc/apt/preferences >>"$files/pins"
apt_upgrade=(-o "Dir::Etc::Preferences=$files/pins" --with-new-pkgs upgrade)
dnf_exclude=--exclude=${own_packages// /,}

list_updates() {
	local status=0
	if command -v apt-get >/dev/null; then
		# apt only warns of a source that it cannot reach, and the host would pass for up to date.
		apt_get -o APT::Update::Error-Mode=any update || apt_failed "apt-get could not refresh the lists of packages"
		apt-get -s "${apt_upgrade[@]}" | sed -n 's/^Inst \([^ ]*\).*/\1/p' >"$files/updates"
	else
		dnf -q --refresh "$dnf_exclude" check-update >"$files/listing" 8>&- 9>&- || status=$?
		((status == 0 || status == 100)) || fail "dnf could not refresh the lists of packages" "check the host's repositories"
		sed -nE '/^Obsoleting/q; s/^([^ ]+)\.[a-z0-9_]+( .*)?$/\1/p' "$files/listing" >"$files/updates"
		ask_dnf_about_reboot
	fi
}

# Debian's packages leave that file themselves.
ask_dnf_about_reboot() {
	[[ $(dnf needs-restarting -r 2>&1 8>&- 9>&-) != *'Reboot is required'* ]] || touch /run/reboot-required
}

check_updates() {
	local names summary
	list_updates
	mapfile -t names <"$files/updates"
	summary=${names[*]:0:5}
	summary=${summary// /, }
	((${#names[@]} <= 5)) || summary+=" and $((${#names[@]} - 5)) more"
	put "$home/updates" <<<"$summary"
	say "${summary:-nothing} to update"
}

patch_host() {
	operate patch begun
	say "updating the packages"
	if command -v apt-get >/dev/null; then
		apt_get -y "${apt_upgrade[@]}" || apt_failed "apt-get could not update the packages"
	else
		dnf -y "$dnf_exclude" upgrade 8>&- 9>&- || fail "dnf could not update the packages" "check the host's repositories and free space"
		ask_dnf_about_reboot
	fi
	rm -f "$home/updates"
	! reboot_required || touch /run/pawl/reboot-pending
	operate patch changed
	[[ -e /run/pawl/reboot-pending ]] || return 0
	say "rebooting, as the host asks"
	reboot
}
