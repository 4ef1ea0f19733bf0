# shellcheck shell=bash
# emit FILE [NAME] prints a line "FORM SIZE NAME", so many bytes, and a line break. Text starts no
# program, and its form is "file". Bash cannot hold a NUL, so a file that has one is in "base64".
emit() {
	local form=file data
	if IFS= read -rd '' data; then
		form=base64 data=$(base64 -w0 <"$1") || return
	fi
	printf '%s %d %s\n%s\n' "$form" "${#data}" "${2:-$1}" "$data"
} <"$1"
