# shellcheck shell=bash
# Reboots the host. The file in /run shows that the reboot has not happened yet.

touch /run/pawl/reboot-pending
operate reboot changed
reboot
