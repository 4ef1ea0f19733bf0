# shellcheck shell=bash
# Installs the system's packages. Package managers start helpers that linger,
# so they do not inherit the job's locks; they have locks of their own.
: "${files?}"

lock_patience=900

# apt_get waits for whoever holds apt's or dpkg's lock, and says who that is.
apt_get() {
	local output held said='' repaired='' deadline=$((SECONDS + lock_patience))
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	until output=$(with_host_proxy apt-get -q -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "$@" 2>&1 8>&- 9>&-); do
		if held=$(grep -m1 'Could not get lock' <<<"$output"); then
			held=${held#E: }
			((SECONDS < deadline)) || fail "$held" "let that process end"
			[[ $held == "$said" ]] || say "waiting for the package manager: $held"
			said=$held
			sleep 1
		elif [[ $output == *'dpkg was interrupted'* && -z $repaired ]]; then
			repaired=yes
			dpkg --force-confold --configure -a 8>&- 9>&- || true
		else
			echo "$output"
			grep -m1 '^E: ' <<<"$output" >"$files/apt-error" || true
			return 1
		fi
	done
	echo "$output"
}

debian_packages() {
	local missing=() package states wanted=(iptables conntrack curl ca-certificates)
	states=$(dpkg-query -W -f '${Status} ${Package};' "${wanted[@]}" 2>/dev/null) || true
	for package in "${wanted[@]}"; do
		[[ $states == *"ok installed $package;"* ]] || missing+=("$package")
	done
	command -v modprobe >/dev/null || missing+=(kmod)
	command -v sysctl >/dev/null || missing+=(procps)
	command -v losetup >/dev/null && command -v mount >/dev/null || missing+=(mount)
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	# One broken source must not stop an install that does not need it.
	apt_get update || true
	apt_get install -y --no-install-recommends "${missing[@]}" ||
		apt_failed "apt-get could not install ${missing[*]}"
}

# apt_failed MESSAGE ends the job with apt's first error, and a fix for it.
apt_failed() {
	local cause
	cause=$(sed 's/^E: //' "$files/apt-error" 2>/dev/null) || true
	case $cause in
	*'free space'* | *'No space left'*) fail "$1: $cause" "make room on the host's disk" ;;
	*'Unable to locate'* | *'no installation candidate'* | *'Failed to fetch'*)
		fail "$1: $cause" "make apt-get update succeed on the host, with sources that have the package; behind a proxy, set proxy.http and proxy.https"
		;;
	*'remove is disabled'*) fail "$1: it conflicts with a package of the host's, and pawl removes none to make room" "remove that one first: apt-get -s install names it" ;;
	*) fail "$1${cause:+: $cause}" "run apt-get install -f on the host, and correct what it reports" ;;
	esac
}

dnf() { with_host_proxy command dnf "$@"; }

rhel_packages() {
	local missing=() pair
	# From release 10 these are a package of their own. The bare name would fetch the newest kernel's.
	modprobe -qn br_netfilter || missing+=("kernel-modules-extra-$(uname -r)")
	for pair in iptables:iptables conntrack:conntrack-tools curl:curl losetup:util-linux tc:iproute-tc tar:tar; do
		command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	# It has the policy under which containerd may start containers.
	[[ ! -e /sys/fs/selinux/enforce ]] || rpm -q container-selinux >/dev/null || missing+=(container-selinux)
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	dnf -y install "${missing[@]}" 8>&- 9>&- ||
		fail "dnf could not install ${missing[*]}" "check the host's repositories and free space"
}

install_packages() {
	if command -v apt-get >/dev/null; then debian_packages; else rhel_packages; fi
}

has_package() {
	if command -v apt-get >/dev/null; then
		[[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *'ok installed' ]]
	else
		rpm -q "$1" >/dev/null
	fi
}

# add_packages NAME... removes none to make room for them.
add_packages() {
	local package
	say "installing $*"
	if command -v apt-get >/dev/null; then
		apt_get update || true
		apt_get install -y --no-install-recommends --no-remove "$@" || apt_failed "apt-get could not install $*"
	else
		dnf -y install "$@" 8>&- 9>&- || fail "dnf could not install $*" "check the names, and the host's repositories and free space"
	fi
	for package; do
		has_package "$package" || fail "$package is no package's own name" "list the package that provides it"
	done
}

# remove_packages NAME... leaves them all if another package would have to go too.
remove_packages() {
	local package present=()
	for package; do ! has_package "$package" || present+=("$package"); done
	((${#present[@]})) || return 0
	say "removing ${present[*]}"
	if ! command -v apt-get >/dev/null; then
		rpm -e "${present[@]}" 8>&- 9>&- || say "leaving ${present[*]}, on which other packages depend"
	elif (($(apt-get -s remove "${present[@]}" | grep -c '^Remv') > ${#present[@]})); then
		say "leaving ${present[*]}, on which other packages depend"
	else
		apt_get remove -y "${present[@]}" || apt_failed "apt-get could not remove ${present[*]}"
	fi
}
