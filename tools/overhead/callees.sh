#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Compare a profile of all that vfs_write() calls with ftrace's function graph, on writes to zram.
# The machine is emulated, so a nanosecond is an instruction. Run it as
#   tools/kpmc-vm --kernel-module zram --file tools/overhead/callees.sh -- 'sh callees.sh'
set -eu

kpmc=/sys/kernel/debug/kpmc
tracing=/sys/kernel/tracing
writes=200

control()
{
	printf '%s\n' "$@" >$kpmc/control
}

write()
{
	dd if=/tmp/in of=/dev/zram0 bs=4096 count=$writes oflag=direct 2>/dev/null
}

now()
{
	awk '/^now at/ { print $3; exit }' /proc/timer_list
}

# The nanoseconds that the writes take their process.
elapsed()
{
	start=$(now)
	write
	echo $(($(now) - start))
}

# The median write as kpmc reads it.
median()
{
	sed -n 's/^instructions per call: .*p50 \([0-9]*\),.*/\1/p' $kpmc/histograms/probe/vfs_write |
		head -n 1
}

# report METHOD ELAPSED READING
report()
{
	awk -v name="$1" -v took="$2" -v reading="$3" -v bare="$bare" -v alone="$alone" 'BEGIN {
		printf "%s\t%.2f\t%+.1f%%\n", name, took / bare, 100 * (reading / alone - 1) }'
}

modprobe zram
echo 64M >/sys/block/zram0/disksize
# Every block is the same, so that the median write is the same in each run.
head -c 4096 /bin/busybox >/tmp/block
for _ in $(seq $writes); do cat /tmp/block; done >/tmp/in
write
bare=$(elapsed)

printf '\nall that a write to zram calls\tslowdown\terror\n'
control "attach vfs_write"
write
alone=$(median)

control "callees learn vfs_write"
write
control "callees attach" "reset *"
took=$(elapsed)
report "kpmc, $(grep -c '^probe/' $kpmc/regions) functions" "$took" "$(median)"
control "detach *"

echo 65536 >$tracing/buffer_size_kb
echo vfs_write >$tracing/set_graph_function
echo 1 >$tracing/options/funcgraph-tail
echo function_graph >$tracing/current_tracer
took=$(elapsed)
echo 0 >$tracing/tracing_on
reading=$(grep -F '} /* vfs_write */' $tracing/trace |
	awk '{ sub(/ us.*/, ""); printf "%.0f\n", $NF * 1000 }' | sort -n |
	awk '{ all[NR] = $1 } END { print all[int(NR / 2)] }')
echo nop >$tracing/current_tracer
report "ftrace, all callees" "$took" "$reading"
