#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What "make demo" runs in the guest.
set -e
kpmc=/sys/kernel/debug/kpmc

say()
{
	printf '\n'
	printf '# %s\n' "$@"
}

show()
{
	printf '$ %s\n' "$*"
	eval "$*"
}

if [ "$KPMC_VM_EMULATED" = 1 ]; then
	say "This is Linux $(uname -r) on an emulated Arm CPU, with its real PMU driver." \
	    "Instruction counts are exact. Cycles are not a real CPU's: the emulator charges" \
	    "one for each instruction and has no caches, so IPC reads 1.00 here."
else
	say "This is Linux $(uname -r) under KVM, counting with the host's PMU."
fi

say "Send 20,000 packets through the sample NIC."
show insmod kpmc_vnic.ko
show modprobe pktgen
show sh vnic-traffic.sh 20000

say "What its receive poll costs a packet, whole and stage by stage:"
show cat $kpmc/regions

say "How the cost of one poll is distributed:"
show cat $kpmc/histograms/kpmc_vnic/rx_poll

say "The state of the counters, and what measuring itself costs:"
show cat $kpmc/status

say "A driver needs no rebuild to be measured. Take the kernel's own veth:"
show modprobe veth
show ip link add type veth
show "ethtool -K veth0 gro on; ethtool -K veth1 tso off"
show "ip link set veth0 up; ip link set veth1 up"

say "Attach to all of its functions while 2,000 packets pass, and see where the cycles go:"
show "kpmc record -a 'veth:*' -- sh veth-traffic.sh 2000 2>&1"
show kpmc report --no-histograms

say "The probes inside veth_poll are subtracted from it. Attached alone, it reads:"
show "kpmc record -a veth_poll 'probe/*' -- sh veth-traffic.sh 2000 2>/dev/null"
show "kpmc report | grep -A 2 ^Regions"

say "Or name one function, and kpmc finds all that it calls. Where does a write to zram go?"
show modprobe zram
show "echo 64M >/sys/block/zram0/disksize"
show "cat /bin/* | head -c 1638400 >/tmp/in"
show "kpmc record --callees vfs_write -- dd if=/tmp/in of=/dev/zram0 bs=4096 oflag=direct 2>&1"
show "kpmc report --min-share 3 | sed '/^Regions/,\$d'"

say "Microbenchmarks: a copy by size, and three ways to get a page and give it back."
show insmod kpmc_netbench.ko
show kpmc bench kpmc_netbench/memcpy
show kpmc bench --compare kpmc_netbench/page
