# shellcheck shell=bash
# Emits the end of some programs' logs, each under its name. It changes nothing.
: "${program?}" "${lines?}"
shopt -s nullglob

# The log is kept in memory, since a full disk may be the very trouble.
scratch=$(mktemp /dev/shm/pawl-log.XXXXXX)
trap 'rm -f "$scratch"' EXIT

# show NAME takes a log on standard input. Of very long lines it keeps fewer.
show() {
	tail -n "$lines" | tail -c $((lines * 400 + 4000)) >"$scratch"
	emit "$scratch" "$1"
}

# oldest_first FILE... prints their ends, and says where each begins.
oldest_first() {
	local file
	(($#)) || return 0
	find "$@" -maxdepth 0 -printf '%T@ %p\n' | sort -n | tail -n "${most:-3}" | while read -r _ file; do
		echo "==> $file <=="
		tail -n "$lines" "$file"
	done
}

pods=$(sed -n 's/^podLogsDir: *//p' /var/lib/kubelet/config.yaml 2>/dev/null) || true
pods=${pods:-/var/log/pods}

for unit in kubelet containerd; do
	[[ ${program:-$unit} != "$unit" ]] || { journalctl -u "$unit" -n "$lines" --no-pager -o short-iso 2>&1 || true; } | show "$unit"
done
[[ ${program:-pawl} != pawl ]] || most=10 oldest_first /var/lib/pawl/jobs/*/output | show pawl

# A pod's folder is NAMESPACE_NAME_UID. A static pod gets a new one whenever its manifest changes.
declare -A seen=()
for folder in "$pods/kube-system_$program"*_*/; do
	name=${folder%_*}
	name=${name##*/kube-system_}
	[[ -n ${seen[$name]:-} ]] || ((${#seen[@]} < 20)) || break
	[[ -n ${seen[$name]:-} ]] || oldest_first "$pods/kube-system_${name}_"*/*/*.log | show "$name"
	seen[$name]=yes
done
