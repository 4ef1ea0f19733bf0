# shellcheck shell=bash
# Says whether the host has rebooted as it was told to. While the reboot is pending, the
# script waits a few seconds for the connection to drop.

if [[ -e /run/pawl/reboot-pending ]]; then
	timeout 5 tail -f /dev/null || echo pending
elif grep -qsE '^(reboot|patch) changed' /var/lib/pawl/operation; then
	echo yes
else
	echo never
fi
