# shellcheck shell=bash
# Has kubeadm write its files into a temporary folder, and emits each as
# ID/NAME. It changes nothing. Each line of $requests is "ID,KUBEADM,VERSION,CONFIG".
: "${requests?}" "${phases?}"

top=$(mktemp -d /run/pawl-generate.XXXXXX)
trap 'rm -rf "$top"' EXIT

# phase ARG... runs with no proxy, which kubeadm would copy into the pods.
phase() { env -i PATH="$PATH" KUBEADM_INIT_DRYRUN_DIR="$out" "$kubeadm" init phase "$@" --config "$out.config"; }

generate() {
	local name
	config=$(base64 -d <<<"$config")
	printf '%s\n' "${config//@VERSION@/$version}" >"$out.config"
	for name in $phases; do
		case $name in
		pods) phase control-plane all --dry-run && phase etcd local --dry-run ;;
		kubelet) phase kubelet-start --dry-run ;;
		*) phase addon "$name" --print-manifest >"$out/$name.yaml" ;;
		esac || return
	done
}

ids=() own=
for request in $requests; do
	IFS=, read -r id kubeadm version <<<"${request%,*}"
	config=${request##*,}
	if [[ $version == own ]]; then
		version=${own:=$("$kubeadm" version -o short || true)}
	fi
	out=$top/$id
	mkdir "$out"
	{ generate && : >"$out.done"; } </dev/null >/dev/null 2>"$out.error" &
	# A few at a time, since the host may be small, and is at work.
	ids+=("$id")
	((${#ids[@]} % 3)) || wait
done
wait

shopt -s globstar nullglob
for id in "${ids[@]}"; do
	if [[ -e $top/$id.done ]]; then
		for file in "$top/$id"/**/*.yaml; do emit "$file" "$id/${file##*/}"; done
	else
		emit "$top/$id.error" "$id/error"
	fi
done
