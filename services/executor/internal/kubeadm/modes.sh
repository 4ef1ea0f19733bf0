# shellcheck shell=bash
# Finds the files that an operator, or KubeOne, has closed to other users.

# strict_modes prints "MODE PATH" for each. kubeadm, the packages and pawl make all of these readable by anyone.
strict_modes() {
	find /etc/kubernetes/pki/{ca,apiserver,apiserver-{etcd,kubelet}-client,front-proxy-{ca,client},etcd/{ca,server,peer,healthcheck-client}}.crt \
		/var/lib/kubelet/config.yaml {/etc,/lib,/usr/lib}/systemd/system/kubelet.service{,.d,.d/10-kubeadm.conf} \
		-maxdepth 0 ! -perm -o=r -printf '%m %p\n' 2>/dev/null || true
}
