# shellcheck shell=bash
# Brings files to the host, and checks each against its published SHA-256.
# $downloads has a line for each: ARCH NAME VERSION URL CHECKSUMS.
: "${home?}" "${files?}" "${pushed?}"
declare -A download_url checksums_url

# download URL FILE
download() {
	local said status=0 cure source='mirrors.binaries (or --mirror-binaries or PAWL_MIRROR_BINARIES, which win over it)'
	local missing="check that Kubernetes ${version?} exists, and that the server of $source has it"
	if [[ $1 == */releases/download/* ]]; then
		source='mirrors.runtime (or --mirror-runtime), which is mirrors.binaries if only that is set'
		missing="put the files that pawl artifacts lists on that server; or name another in $source"
	fi
	with_host_proxy curl -fsSL --retry 4 --connect-timeout 15 --speed-limit 1024 --speed-time 60 "$1" -o "$2" 2>"$files/curl-error" || status=$?
	said=$(<"$files/curl-error")
	case $status in
	0) return 0 ;;
	22) cure=$missing ;;
	23) cure="make room on the host for $2" ;;
	60 | 77) cure="add the CA of that server, or of the proxy on the way, to trustedCAs" ;;
	*) cure="let the host reach that server; or set proxy.https, mirrors.push, or $source" ;;
	esac
	! only_host_proxy || ((status == 22 || status == 23)) || cure="check the proxy in the host's own environment, such as /etc/environment, which the download uses; otherwise $cure"
	fail "could not download $1: ${said##*$'\n'}" "$cure"
}

has_sum() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

# download_file DIR NAME
download_file() {
	local sum new=$1/.$2.pawl-new url=${download_url[$2]}
	[[ -d $1 ]] || mkdir -p "$1"
	if [[ -n $pushed ]]; then
		sed -n "s/^$2 //p" <<<"$pushed" >"$files/sum"
	else
		download "${checksums_url[$2]}" "$files/sum"
	fi
	# Some of these files have a line for each of several downloads.
	read -r sum _ <"$files/sum" || true
	[[ ! $'\n'$(<"$files/sum")$'\n' =~ $'\n'([0-9a-f]+)[^$'\n']*[\ */]"${url##*/}"$'\n' ]] || sum=${BASH_REMATCH[1]}
	! has_sum "$1/$2" "$sum" || [[ ! -x $1/$2 ]] || return 0
	if [[ -z $pushed ]]; then
		download "$url" "$new"
	elif ! gzip -dc <"$home/pushed/$2.$sum" >"$new"; then
		rm -f "$new" "$home/pushed/$2.$sum"
		retry "the $2 that pawl sent could not be unpacked" "check the room in $1"
	fi
	if ! has_sum "$new" "$sum"; then
		rm -f "$new"
		fail "$url does not have its published SHA-256" "check the mirror, and any proxy on the way"
	fi
	chmod 755 "$new"
	sync -d "$new"
	mv -f "$new" "$1/$2"
}
