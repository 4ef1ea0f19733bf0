# shellcheck shell=bash
# Waits until a job ends or has something new to say, for 20 seconds at most.
# Prints "running" and its progress, or else "lost", or "exit N" and, if it failed or is logged, its last output.
: "${job?}" "${said?}" "${logged?}"

readonly dir=/var/lib/pawl/jobs/$job

if [[ -d $dir ]]; then
	for ((turn = 1; ; turn++)); do
		if flock -s -w 1 7 7<"$dir/alive" || [[ -e $dir/exit ]]; then
			break
		fi
		news=$(sed -n "/^pawl: /h; \${x; s/^pawl: //p}" "$dir/output")
		if [[ $news != "$said" ]] || ((turn == 20)); then
			printf 'running\n%s\n' "$news"
			exit 0
		fi
	done
fi
if [[ -s $dir/exit ]]; then
	read -r status <"$dir/exit"
	echo "exit $status"
	[[ $status == 0 && $logged == false ]] || tail -n 200 "$dir/output" | cut -c 1-2000
else
	echo lost
fi
