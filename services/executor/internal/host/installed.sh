# shellcheck shell=bash
# Finds how Kubernetes was installed on the host, and upgrades it the same way.
: "${version?}"

# path_of PROGRAM sets $program_path to where the host has it. The kubelet is wherever its unit runs it from.
path_of() {
	[[ -n ${kubelet_path:-} ]] || find_kubelet || return
	program_path=$kubelet_path
	[[ $1 == kubelet ]] || program_path=$(command -v "$1") || program_path=${kubelet_path%/*}/$1
}

find_kubelet() {
	local unit pattern=$'.*\nExecStart=[-@:+!]*([^ \n]+)'
	unit=$(systemctl cat kubelet 2>/dev/null) || true
	[[ ! $unit =~ $pattern ]] || kubelet_path=${BASH_REMATCH[1]}
	[[ ${kubelet_path:-} == /*/kubelet ]] || kubelet_path=$(command -v kubelet)
}

# package_of PROGRAM prints deb or rpm, and fails for a plain binary. No package has files in /usr/local.
package_of() {
	path_of "$1" && [[ $program_path != /usr/local/* ]] || return 1
	if dpkg-query -S "$program_path" &>/dev/null; then echo deb; else rpm -qf "$program_path" &>/dev/null && echo rpm; fi
}

# Kubernetes has one repository for each minor version.
switch_repository() {
	local file
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources} /etc/yum.repos.d/*.repo; do
		if grep -qsE 'stable(:|%3[Aa])?/v1\.[0-9]+/' "$file"; then
			sed -i --follow-symlinks -E "s#(stable(:|%3[Aa])?/)v1\.[0-9]+/#\1${version%.*}/#g" "$file"
		fi
	done
}

no_package() { fail "the host's repositories offer no $1 ${version#v}" "check that its Kubernetes repository can be reached, and has ${version%.*}"; }

# fetch_deb DIR PROGRAM leaves the package in a folder, and beside it the program itself.
fetch_deb() {
	local build
	build=$(apt-cache madison "$2" | tr -d ' ' | cut -d'|' -f2 | grep -E "^${version#v}-" | sed -n 1p) || no_package "$2"
	rm -f "$1/$2"_*.deb
	(cd "$1" && apt_get -o APT::Sandbox::User=root download "$2=$build") || no_package "$2"
	mv "$1/$2"_*.deb "$1/$2.deb"
	dpkg-deb --fsys-tarfile "$1/$2.deb" | tar -xO "./usr/bin/$2" | put "$1/$2" 755
}

fetch_rpm() {
	command -v tar >/dev/null || dnf -y install tar 8>&- 9>&- || fail "dnf could not install tar" "install it"
	dnf -y --disableexcludes=all --disableplugin=versionlock download --destdir "$1" --arch "$(uname -m)" "$2-${version#v}" 8>&- 9>&- || no_package "$2"
	mv "$1/$2"-*.rpm "$1/$2.rpm"
	rpm2archive - <"$1/$2.rpm" | tar -xzO "./usr/bin/$2" | put "$1/$2" 755
}

# install_program DIR PROGRAM puts in place what was fetched for it.
install_program() {
	[[ ! -e /var/lib/pawl/prepared ]] || rm /var/lib/pawl/prepared # which was for another version
	if [[ -f $1/$2.deb ]]; then
		apt_get install -y --no-install-recommends --allow-change-held-packages --allow-downgrades "$1/$2.deb" ||
			fail "apt-get could not install $2 for Kubernetes ${version#v}" "correct what its output shows"
		apt-mark hold "$2" 8>&- 9>&-
	elif [[ -f $1/$2.rpm ]]; then
		dnf -y --disableexcludes=all --disableplugin=versionlock --setopt=localpkg_gpgcheck=1 install "$1/$2.rpm" 8>&- 9>&- ||
			fail "dnf could not install $2 for Kubernetes ${version#v}" "correct what its output shows"
		# With no such plugin, it is the repository's exclude line that holds the package.
		{ dnf -q versionlock delete "$2" || true; dnf -q versionlock add "$2" || true; } 2>/dev/null 8>&- 9>&-
	else
		path_of "$2"
		put_program "$1/$2" "$program_path"
	fi
}

# put_program FILE PATH links to the file, since a program is large. It copies across file
# systems, and under SELinux, where a link would keep the label of the folder that it came from.
put_program() {
	local draft=${2%/*}/.${2##*/}.pawl-new
	[[ ! $1 -ef $2 ]] || return 0
	[[ -d ${2%/*} ]] || mkdir -p "${2%/*}"
	if [[ ! -e /sys/fs/selinux/enforce ]] && ln -f "$1" "$draft" 2>/dev/null; then
		commit "$draft" "$2"
	else
		put "$2" 755 <"$1"
	fi
}
