# shellcheck shell=bash
# Has a release's programs read their flags, before any that runs is stopped for them. Only
# their images have them, so each runs for a moment as a static pod, with --version.
: "${files?}" "${version?}"
declare -a wanted_images

trial_output() { pod_logs "pawl-try-$1" | xargs -rd '\n' cat; }

trial_ended() {
	local said
	said=$(trial_output "$1")
	[[ $said == *'Kubernetes v'* || $said == *'etcd Version'* || -n $(fatal_line <<<"$said") ]]
}

# try_flags KUBEADM fails the job if a program refuses. One that gives no answer is left to the upgrade's own checks.
try_flags() {
	local trial name image cause refused='' folder=/etc/kubernetes/manifests trials=("$files"/trials/*)
	rm -f "$folder"/pawl-try-*.yaml
	[[ -f ${trials[0]} ]] || return 0
	say "trying the flags of the control plane with $version"
	list_images "$1" "$version"
	for trial in "${trials[@]}"; do
		name=${trial##*/}
		for image in "${wanted_images[@]}"; do
			[[ $image != */"${name#*.}":* ]] || sed "s|@IMAGE@|$image|" "$trial" | put "$folder/pawl-try-${name%.*}.yaml" 600
		done
	done
	for name in "${trials[@]##*/}"; do
		wait_for 45 trial_ended "${name%.*}" || echo "${name#*.} did not say whether it takes its flags"
		cause=$(trial_output "${name%.*}" | refusal)
		[[ -z $cause ]] || refused="${name#*.} $version would not start: $cause"
	done
	rm -f "$folder"/pawl-try-*.yaml
	[[ -z $refused ]] || fail "$refused" "take that out of the manifest; if the manifest does not have it, out of ConfigMap kubeadm-config and the static pods"
}
