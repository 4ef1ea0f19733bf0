# shellcheck shell=bash
# Prints "yes" if no reboot is pending. Otherwise it waits a while to be cut off by one.

if [[ -e /run/pawl/reboot-pending ]]; then
	timeout 5 tail -f /dev/null || true
else
	echo yes
fi
