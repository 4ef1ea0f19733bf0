# shellcheck shell=bash
# Waits until a job ends or has something new to say, for 20 seconds at most.
# Prints "running" and its progress, or else "exit N" or "lost" and its last output.
: "${job?}" "${said?}"

readonly dir=/var/lib/pawl/jobs/$job

if [[ -d $dir ]]; then
	for ((turn = 1; ; turn++)); do
		if flock -s -w 1 "$dir/alive" true || [[ -e $dir/exit ]]; then
			break
		fi
		news=$(sed -n 's/^pawl: //p' "$dir/output" | tail -n1)
		if [[ $news != "$said" ]] || ((turn == 20)); then
			printf 'running\n%s\n' "$news"
			exit 0
		fi
	done
fi
if [[ -s $dir/exit ]]; then
	echo "exit $(<"$dir/exit")"
	tail -n 200 "$dir/output" | cut -c 1-2000
else
	echo lost
fi
