# shellcheck shell=bash
# Has kubeadm write its files into a temporary folder, and prints "BASE64 ID/NAME"
# for each. It changes nothing. Each line of $requests is "ID KUBEADM VERSION CONFIG".
: "${requests?}" "${phases?}"

top=$(mktemp -d /run/pawl-generate.XXXXXX)
trap 'rm -rf "$top"' EXIT

# phase ARG... runs with no proxy, which kubeadm would copy into the pods.
phase() { env -i PATH="$PATH" KUBEADM_INIT_DRYRUN_DIR="$out" "$kubeadm" init phase "$@" --config "$top/config"; }

generate() {
	local name
	[[ $version != own ]] || version=$("$kubeadm" version -o short) || return
	base64 -d <<<"$config" | sed "s/@VERSION@/$version/" >"$top/config"
	for name in $phases; do
		case $name in
		pods) phase control-plane all --dry-run && phase etcd local --dry-run ;;
		kubelet) phase kubelet-start --dry-run ;;
		*) phase addon "$name" --print-manifest >"$out/$name.yaml" ;;
		esac || return
	done
}

while read -r id kubeadm version config; do
	out=$top/$id
	mkdir "$out"
	if generate </dev/null >/dev/null 2>"$top/error"; then
		find "$out" -name '*.yaml' | while IFS= read -r file; do
			printf '%s %s\n' "$(base64 -w0 "$file")" "$id/${file##*/}"
		done
	else
		printf '%s %s\n' "$(base64 -w0 "$top/error")" "$id/error"
	fi
done <<<"$requests"
