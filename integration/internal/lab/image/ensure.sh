#!/bin/bash
# Usage: ensure.sh FOLDER SUITE
#
# Runs FOLDER/fetch.sh where debootstrap is to be had: on this machine, which
# gets it from apt if need be, or else in a Debian container.
set -euo pipefail

out=$1
if ! command -v apt-get >/dev/null; then
	container=$(docker create debian:bookworm-slim bash /out/ensure.sh /out "$2")
	trap 'docker rm --force "$container"' EXIT
	docker cp "$out/." "$container:/out"
	docker start --attach "$container"
	docker cp "$container:/out/." "$out"
	exit
fi

root=()
((EUID == 0)) || root=(sudo)
if ! PATH=$PATH:/usr/sbin command -v debootstrap >/dev/null; then
	# A broken source that does not have it must not stop the install.
	"${root[@]}" apt-get update -q || true
	"${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends debootstrap
fi
# Every suite's script is a link to sid's, and debootstrap has none for a suite that is newer than it.
[[ -e /usr/share/debootstrap/scripts/$2 ]] || "${root[@]}" ln -s sid "/usr/share/debootstrap/scripts/$2"
bash "$out/fetch.sh" "$out" "$2"
