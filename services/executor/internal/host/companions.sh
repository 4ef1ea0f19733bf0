# shellcheck shell=bash
# Upgrades the packages that come with the kubelet's: crictl, and the CNI plugins. They have version
# numbers of their own, so each goes to the newest in the repository that has the new kubelet.
: "${version?}"
declare -a runtime_needs

# fetch_companions DIR comes after the kubelet has been fetched there.
fetch_companions() {
	local package from installed
	from=$(package_of kubelet) || return 0
	for package in cri-tools kubernetes-cni; do
		if has_package "$package"; then "fetch_newer_$from" "$1" "$package"; fi
	done
	# pawl may have put newer plugins over the package's, and the package must not take those back.
	package=$1/kubernetes-cni.$from
	version_of cni-plugins
	if [[ -f $package ]] && older "$("version_in_$from" "$package")" "$installed"; then rm "$package"; fi
}

version_in_deb() { dpkg-deb --field "$1" Version | grep -oE '[0-9]+(\.[0-9]+)+' | sed -n 1p; }
version_in_rpm() { rpm -qp --queryformat '%{VERSION}' "$1"; }

not_downloaded() { fail "the host's Kubernetes repository lists $1, which could not be downloaded" "check that it can be reached, and has that package's file"; }

# deb_offers PACKAGE prints "NAME|BUILD|REPOSITORY" for each build, the newest first.
deb_offers() { apt-cache madison "$1" | tr -d ' '; }

# fetch_newer_deb DIR PACKAGE fetches nothing if the host's is as new.
fetch_newer_deb() {
	local origin build
	origin=$(deb_offers kubelet | grep -F "|${version#v}-" | cut -d'|' -f3) || return 0
	build=$(deb_offers "$2" | grep -F "$origin" | cut -d'|' -f2 | sed -n 1p) || return 0
	dpkg --compare-versions "$build" gt "$(dpkg-query -W -f '${Version}' "$2")" || return 0
	rm -f "$1/$2"_*.deb
	(cd "$1" && apt_get -o APT::Sandbox::User=root download "$2=$build") || not_downloaded "$2 $build"
	mv "$1/$2"_*.deb "$1/$2.deb"
}

dnf_unheld() { dnf -q -y --disableexcludes=all --disableplugin=versionlock "$@" 8>&- 9>&-; }

fetch_newer_rpm() {
	local origin build
	origin=$(dnf_unheld repoquery --queryformat '%{repoid}\n' "kubelet-${version#v}" | sed -n 1p) || not_downloaded "$2"
	[[ -n $origin ]] || return 0
	build=$(dnf_unheld --repo "$origin" repoquery --upgrades --latest-limit 1 --arch "$(uname -m)" --queryformat '%{name}-%{evr}.%{arch}\n' "$2" | sed -n 1p) ||
		not_downloaded "$2"
	[[ -n $build ]] || return 0
	dnf_unheld --repo "$origin" download --destdir "$1" "$build" || not_downloaded "$build"
	mv "$1/$2"-*.rpm "$1/$2.rpm"
}

# install_companion DIR PACKAGE installs and holds it, if it was fetched. It comes before kubeadm and
# the kubelet, whose packages may depend on it.
install_companion() {
	[[ -f $1/$2.deb || -f $1/$2.rpm ]] || return 0
	install_program "$1" "$2"
	[[ $2 == kubernetes-cni ]] || return 0
	# pawl's own plugins must not replace newer ones that the package has just brought.
	find_needs
	[[ " ${runtime_needs[*]} " == *" cni-plugins "* ]] || rm -rf "$1/unpacked/cni-plugins"
}
