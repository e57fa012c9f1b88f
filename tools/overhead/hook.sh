#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Print NAME<TAB>INSTRUCTIONS for what following spans adds to a context switch. Run it as
#   tools/kpmc-vm --module tools/overhead/module --program tools/overhead/pingpong.c \
#           --file tools/overhead/hook.sh -- 'sh hook.sh'
set -eu

control=/sys/kernel/debug/kpmc/control

# The kernel's own part is a little longer in some runs.
least()
{
	for _ in $(seq 12); do ./pingpong; done | sort -n | head -n 1
}

report()
{
	printf '%s\t%d\n' "$1" $(($(least) - base))
}

rmmod kpmc
base=$(least)
insmod kpmc.ko
insmod kpmc_overhead.ko
trap 'rmmod kpmc_overhead' EXIT

report "a switch between tasks with no open span"
echo 'disable *' >$control
report "a switch with no region enabled"
echo 'attach pipe_read' >$control
report "a switch inside an attached call, with that call"
echo 'detach *' >$control
