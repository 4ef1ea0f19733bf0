# shellcheck shell=bash
# Says which interface's network has an address, and what answers there.
: "${address?}" "${pod?}" "${knock?}"

family=-4 device='' best=-1
[[ $address != *:* ]] || family=-6
# The narrowest route counts, and of those the first, which has the lowest metric. One with a gateway leads off the network.
while read -r route; do
	[[ $route != *' via '* && $route =~ ^[0-9a-f.:]+/([0-9]+)\ .*dev\ ([^ ]+) ]] || continue
	((BASH_REMATCH[1] <= best)) || best=${BASH_REMATCH[1]} device=${BASH_REMATCH[2]}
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
