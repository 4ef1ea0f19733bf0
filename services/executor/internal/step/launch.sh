# shellcheck shell=bash
# Starts a job, at most once for its id, and prints a verdict. With no script, it only makes
# sure that a job which has not started never will.
: "${job?}" "${step?}" "${owner?}" "${machine_id?}" "${ca?}" "${script?}" "${seconds?}" "${alone?}"

readonly home=/var/lib/pawl
readonly dir=$home/jobs/$job

verdict() {
	echo "$*"
	exit 0
}

# slurp FILE sets $text, to nothing if there is no such file.
slurp() {
	text=
	[[ ! -f $1 ]] || IFS= read -rd '' text <"$1" || true
}

# A log that was copied in mid-run shows steps that the original is still watching.
if [[ -z $script ]]; then
	slurp "$home/owner"
	[[ -z $text || ${text%%/*} == "${owner%%/*}" ]] || verdict elsewhere
fi
[[ ! -d $dir ]] || verdict launched
[[ -d $home/jobs ]] || { mkdir -p "$home/jobs" && chmod 700 "$home"; }

# The job's folder appears by rename, already locked, so whoever finds it
# unlocked and without a status knows that the job is dead.
draft=$(mktemp -d "$home/jobs/.draft.XXXXXX")
trap '[[ ! -d $draft ]] || rm -rf "$draft"' EXIT
: >"$draft/output"
# This is a file because systemd-run would expand the variables in its arguments.
# shellcheck disable=SC2016 # expanded when it runs
printf '%s\n' 'timeout -k 30 "$2" bash -s' 'echo $? >"$1/exit.new"' 'exec mv "$1/exit.new" "$1/exit"' >"$draft/run"
exec 8>"$draft/alive"
flock 8

if [[ -n $script ]]; then
	if [[ $alone == true ]]; then
		exec 9>>"$home/job.lock"
		flock -w 10 9 || if [[ -d $dir ]]; then verdict launched; else verdict busy; fi
		echo "$step" >"$home/running"
	fi
	slurp "$home/owner"
	[[ ${text%% *} == "$owner" ]] || verdict owner "$text"
	slurp /etc/machine-id
	[[ $alone == false || ${text%$'\n'} == "$machine_id" ]] || verdict changed
	slurp /etc/kubernetes/pki/ca.crt
	[[ $alone == false || $text == "$ca" ]] || verdict changed
fi
mv -T "$draft" "$dir" 2>/dev/null || verdict launched
[[ -n $script ]] || verdict launched
sync -d "$home/jobs"

# With KillUserProcesses, systemd ends all that is in a login's scope when the connection
# drops, so the job gets a scope of its own. A host whose D-Bus is broken can give it none.
scope=(systemd-run --scope --quiet --collect)
"${scope[@]}" true &>/dev/null || scope=()

# Every process of the job inherits both locks, so they are held for as long as
# any of it runs. The script holds secrets, and goes by standard input.
cd /
setsid "${scope[@]}" bash "$dir/run" "$dir" "$seconds" <<<"$script" >>"$dir/output" 2>&1 &
exec 8>&- 9>&-

# Keep the newest 50 jobs.
all=("$home"/jobs/*)
((${#all[@]} <= 50)) || find "$home/jobs" -mindepth 1 -maxdepth 1 -printf '%T@ %p\n' | sort -rn | tail -n +51 | while read -r _ old; do
	[[ $old == "$dir" ]] || rm -rf "$old"
done
verdict launched
