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

# put PATH [MODE] replaces a file with standard input, whole or not at all.
put() {
	# With a dot first, the kubelet does not take the draft for a static pod.
	local draft=${1%/*}/.${1##*/}.pawl-new
	mkdir -p "${1%/*}"
	(umask 077 && cat >"$draft")
	chmod "${2:-644}" "$draft"
	sync -d "$draft"
	mv -f "$draft" "$1"
	sync -d "${1%/*}"
}

# mark STAGE [DIGEST] notes an operation as unfinished, and whose it is, for any later run to see.
mark() {
	put "$home/cluster" <<<"$cluster"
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
sets() { grep -q "^$1 " <<<"$settings"; }

# record_settings notes the step's parts as in force, beside the others.
record_settings() {
	local part digest all
	all=$(
		[[ ! -f $home/settings ]] || while read -r part digest; do
			sets "$part" || echo "$part $digest"
		done <"$home/settings"
		echo "$settings"
	)
	sed -n '/ ./p' <<<"$all" | put "$home/settings"
}

rm -rf "$files"
trap 'rm -rf "$files"' EXIT
(
	umask 077
	mkdir -p "$files"
	while read -r name data; do
		[[ -z $name ]] || { mkdir -p "$(dirname "$files/$name")" && base64 -d <<<"$data" >"$files/$name"; }
	done <<<"$packed"
)
