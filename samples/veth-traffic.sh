#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Send UDP packets from veth1 to veth0 with pktgen, which must be loaded.
# For veth0 to receive them in a NAPI poll, set the pair up like this:
#
#   ip link add type veth
#   ethtool -K veth0 gro on; ethtool -K veth1 tso off
#   ip link set veth0 up; ip link set veth1 up
#
# usage: veth-traffic.sh PACKETS
set -eu

packets=${1:?usage: veth-traffic.sh PACKETS}
pktgen=/proc/net/pktgen

fail() {
	echo "veth-traffic.sh: $1" >&2
	exit 1
}

[ -e /sys/class/net/veth1 ] || fail "there is no veth1; run: ip link add type veth"
[ -e $pktgen ] || fail "pktgen is not loaded; run: modprobe pktgen"

echo rem_device_all >$pktgen/kpktgend_0
echo add_device veth1 >$pktgen/kpktgend_0
# This address is reserved for benchmarks.
for setting in "count $packets" "pkt_size 128" "dst 198.18.0.1"; do
	echo "$setting" >$pktgen/veth1
done
echo start >$pktgen/pgctrl
