#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# In a guest: what 1,000 rows cost on all of its CPUs.
set -eu

dir=/sys/kernel/debug/kpmc

# The millions of kernel instructions that a command takes.
cost()
{
	./count_kernel "$@" 2>&1 >/dev/null | awk '{ printf "%.0f", $1 / 1e6 }'
}

seconds()
{
	cut -d' ' -f1 /proc/uptime
}

echo 1024 >/sys/module/kpmc/parameters/memory_limit_mb
insmod thousand.ko
printf '\n1,000 rows on %s CPUs\n' "$(nproc)"
printf 'reading snapshot.json, in millions of instructions\t%s\n' "$(cost cat $dir/snapshot.json)"

echo 'disable *' >$dir/control
start=$(seconds)
kpmc record -o /tmp/big.json '*' -- true 2>/dev/null
printf 'kpmc record on them while disabled, in emulated seconds\t%s\n' \
	"$(echo "$start $(seconds)" | awk '{ print $2 - $1 }')"
