# shellcheck shell=bash
# Prints "certificate PATH BASE64" for each file that holds one, and "signer PATH"
# for each CA whose key is beside it. Keys share some of these files, and stay on the host.
: "${certificates?}"

# leaf prints the first certificate on standard input, as that of $path.
leaf() {
	local line body='' inside=
	while read -r line || [[ -n $line ]]; do
		case $line in
		'-----BEGIN CERTIFICATE-----'*) inside=yes ;;
		'-----END CERTIFICATE-----'*) echo "certificate $path $body" && break ;;
		-----*) inside= ;;
		*) [[ -z $inside ]] || body+=${line%$'\r'} ;;
		esac
	done
}

while read -r path; do
	if [[ ! -f $path ]]; then
		continue
	elif [[ $path == *.conf ]]; then
		IFS= read -rd '' text <"$path" || true
		[[ ! $text =~ $'\n'\ *client-certificate-data:\ *([^$'\n']*) ]] || leaf < <(exec base64 -di <<<"${BASH_REMATCH[1]}" 2>/dev/null)
	else
		leaf <"$path"
	fi
	[[ $path != *ca.crt || ! -f ${path%.crt}.key ]] || echo "signer $path"
done <<<"$certificates"
