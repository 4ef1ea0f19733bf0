# shellcheck shell=bash
# Gives a job the manifest's proxy, and keeps the host's own for downloads alone.
: "${proxy?}" "${direct?}"

# sudo passes on /etc/environment. kubeadm would copy every *_proxy variable, in any
# letter case, into the control plane's pods and kube-proxy, where nothing would add
# later nodes to no_proxy.
host_proxy=()
for variable in $(compgen -e); do
	if [[ ${variable,,} == *_proxy ]]; then
		host_proxy+=("$variable=${!variable}")
		unset "$variable"
	fi
done

# These do go on to the pods, and their no_proxy has all of the cluster.
while read -r variable; do
	[[ -z $variable ]] || export "${variable?}"
done <<<"$proxy"

# with_host_proxy COMMAND... gives a command the host's variables, where the manifest sets none.
with_host_proxy() {
	((${#host_proxy[@]})) || { "$@"; return; }
	(export_host_proxy && "$@")
}

export_host_proxy() {
	for variable in "${host_proxy[@]}"; do
		[[ -v ${variable%%=*} ]] || export "${variable?}"
	done
	bypass=${no_proxy:-${NO_PROXY:-}}
	if [[ $bypass != '*' ]]; then
		export no_proxy=${bypass:+$bypass,}$direct NO_PROXY=${bypass:+$bypass,}$direct
	fi
}

# only_host_proxy succeeds if the host has a proxy and the manifest has none, so that
# containerd has none either.
only_host_proxy() { [[ -z $proxy && " ${host_proxy[*],,}" == *' https_proxy='[!\ ]* ]]; }
