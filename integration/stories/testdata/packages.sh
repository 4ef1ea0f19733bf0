#!/bin/bash
# Usage: packages.sh VERSION...
#
# Has the lab's mirror offer its releases as pkgs.k8s.io does: as packages, in one repository for each minor version.
set -euo pipefail

arch=$(dpkg --print-architecture)
for version; do
	repository=/opt/lab/mirror/core:/stable:/v${version%.*}/deb
	mkdir -p "$repository"
	for program in kubeadm kubelet cri-tools kubernetes-cni; do
		tree=$(mktemp -d) deb=$repository/$program.deb build=$version
		case $program in
		kubeadm | kubelet) install -D "/opt/lab/mirror/release/v$version/bin/linux/$arch/$program" "$tree/usr/bin/$program" ;;
		*) build=${version%.*}.0 ;; # these two are empty, and have version numbers of their own
		esac
		# The host's unit in /etc hides this one, which is here for its mode.
		[[ $program != kubelet ]] || install -D -m 644 <(echo "# $version") "$tree/usr/lib/systemd/system/kubelet.service"
		install -d -m 755 "$tree" "$tree/DEBIAN"
		printf '%s\n' "Package: $program" "Version: $build-1.1" "Architecture: $arch" "Maintainer: lab" "Description: $program" >"$tree/DEBIAN/control"
		dpkg-deb -Znone --build "$tree" "$deb"
		rm -r "$tree"
		{
			dpkg-deb --field "$deb"
			printf '%s\n' "Filename: ./$program.deb" "Size: $(stat -c %s "$deb")" "SHA256: $(sha256sum "$deb" | cut -d' ' -f1)" ''
		} >>"$repository/Packages"
	done
done
