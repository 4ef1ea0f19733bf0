# shellcheck shell=bash
# Configures containerd, and has it pull images.
: "${home?}" "${files?}"

# The running runtime is asked, since its file may not be what it has loaded.
runtime_uses_systemd() { cri_says RuntimeService/Status '\x08\x01' '"SystemdCgroup":true'; }
runtime_answers() { cri_says RuntimeService/Status '\x08\x01' RuntimeReady; }

# set_proxy UNIT gives a service the manifest's proxy, or none, from its next start.
set_proxy() {
	local dropin=/etc/systemd/system/$1.service.d/20-pawl-proxy.conf
	if [[ -f $files/proxy.conf ]]; then put "$dropin" <"$files/proxy.conf"; elif [[ -e $dropin ]]; then rm "$dropin"; fi
	systemctl daemon-reload
}

# trust_cas gives the host's trust store the manifest's CAs, and no earlier ones of pawl's.
trust_cas() {
	local anchor=/usr/local/share/ca-certificates/pawl.crt
	[[ ! -d /etc/pki/ca-trust/source/anchors ]] || anchor=/etc/pki/ca-trust/source/anchors/pawl.crt
	[[ -f $files/trusted.crt || -f $anchor ]] || return 0
	if [[ -f $files/trusted.crt ]]; then put "$anchor" <"$files/trusted.crt"; else rm "$anchor"; fi
	update_trust
}

update_trust() {
	if command -v update-ca-trust >/dev/null; then
		update-ca-trust extract
	elif command -v update-ca-certificates >/dev/null; then
		# update-ca-certificates rehashes the folder only if it finds a link missing.
		rm -f /etc/ssl/certs/pawl.pem
		update-ca-certificates 2>&1
	fi
}

# keep_original FILE backs up a file that pawl did not write and is about to replace.
keep_original() {
	[[ ! -f $1 ]] || grep -q '^# Written by pawl' "$1" || cp -p "$1" "$1.before-pawl"
}

# place_registries writes the manifest's hosts.toml files, and removes older ones of pawl's.
place_registries() {
	local file placed
	for file in /etc/containerd/certs.d/*/hosts.toml; do
		if grep -qs '^# Written by pawl' "$file" && [[ ! -f $files/${file#/etc/containerd/} ]]; then rm "$file"; fi
	done
	for file in "$files"/certs.d/*/hosts.toml; do
		[[ -f $file ]] || continue
		placed=/etc/containerd/${file#"$files"/}
		keep_original "$placed"
		put "$placed" <"$file"
	done
}

# configure_runtime comes after list_images.
configure_runtime() {
	local toml=/etc/containerd/config.toml wanted cause
	wanted=$(
		echo '# Written by pawl.'
		# Where the host keeps containerd's data is not pawl's to change.
		[[ ! -f $toml ]] || sed -nE '/^[[:space:]]*\[/q; /^[[:space:]]*(root|state)[[:space:]]*=/p' "$toml"
		sed "s|@PAUSE@|${pause?}|" "$files/containerd.toml"
	)
	place_registries
	keep_original "$toml"

	echo "$wanted" >"$files/config.toml"
	cause=$(containerd --config "$files/config.toml" config dump 2>&1 >/dev/null) ||
		fail "containerd refuses its new configuration: ${cause##*$'\n'}" "revert or correct the manifest's containerd section, and apply again"
	put "$toml" 600 <<<"$wanted"
	{ grep -ls '^# Written by pawl' "$toml" /etc/containerd/certs.d/*/hosts.toml || true; } | xargs -d '\n' sha256sum | put "$home/containerd.sum"
	set_proxy containerd
	restart_runtime runtime_uses_systemd "the running containerd does not report the systemd cgroup driver"
}

# restart_runtime TEST MESSAGE fails the job unless the test soon passes. Containers outlive the restart.
restart_runtime() {
	local cause
	systemctl enable containerd
	systemctl restart containerd || true
	! wait_for 60 "$1" || return 0
	journalctl -u containerd -n 15 --no-pager -o cat || true
	# With a CRI plugin that cannot load, it stays up and answers nothing.
	cause=$(runtime_answers || journalctl -u containerd -n 400 --no-pager -o cat | fatal_line) || true
	[[ -z $cause ]] || fail "containerd does not start: $cause" "$(cure_for containerd "$cause")"
	fail "$2" "check that its unit starts it with /etc/containerd/config.toml: systemctl cat containerd"
}

# pull_image NAME leaves alone an image that is there, as on a host with no registry. Its tries
# share half an hour, so that the job has time left to say what went wrong.
pull_image() {
	local request size status=$files/status.$BASHPID attempt deadline=$((SECONDS + 1800))
	field request 1 "$1"
	field request 1 "$request"
	# An answer that names an image is longer than the five bytes of its frame.
	size=$(cri ImageService/ImageStatus "$request" -o /dev/null -w '%{size_download}') || size=0
	((size <= 5)) || return 0
	for ((attempt = 1; attempt <= 3 && SECONDS < deadline; attempt++)); do
		cri ImageService/PullImage "$request" --max-time $((deadline - SECONDS + 1)) -D - -o /dev/null &>"$status" || true
		[[ $(<"$status") != *$'\ngrpc-status: 0'* ]] || return 0
		sed -nE 's/^(grpc-message|curl): //Ip' "$status" | tr -d '\r' >"$files/pull-error" || true
		echo "pulling $1, attempt $attempt: $(<"$files/pull-error")"
	done
	return 1
}

pull_images() {
	local image failed=()
	local -A pulls
	for image; do
		pull_image "$image" &
		pulls[$image]=$!
	done
	for image; do
		wait "${pulls[$image]}" || failed+=("$image")
	done
	((${#failed[@]} == 0)) || fail "could not pull ${failed[*]}: $(<"$files/pull-error")" "$(pull_cure "$(<"$files/pull-error")")"
}

# pull_cure ERROR
pull_cure() {
	case ${1,,} in
	*'no space left'*) echo "make room on the host's disk, under /var/lib/containerd" ;;
	*x509*) echo "add the CA of that registry, or of the proxy on the way, to trustedCAs" ;;
	*unauthorized* | *denied* | *forbidden*) echo "check the image's name, and give its registry a login in containerd.registries" ;;
	*'not found'*) echo "put the image in that registry or its mirror; or correct kubernetes, kubeadm.imageRepository or the tag that the manifest pins" ;;
	*)
		if only_host_proxy; then
			echo "containerd does not read the https_proxy in the host's environment: set it as the manifest's proxy.https, or set mirrors.images"
		else
			echo "let the host reach that registry, or set proxy.https or mirrors.images"
		fi
		;;
	esac
}
