# shellcheck shell=bash
# Speaks to the container runtime as the kubelet does. Hosts have no crictl, and these
# protobuf messages are a few bytes, which are written in printf's escapes.

byte() { printf '\\x%02x' "$1"; }

size_of() { printf '%b' "$1" | wc -c; }

# field NUMBER BYTES prints a field that holds a string or a message.
field() {
	local size
	size=$(size_of "$2")
	byte $(($1 << 3 | 2))
	if ((size < 128)); then byte "$size"; else byte $((size & 127 | 128)) && byte $((size >> 7)); fi
	printf %s "$2"
}

# cri METHOD MESSAGE [CURL_FLAG...] writes the runtime's reply to standard output.
cri() {
	local size
	size=$(size_of "$2")
	printf '%b' "\\x00\\x00\\x00$(byte $((size >> 8)))$(byte $((size & 255)))$2" |
		curl -sS --noproxy '*' --max-time 120 --http2-prior-knowledge --unix-socket /run/containerd/containerd.sock \
			-H 'Content-Type: application/grpc' -H 'TE: trailers' --data-binary @- "${@:3}" "http://localhost/runtime.v1.$1"
}

# containers [POD] lists the IDs of those that run. Each is a first field of 64 bytes, which reads as a line that starts with @.
containers() {
	local filter
	filter=$(field 2 '\x08\x01')
	[[ -z ${1:-} ]] || filter+=$(field 4 "$(field 1 io.kubernetes.pod.name)$(field 2 "$1")")
	cri RuntimeService/ListContainers "$(field 1 "$filter")" | grep -aoE '^@[0-9a-f]{64}' | cut -c2- || true
}

# stop_containers SECONDS [POD] gives them that long to end by themselves, all at once.
stop_containers() {
	local id stopping=()
	for id in $(containers "${2:-}"); do
		cri RuntimeService/StopContainer "$(field 1 "$id")\x10$(byte "$1")" -o /dev/null &
		stopping+=($!)
	done
	((${#stopping[@]} == 0)) || wait "${stopping[@]}" || true
}
