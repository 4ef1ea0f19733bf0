# shellcheck shell=bash
# Reboots the host. The file in /run tells that it has yet to happen.

touch /run/pawl/reboot-pending
operate reboot changed
reboot
