# shellcheck shell=bash
# Speaks to the container runtime as the kubelet does. Hosts have no crictl, and these
# protobuf messages are a few bytes, which are written in printf's escapes.

byte() { printf '\\x%02x' "$1"; }

# field VARIABLE NUMBER BYTES sets a variable to a field that holds a string or a message.
field() {
	local bytes=${3//\\x??/.}
	if ((${#bytes} < 128)); then
		printf -v "$1" '\\x%02x\\x%02x%s' $(($2 << 3 | 2)) ${#bytes} "$3"
	else
		printf -v "$1" '\\x%02x\\x%02x\\x%02x%s' $(($2 << 3 | 2)) $((${#bytes} & 127 | 128)) $((${#bytes} >> 7)) "$3"
	fi
}

# cri METHOD MESSAGE [CURL_FLAG...] writes the runtime's reply to standard output.
cri() {
	local frame bytes=${2//\\x??/.} request=${files?}/cri.$BASHPID
	printf -v frame '\\x%02x' 0 0 0 $((${#bytes} >> 8)) $((${#bytes} & 255))
	printf %b "$frame$2" >"$request"
	curl -sS --noproxy '*' --max-time 120 --http2-prior-knowledge --unix-socket /run/containerd/containerd.sock \
		-H 'Content-Type: application/grpc' -H 'TE: trailers' --data-binary "@$request" "${@:3}" "http://localhost/runtime.v1.$1"
}

# cri_says METHOD MESSAGE TEXT succeeds if the runtime's reply has some text.
cri_says() {
	local parts reply=$files/reply.$BASHPID
	cri "$1" "$2" >"$reply" 2>/dev/null && mapfile -d '' parts <"$reply" && [[ ${parts[*]:-} == *"$3"* ]]
}

# containers [POD [namespace]] lists the IDs of those that run, in a pod or a namespace of that name.
# Each is a first field of 64 bytes, which reads as a line that starts with @.
containers() {
	local filter key value label=
	if [[ -n ${1:-} ]]; then
		field key 1 "io.kubernetes.pod.${2:-name}"
		field value 2 "$1"
		field label 4 "$key$value"
	fi
	field filter 2 '\x08\x01'
	field filter 1 "$filter$label"
	cri RuntimeService/ListContainers "$filter" | grep -aoE '^@[0-9a-f]{64}' | cut -c2- || true
}

# stop_containers SECONDS [POD [namespace]] gives them that long to end by themselves, all at once.
stop_containers() {
	local id stopping=()
	for id in $(containers "${2:-}" "${3:-}"); do
		field id 1 "$id"
		cri RuntimeService/StopContainer "$id\x10$(byte "$1")" -o /dev/null &
		stopping+=($!)
	done
	((${#stopping[@]} == 0)) || wait "${stopping[@]}" || true
}
