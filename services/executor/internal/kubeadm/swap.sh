# shellcheck shell=bash
# Sees the control plane's static pods through a change of their manifests.
: "${home?}" "${kubernetes?}" "${ports[*]?}" "${api?}" "${node?}"

declare -A old_manifest old_process
api_was_ready=false

manifest_of() { cat "$kubernetes/manifests/$1.yaml" 2>/dev/null || true; }

note_static_pods() {
	local pod
	for pod in "${!ports[@]}"; do
		old_manifest[$pod]=$(manifest_of "$pod")
		old_process[$pod]=$(listener "${ports[$pod]}")
	done
	! listens 6443 || ! api_ready "$api" || api_was_ready=true
}

# note_pods_to_restore is note_static_pods for before the saved manifests are put back.
note_pods_to_restore() {
	local pod file
	note_static_pods
	for pod in "${!ports[@]}"; do
		file=$kubernetes/manifests/$pod.yaml
		# A job that was cut short may have put the file back, and left the pod.
		[[ ! -e $home/undo/swapping-$pod ]] || old_manifest[$pod]=unknown api_was_ready=false
		cmp -s "$file" "$home/undo$file" || : >"$home/undo/swapping-$pod"
		# One that never stopped, as under a broken kubelet, already runs from the saved manifest.
		[[ -z ${old_process[$pod]} ]] || ! grep -qsx "${old_process[$pod]}" "$home/undo/processes" || unset "old_manifest[$pod]"
	done
}

# restart_unchanged POD has swap_static_pods stop a pod that the kubelet will see no reason to.
restart_unchanged() {
	[[ ${old_manifest[$1]} != "$(manifest_of "$1")" ]] || old_manifest[$1]=unknown api_was_ready=false
}

# have_stopped POD... succeeds if none of their old processes is left.
have_stopped() {
	local pod
	for pod; do
		[[ -z ${old_process[$pod]} || ! -d /proc/${old_process[$pod]} ]] || return 1
	done
}

# swap_static_pods ends the old run of each pod whose manifest has changed, so that a probe
# cannot take its health for the new one's.
#
# A kubelet stops no pod until it has reached the API, and none whose manifest differs only
# in its bytes. Those are stopped here. The restart also ends every pod's back-off.
swap_static_pods() {
	local pod changed=()
	for pod in "${!old_manifest[@]}"; do
		[[ ${old_manifest[$pod]} == "$(manifest_of "$pod")" ]] || changed+=("$pod")
	done
	((${#changed[@]})) || return 0
	say "waiting for the old ${changed[*]} to stop"
	[[ $api_was_ready == false ]] || ! wait_for 60 have_stopped "${changed[@]}" || return 0

	systemctl stop kubelet
	for pod in "${changed[@]}"; do stop_containers 15 "$pod-$node"; done
	systemctl start kubelet
	wait_for 30 have_stopped "${changed[@]}" || diagnose "the runtime has not stopped the old ${changed[*]}"
}
