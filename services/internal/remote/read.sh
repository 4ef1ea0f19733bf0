# shellcheck shell=bash
# Prints "BASE64 PATH" for each file that exists.
: "${paths?}"

while IFS= read -r path; do
	[[ ! -f $path ]] || printf '%s %s\n' "$(base64 -w0 "$path")" "$path"
done <<<"$paths"
