# shellcheck shell=bash
# emit FILE [NAME] prints a file without starting a program. It goes in parts, since bash
# cannot hold a NUL: each is a line "file SIZE NAME", so many bytes, and a line break.
emit() {
	local part
	while IFS= read -rd '' part; do
		printf 'file %d %s\n%s\0\n' $((${#part} + 1)) "${2:-$1}" "$part"
	done <"$1"
	printf 'file %d %s\n%s\n' "${#part}" "${2:-$1}" "$part"
}
