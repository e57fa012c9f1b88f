#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Print NAME<TAB>INSTRUCTIONS for what each method adds to a context switch. Run it as
#   tools/kpmc-vm --package linux-perf --program tools/overhead/pingpong.c \
#           --file tools/overhead/switch.sh -- 'sh switch.sh'
set -eu

control=/sys/kernel/debug/kpmc/control
group='{sched:sched_switch,cycles,instructions}:S'

printf 'tasks off\nevents cycles,instructions\n' >$control
base=$(./pingpong)

echo 'tasks on' >$control
tasks=$(./pingpong)
echo 'tasks off' >$control
printf 'kpmc: tasks on\t%d\n' $((tasks - base))

# The buffer holds every sample, so none is lost, and writing them out is not counted.
perf=$(perf record -q -B -N -m 256 -o /tmp/switch.data -a -e "$group" -- ./pingpong)
rm /tmp/switch.data
printf "perf record -a -e '%s'\t%d\n" "$group" $((perf - base))
