# shellcheck shell=bash
# Makes a host's files, kernel settings and packages what the step's parts of its setup say.
#
# The kernel and the packages follow from three of those files. So to put the files back is to roll
# everything back, and what was there before pawl is kept apart, where no roll-back reaches it.
: "${home?}" "${files?}"

# $setup/files has a line "PART SHA256 PATH" for each file that pawl has written.
setup=$home/setup

# placed_paths RECORD...
placed_paths() { cat "$@" 2>/dev/null | cut -d' ' -f3 || true; }

# note_file PATH [LINE] takes a file's line out of the record, and puts another in.
note_file() {
	local part sum path kept=
	[[ ! -f $setup/files ]] || while read -r part sum path; do
		[[ $path == "$1" ]] || kept+="$part $sum $path"$'\n'
	done <"$setup/files"
	printf %s "$kept${2:+$2$'\n'}" | put "$setup/files" 600
}

# take_file PART PATH MODE SOURCE first keeps what is there, unless pawl has copied that from another host.
take_file() {
	local sum original=$setup/originals$2
	[[ ! -d $2 ]] || fail "$2 is a folder" "give the file another path"
	if ! grep -qxF "$2" <<<"$(placed_paths "$setup/files")"; then
		(umask 077 && mkdir -p "${original%/*}")
		rm -f "$original"
		[[ ! -e $2 && ! -L $2 ]] || grep -qsxF "$2" "$home/copied" || { cp -a "$2" "$original" && sync -f "${original%/*}"; }
	fi
	read -r sum _ < <(sha256sum <"$4")
	note_file "$2" "$1 $sum $2"
	put "$2" "$3" <"$4"
}

# release_file PATH puts back what was there before, if anything was.
release_file() {
	local original
	# A package that was installed after the file has left its own beside it.
	for original in "$setup/originals$1" "$1".{dpkg-dist,ucf-dist,rpmnew}; do
		[[ ! -e $original && ! -L $original ]] || break
	done
	if [[ -e $original || -L $original ]]; then
		rm -f "$1.pawl-old"
		cp -a "$original" "$1.pawl-old"
		mv -fT "$1.pawl-old" "$1"
	else
		rm -f "$1"
	fi
	note_file "$1"
}

release_all_files() {
	local path
	for path in $(placed_paths "$setup/files"); do release_file "$path"; done
	rm -rf "$setup/originals"
}

# place_setup writes the files of the step's parts, and releases those that these no longer have.
place_setup() {
	local part mode path number=0 before='' wanted=
	[[ ! -f $setup/files ]] || before=$(<"$setup/files")
	[[ ! -f $files/setup/list ]] || while read -r part mode path; do
		take_file "$part" "$path" "$mode" "$files/setup/$number"
		number=$((number + 1)) wanted+=" $path "
	done <"$files/setup/list"
	while read -r part _ path; do
		[[ -z $path || $wanted == *" $path "* ]] || ! sets "$part" || release_file "$path"
	done <<<"$before"
}

# dropped KIND WANTED lists what pawl has added of a kind, and is not among some lines.
dropped() {
	local note
	for note in "$setup/$1"/*; do
		[[ ! -f $note ]] || grep -qxF "${note##*/}" <<<"$2" || echo "${note##*/}"
	done
}

lines_of() { [[ ! -f $1 ]] || cat "$1"; }

settle_packages() {
	local package wanted missing=() gone
	wanted=$(lines_of "$home/packages")
	mapfile -t gone < <(dropped packages "$wanted")
	((${#gone[@]} == 0)) || { remove_packages "${gone[@]}" && (cd "$setup/packages" && rm -- "${gone[@]}"); }
	for package in $wanted; do
		has_package "$package" || { missing+=("$package") && put "$setup/packages/$package" </dev/null; }
	done
	((${#missing[@]} == 0)) || add_packages "${missing[@]}"
}

settle_modules() {
	local module wanted
	wanted=$(lines_of /etc/modules-load.d/pawl-manifest.conf)
	for module in $(dropped modules "$wanted"); do
		modprobe -r "$module" || say "$module is in use, and stays loaded until the host boots"
		rm "$setup/modules/$module"
	done
	for module in $wanted; do
		[[ -d /sys/module/${module//-/_} ]] || put "$setup/modules/$module" </dev/null
		modprobe "$module" || fail "the kernel has no $module module" "correct modules in the manifest, or add the package that has it to packages"
	done
}

# Each setting's note has its value from before pawl, and then pawl's as the kernel spells it.
settle_sysctl() {
	local key value before wanted
	wanted=$(lines_of /etc/sysctl.d/zz-pawl-manifest.conf)
	for key in $(dropped sysctl "$(cut -d' ' -f1 <<<"$wanted")"); do
		read -r before <"$setup/sysctl/$key"
		sysctl -w "$key=$before" || say "$key keeps its value until the host boots"
		rm "$setup/sysctl/$key"
	done
	[[ -z $wanted ]] || while read -r key _ value; do
		before=$(sysctl -n "$key") || fail "the kernel has no setting $key" "correct sysctl in the manifest, or add its module to modules"
		if [[ -f $setup/sysctl/$key ]]; then read -r before <"$setup/sysctl/$key"; else put "$setup/sysctl/$key" <<<"$before"; fi
		sysctl -w "$key=$value" || fail "the kernel refuses $key = $value" "correct sysctl in the manifest"
		put_text "$setup/sysctl/$key" "$before" "$(sysctl -n "$key")"
	done <<<"$wanted"
}

# readers lists the programs that read the step's files.
readers() { sed -n 's|^files/\([^ ]*\) .*|\1|p; s|^own-kubelet .*|kubelet|p' <<<"${settings?}" | sort -u; }

# check_readers fails on a service that the host does not have, which would otherwise pass for one that is not running.
check_readers() {
	local part digest
	while read -r part digest; do
		[[ $part == files/* && -n $digest && $part != files/etcd && $part != files/kube-* ]] || continue
		systemctl daemon-reload
		systemctl cat "${part#files/}" >/dev/null 2>&1 || fail "the host has no service ${part#files/}" "correct restarts in the manifest, or add its package to packages"
	done <<<"$settings"
}

# restart_services PROGRAM... passes over the control plane's, starts none that is not running, and stops one whose unit has gone.
restart_services() {
	local program
	(($# == 0)) || systemctl daemon-reload
	for program; do
		[[ $program != etcd && $program != kube-* && $(systemctl is-active "$program") != inactive ]] || continue
		if ! systemctl cat "$program" >/dev/null 2>&1; then
			systemctl stop "$program" || true
		elif ! systemctl restart "$program"; then
			fail "$program does not start with its new files" "see journalctl -u $program on the host; to go back, revert the manifest and apply"
		fi
	done
}

set_up_host() {
	place_setup
	! sets packages || settle_packages
	! sets modules || settle_modules
	! sets sysctl || settle_sysctl
	check_readers
}

# set_up_new_node is for before kubeadm starts the kubelet. The host may keep some of an earlier node's setup.
set_up_new_node() {
	[[ -d $setup || -f $files/setup/list ]] || return 0
	place_setup
	settle_packages
	settle_modules
	settle_sysctl
	check_readers
	# shellcheck disable=SC2046 # each is one word
	restart_services $(readers | grep -vx kubelet)
}
