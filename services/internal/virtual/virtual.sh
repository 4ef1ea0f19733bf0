# shellcheck shell=bash
# Says which interface's network has an address, and what answers there.
: "${address?}" "${pod?}" "${knock?}"

family=-4 device=
[[ $address != *:* ]] || family=-6
# The routes come from the widest to the narrowest. One with a gateway leads off the network.
while read -r route; do
	[[ $route == default* || $route == *' via '* || ! $route =~ \ dev\ ([^ ]+) ]] || device=${BASH_REMATCH[1]}
done < <(ip "$family" -o route show match "$address")
echo "interface $device"

if [[ -f $pod ]] && grep -qF "$address" "$pod"; then
	echo kept
elif [[ $knock == true && -n $device ]]; then
	# Any packet makes the kernel ask who has the address, and no firewall keeps its owner from answering that.
	ip neigh flush to "$address" 2>/dev/null || true
	echo 2>/dev/null >"/dev/udp/$address/9" || true
	for _ in {1..12}; do
		if [[ $(ip neigh show to "$address") =~ lladdr\ ([^ ]+) ]]; then
			echo "taken-by ${BASH_REMATCH[1]}"
			break
		fi
		sleep 0.1
	done
fi
