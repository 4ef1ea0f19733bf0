# shellcheck shell=bash
# Takes the cluster off the host, at the operator's word.

mark reset-begun
wipe
