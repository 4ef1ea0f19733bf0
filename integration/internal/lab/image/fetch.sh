#!/bin/bash
# Usage: fetch.sh FOLDER SUITE
#
# Makes FOLDER/rootfs.tar, a minimal Debian, and FOLDER/debs, the packages that
# install.sh adds to it. It installs nothing on this machine.
set -euo pipefail

if ((EUID != 0)); then
	exec sudo bash "$0" "$@"
fi

out=$1 suite=$2
root=$out/rootfs
trap 'rm -rf --one-file-system "$root"' EXIT

# Use the mirror that apt uses; with none, debootstrap picks its own.
# shellcheck disable=SC2016 # apt expands the field
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) || true
debootstrap --variant=minbase "$suite" "$root" ${mirror:+"$mirror"}
rm -f "$root"/var/cache/apt/archives/*.deb
tar -C "$root" --exclude='./var/lib/apt/lists/*' --exclude='./dev/*' \
	--exclude='./usr/share/doc/*' --exclude='./usr/share/locale/*' -cf "$out/rootfs.tar" .

apt=(apt-get -q -o Dir="$root" -o Dir::State::status="$root/var/lib/dpkg/status" -o APT::Sandbox::User=root)
"${apt[@]}" update
extra=()
[[ $suite != forky ]] || extra=(rust-coreutils) # the first with a recent one
"${apt[@]}" install -y --download-only --no-install-recommends \
	busybox ca-certificates conntrack containerd containernetworking-plugins curl haproxy \
	iproute2 iptables openssh-client openssh-server openssl procps sudo systemd "${extra[@]}"

mkdir "$out/debs"
mv "$root"/var/cache/apt/archives/*.deb "$out/debs"
chown -R --reference="$out" "$out/debs" "$out/rootfs.tar"
