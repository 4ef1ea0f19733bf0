# shellcheck shell=bash
# The start of every job.
: "${files?}" "${packed?}" "${settings?}" "${cluster?}"

readonly home=/var/lib/pawl

# say tells the operator what the job is doing.
say() { echo "pawl: $*"; }

# fail MESSAGE FIX [STATUS] ends the job, and with it the run.
fail() {
	printf '\npawl-error: %s\npawl-fix: %s\n' "$1" "$2"
	exit "${3:-1}"
}

# retry MESSAGE FIX ends the job. The run looks at the host, and may try again.
retry() { fail "$1" "$2" 75; }

# wait_for SECONDS COMMAND... waits until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.2
	done
}

# side_by_side COMMAND... runs each in a shell of its own. Once all have ended, it ends the job if one has failed.
side_by_side() {
	local command pid pids=() status=0
	for command; do
		"$command" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
	((status == 0)) || exit "$status"
}

# put PATH [MODE] replaces a file with standard input, whole or not at all.
put() {
	# With a dot first, the kubelet does not take the draft for a static pod.
	local mask mode=${2:-644} draft=${1%/*}/.${1##*/}.pawl-new
	[[ -d ${1%/*} ]] || mkdir -p "${1%/*}"
	[[ ! -e $draft ]] || rm -f "$draft"
	printf -v mask %o $((~8#$mode & 8#777))
	umask "$mask"
	dd of="$draft" bs=1M conv=fdatasync status=none
	umask 022
	[[ $mode == 644 ]] || chmod "$mode" "$draft" # a folder's default ACL overrides the mask
	commit "$draft" "$1"
}

# commit DRAFT PATH gives a file that is on the disk its name.
commit() {
	mv -f "$1" "$2"
	sync -d "${2%/*}"
}

# put_text PATH LINE... leaves a file alone that has just those lines.
put_text() {
	local IFS=$'\n'
	[[ -f $1 && $(<"$1") == "${*:2}" ]] || put "$1" <<<"${*:2}"
}

# mark STAGE [DIGEST] notes an operation as unfinished, and whose it is, for any later run to see.
mark() {
	put_text "$home/cluster" "$cluster"
	put "$home/unfinished" <<<"$*"
}

unmark() {
	rm -f "$home/unfinished"
	sync -d "$home"
}

# marked STAGE... succeeds if the host is marked with one of the stages.
marked() {
	local stage=
	[[ ! -f $home/unfinished ]] || read -r stage _ <"$home/unfinished"
	[[ -n $stage && " $* " == *" $stage "* ]]
}

# operate KIND PROGRESS [AIM] notes how far the node's operation has got.
operate() { put "$home/operation" <<<"$*"; }

# sets PART succeeds if the step puts that part of the settings in force.
sets() { [[ $'\n'$settings == *$'\n'"$1 "* ]]; }

# record_settings notes the step's parts as in force, beside the others.
record_settings() {
	local part digest all=
	[[ ! -f $home/settings ]] || while read -r part digest; do
		[[ -z $digest ]] || sets "$part" || all+="$part $digest"$'\n'
	done <"$home/settings"
	while read -r part digest; do
		[[ -z $digest ]] || all+="$part $digest"$'\n'
	done <<<"$settings"
	[[ -f $home/settings && $(<"$home/settings") == "${all%$'\n'}" ]] || printf %s "$all" | put "$home/settings"
}

# unpack writes the job's files. Each line of $packed is a name, and contents in printf's escapes.
unpack() {
	local - IFS=$'\n' line name
	set -f
	umask 077
	mkdir -p "$files"
	for line in $packed; do
		name=${line%% *}
		[[ $name != */* || -d $files/${name%/*} ]] || mkdir -p "$files/${name%/*}"
		printf %b "${line:${#name}+1}" >"$files/$name"
	done
	umask 022
}

[[ ! -e $files ]] || rm -rf "$files"
trap 'rm -rf "$files"' EXIT
unpack
