# shellcheck shell=bash
# Replaces a node's keys. The programs that read them are stopped first, so that wherever this
# is cut short, none runs on with keys that the files no longer show.

: "${files?}" "${node?}" "${operation?}" "${aim?}" "${next_file?}" "${pods?}" "${obsolete?}" "${cut_off?}"

# progress leaves the mark alone if it is another operation's.
progress() { [[ $operation != rekey ]] || operate rekey "$1" "$aim"; }

# A kubelet's current certificate is a link, and must stay one.
write_files() {
	local path mode number=0
	[[ ! -f $files/host/paths ]] || while IFS= read -r path; do
		path=$(readlink -m "$path") mode=600
		[[ $path != *.crt ]] || mode=644
		[[ ! -f $path ]] || mode=$(stat -c %a "$path")
		put "$path" "$mode" <"$files/host/$number"
		number=$((number + 1))
	done <"$files/host/paths"
}

[[ -z $next_file ]] || put "$next_file" 600 <"$files/next"
progress begun
note_static_pods
systemctl stop kubelet
stopped=()
for pod in $pods; do
	say "stopping $pod"
	stop_containers 10 "$pod-$node"
	[[ -z ${old_process[$pod]:-} ]] || stopped+=("$pod")
done
if ! wait_for 30 have_stopped "${stopped[@]}"; then
	systemctl start kubelet
	diagnose "the runtime has not stopped ${stopped[*]}"
fi
# kube-proxy and the network plugin have read a CA that the API no longer shows, and would not say so.
[[ $cut_off == false ]] || stop_containers 10 kube-system namespace
for path in $obsolete; do rm -f "$path"; done
write_files
systemctl start kubelet
progress changed
