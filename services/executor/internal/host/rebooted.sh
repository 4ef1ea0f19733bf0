# shellcheck shell=bash
# Says whether the host has rebooted as it was told to. While that is pending,
# it waits a while to be cut off.

if [[ -e /run/pawl/reboot-pending ]]; then
	timeout 5 tail -f /dev/null || echo pending
elif grep -qs '^reboot changed' /var/lib/pawl/operation; then
	echo yes
else
	echo never
fi
