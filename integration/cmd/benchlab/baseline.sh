#!/bin/bash
# Usage: baseline.sh install|upgrade VERSION NAME=ADDRESS...
#
# kubeadm's documented procedure, host after host, with no check or wait of its own.
# The first host is the first control plane. It needs $endpoint, $mirror and $ignore; $runtime,
# for kubeadm-host.sh; and $etcd, the patch release that the upgrade must go through.
set -euo pipefail
: "${endpoint?}" "${mirror?}" "${ignore?}" "${runtime?}" "${etcd?}"

readonly verb=$1 version=v$2 first=${3#*=}
shift 2
readonly release=$mirror/release/$version token=abcdef.0123456789abcdef
readonly key=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

# on ADDRESS COMMAND... runs it as root.
on() {
	local address=$1
	shift
	ssh -o StrictHostKeyChecking=accept-new "ops@$address" "sudo -n $(printf '%q ' "$@")"
}

kubectl() { on "$first" kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }

# fetch ADDRESS PROGRAM...
fetch() {
	# shellcheck disable=SC2016 # expanded on the host
	on "$1" bash -ec 'cd /usr/local/bin; for p in "${@:2}"; do
		curl -fsS -o "$p.new" "$1/bin/linux/$(dpkg --print-architecture)/$p" && chmod +x "$p.new" && mv "$p.new" "$p"
	done' fetch "$release" "${@:2}"
}

install() {
	local name=$1 address=$2
	local join=(kubeadm join "$endpoint" --token "$token" --discovery-token-unsafe-skip-ca-verification --ignore-preflight-errors "$ignore")
	# shellcheck disable=SC2086 # it is a list
	on "$address" bash -ec 'cat >host.sh; bash host.sh "$@"' prepare "$release" $runtime <kubeadm-host.sh
	if [[ $address == "$first" ]]; then
		on "$address" kubeadm init --kubernetes-version "$version" --control-plane-endpoint "$endpoint" --apiserver-advertise-address "$address" \
			--pod-network-cidr 10.244.0.0/16 --token "$token" --upload-certs --certificate-key "$key" --ignore-preflight-errors "$ignore"
		kubectl apply -f - <network.yaml
	elif [[ $name == cp* ]]; then
		on "$address" "${join[@]}" --control-plane --certificate-key "$key" --apiserver-advertise-address "$address"
	else
		on "$address" "${join[@]}"
	fi
}

# upgrade_etcd ADDRESS has to wait for the member, or the next would take the quorum with it.
upgrade_etcd() {
	# shellcheck disable=SC2016 # expanded on the host
	on "$1" bash -ec 'member() { curl -fs http://127.0.0.1:2381/metrics | grep ^etcd_server_version; }
		old=$(member)
		sed -i -E "s|(image: .*/etcd:).*|\1$1-0|" /etc/kubernetes/manifests/etcd.yaml
		until new=$(member) && [[ $new != "$old" ]] && curl -fs http://127.0.0.1:2381/health; do sleep 0.2; done' etcd "$etcd"
}

upgrade() {
	local name=$1 address=$2
	fetch "$address" kubeadm
	if [[ $address == "$first" ]]; then
		on "$address" kubeadm upgrade apply --yes "$version" --ignore-preflight-errors "$ignore"
	else
		on "$address" kubeadm upgrade node --ignore-preflight-errors "$ignore"
	fi
	kubectl drain "$name" --ignore-daemonsets
	fetch "$address" kubelet kubectl
	on "$address" sh -c 'systemctl daemon-reload && systemctl restart containerd && systemctl restart kubelet'
	kubectl uncordon "$name"
}

for host in "$@"; do
	[[ $verb != upgrade || $host != cp* ]] || upgrade_etcd "${host#*=}"
done
for host in "$@"; do
	case $verb in
	install) install "${host%=*}" "${host#*=}" ;;
	upgrade) upgrade "${host%=*}" "${host#*=}" ;;
	esac
done
