# shellcheck shell=bash
# Prints "ARCH NAME SUM..." for each download that the step will want, with the
# SHA-256 of the copies that the host already has.
: "${version?}" "${plane?}" "${step?}" "${arch?}" "${new_runtime?}"

readonly home=/var/lib/pawl
declare -a runtime_needs
staging=$home/versions/$version
[[ $step != prepare ]] || staging=$new_runtime

# wants DIR NAME
wants() {
	local held=
	[[ ! -x $1/$2 ]] || held=$(sha256sum <"$1/$2")
	echo "$arch $2 $held" "$home/pushed/$2".*
}

for program in kubeadm kubelet kubectl; do
	[[ $program != kubectl || $plane == true ]] || continue
	if [[ $step == prepare ]]; then
		wants /usr/local/bin "$program"
	elif ! package_of "$program" >/dev/null; then
		wants "$staging" "$program"
	fi
done
find_needs
for part in "${runtime_needs[@]}"; do wants "$staging" "$part"; done
