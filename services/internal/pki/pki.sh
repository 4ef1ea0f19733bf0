# shellcheck shell=bash
# Prints "certificate PATH BASE64" for each file that holds one, "embedded PATH BASE64" for each kubeconfig,
# and "signer PATH" for each CA whose key is beside it. Keys share some of these files, and stay on the host.
: "${certificates?}"

for path in $certificates; do
	[[ -f $path ]] || continue
	mapfile -t lines <"$path"
	body='' inside=
	for line in "${lines[@]}"; do
		case $line in
		*' client-certificate-data: '*) [[ $line == *'#'*client-* ]] || { echo "embedded $path ${line#*: }" && break; } ;;
		*'-----BEGIN CERTIFICATE-----'*) inside=yes ;;
		*'-----END CERTIFICATE-----'*) echo "certificate $path $body" && break ;;
		*-----*) inside= ;;
		*) [[ -z $inside ]] || body+=${line%$'\r'} ;;
		esac
	done
	[[ $path != *ca.crt || ! -f ${path%.crt}.key ]] || echo "signer $path"
done
