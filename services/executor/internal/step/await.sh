# shellcheck shell=bash
# Waits until a job ends or has something new to say, for 20 seconds at most.
# Prints "running" and its progress, or else "lost", or "exit N" and, if it failed or is logged, its last output.
: "${job?}" "${said?}" "${logged?}"

readonly dir=/var/lib/pawl/jobs/$job

if [[ -d $dir ]]; then
	# This ends with the job. Waiting for it, and reading the output, start no program for each second.
	exec 6< <(exec flock -s 7 7<"$dir/alive" 2>/dev/null) 5<"$dir/output"
	trap 'kill $! 2>/dev/null || true' EXIT
	news='' rest=
	for ((turn = 1; ; turn++)); do
		status=0
		read -rt 1 -u 6 || status=$?
		if ((status <= 128)) || [[ -e $dir/exit ]]; then
			break
		fi
		while IFS= read -r -u 5 line || ! rest+=$line; do
			line=$rest$line rest=
			[[ $line != 'pawl: '* ]] || news=${line#pawl: }
		done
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
