#!/bin/bash
# The entry point of every lab machine: it sets a blank one up for its role,
# and hands over to PID 1's stand-in.
set -euo pipefail

enable_unit() {
	mkdir -p /etc/systemd/system/multi-user.target.wants
	ln -sf "/lib/systemd/system/$1" /etc/systemd/system/multi-user.target.wants/
}

if [[ ! -e /etc/lab/booted ]]; then
	machine_id=${LAB_MACHINE_ID:-$(</proc/sys/kernel/random/uuid)}
	echo "${machine_id//-/}" >/etc/machine-id

	case $LAB_ROLE in
	plane | worker)
		# Two types, as on real hosts, but not RSA, which is slow to make.
		for type in ed25519 ecdsa; do
			ssh-keygen -q -N '' -t "$type" -f "/etc/ssh/ssh_host_${type}_key"
		done
		install -d -m 0700 -o ops -g ops ~ops/.ssh
		install -m 0600 -o ops -g ops <(echo "$LAB_AUTHORIZED_KEY") ~ops/.ssh/authorized_keys
		enable_unit ssh.service
		;;
	lb)
		enable_unit mirror.service
		;;
	operator)
		releases=(/opt/lab/mirror/release/*/bin/linux/*/kubectl)
		ln -sf "${releases[-1]}" /usr/local/bin/kubectl
		;;
	esac
	: >/etc/lab/booted
fi

echo cpuset cpu io memory hugetlb pids >/sys/fs/cgroup/cgroup.controllers
exec /sbin/init
