# shellcheck shell=bash
# Prints "certificate PATH BASE64" for each one in a file, "embedded PATH BASE64" and "trusts PATH BASE64" for a kubeconfig's
# own and its CAs, and "signer PATH" for each CA whose key is beside it. Keys share some of these files, and stay on the host.

: "${certificates?}"

for path in $certificates; do
	[[ -f $path ]] || continue
	mapfile -t lines <"$path"
	body='' inside=
	for line in "${lines[@]}"; do
		case $line in
		*'#'*-data:*) ;;
		*' client-certificate-data: '*) echo "embedded $path ${line#*: }" ;;
		*' certificate-authority-data: '*) echo "trusts $path ${line#*: }" ;;
		*'-----BEGIN CERTIFICATE-----'*) body='' inside=yes ;;
		*'-----END CERTIFICATE-----'*) echo "certificate $path $body" && inside= ;;
		*-----*) inside= ;;
		*) [[ -z $inside ]] || body+=${line%$'\r'} ;;
		esac
	done
	[[ $path != *ca.crt || ! -f ${path%.crt}.key ]] || echo "signer $path"
done
