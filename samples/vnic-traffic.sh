#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Send UDP packets through the sample NIC with pktgen, which must be loaded.
# They go up the stack as far as UDP, where no socket wants them.
#
# usage: vnic-traffic.sh PACKETS [BURST]
#   PACKETS  0 sends until this script is killed
#   BURST    packets for each NAPI poll (default 32)
set -eu

packets=${1:?usage: vnic-traffic.sh PACKETS [BURST]}
pktgen=/proc/net/pktgen

fail() {
	echo "vnic-traffic.sh: $1" >&2
	exit 1
}

[ -e /sys/class/net/kpmc0 ] || fail "there is no kpmc0; load kpmc_vnic.ko"
[ -e $pktgen ] || fail "pktgen is not loaded; run: modprobe pktgen"

# These addresses are reserved for benchmarks. A broadcast draws no ICMP reply.
ip address show kpmc0 | grep -q 198.18.0.1/ || ip address add 198.18.0.1/24 dev kpmc0
ip link set kpmc0 up

echo rem_device_all >$pktgen/kpktgend_0
echo add_device kpmc0 >$pktgen/kpktgend_0
for setting in "count $packets" "burst ${2:-32}" "pkt_size 128" "src_min 198.18.0.2" \
	"dst 198.18.0.255" "dst_mac $(cat /sys/class/net/kpmc0/address)"; do
	echo "$setting" >$pktgen/kpmc0
done
echo start >$pktgen/pgctrl
