# shellcheck shell=bash
# The start of every job.
: "${packed?}"

readonly home=/var/lib/pawl files=/run/pawl/job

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
	mkdir -p "${1%/*}"
	(umask 077 && cat >"$1.pawl-new")
	chmod "${2:-644}" "$1.pawl-new"
	sync "$1.pawl-new"
	mv -f "$1.pawl-new" "$1"
	sync "${1%/*}"
}

# mark STAGE [DIGEST] notes an operation as unfinished, for any later run to see.
mark() { put "$home/unfinished" <<<"$*"; }

unmark() {
	rm -f "$home/unfinished"
	sync "$home"
}

# marked STAGE... tells whether the host is marked with one of the stages.
marked() {
	local stage=
	[[ ! -f $home/unfinished ]] || read -r stage _ <"$home/unfinished"
	[[ -n $stage && " $* " == *" $stage "* ]]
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
