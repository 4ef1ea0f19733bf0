# shellcheck shell=bash
# Cleans up a join of pawl's that did not complete. Its etcd member is gone by now.

if marked join-begun; then
	wipe
	unmark
elif holds_cluster; then
	retry "the host holds a cluster that is not an unfinished join, so it was not cleaned" "run pawl plan"
fi
