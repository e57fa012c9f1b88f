#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The overhead benchmark, on the kernel that this runs on. Start it as root in a
# folder with the built modules, with kpmc.ko loaded. It changes kpmc's settings.
#
# usage: measure.sh PART...	of: header pair kpmc attach batch others tracers nic
#
# Each line is a method, what it adds to a call, and its reading less the true
# length of the work, with tabs between. They are in instructions under
# emulation, and otherwise in cycles; a clock's reading is then left out.
set -eu

kpmc=/sys/kernel/debug/kpmc
subjects=/sys/kernel/debug/kpmc_overhead
tracing=/sys/kernel/tracing

if [ "${KPMC_VM_EMULATED:-0}" = 1 ]; then
	unit=instructions
	insmod kpmc_overhead.ko
else
	unit=cycles
	insmod kpmc_overhead.ko cycles=1
fi
trap 'rmmod kpmc_overhead' EXIT

control()
{
	printf '%s\n' "$@" >$kpmc/control || {
		tail -n 2 $kpmc/error_log >&2
		exit 1
	}
}

# Sets $took and $reading.
run()
{
	result=$(taskset 1 cat "$subjects/$1")
	took=${result% *}
	reading=${result#* }
}

# report METHOD BASELINE [TRUE-LENGTH]
report()
{
	error=-
	[ $# -lt 3 ] || [ "$reading" = - ] || error=$((reading - $3))
	printf '%s\t%s\t%s\n' "$1" $((took - $2)) "$error"
}

# The same for a method that reads a clock: one instruction is a nanosecond only under emulation.
report_clock()
{
	[ $unit = instructions ] || reading=-
	report "$@"
}

# read_row ROW [EVENT]: sets $reading to the minimum.
read_row()
{
	reading=$(sed -n "s/^${2:-$unit} per call: min \([0-9]*\),.*/\1/p" "$kpmc/histograms/$1" |
		head -n 1)
	: "${reading:=-}"
}

report_pair()
{
	control "reset kpmc_overhead/*"
	run pair
	read_row kpmc_overhead/pair
	report "$1" "$bare" "$call"
}

part_header()
{
	echo "Linux $(uname -r) $(uname -m), in $unit. The work is a call of $call, $body in the function."
	[ $unit = cycles ] || echo "Emulated: these are exact instruction counts, and say nothing of cycles."
	printf '\nmethod\tadded\terror\n'
}

part_pair()
{
	report_pair "kpmc, 2 events, serialized"
	floor=$(awk -v unit=$unit '$1 == unit { print $5; exit }' $kpmc/status)
	printf 'kpmc, floor\t%s\t-\n' "$floor"
}

part_kpmc()
{
	for method in serialized relaxed perf; do
		control "read $method" "events $unit"
		report_pair "kpmc, 1 event, $method"
		control "events cycles,instructions"
		[ $method = serialized ] || report_pair "kpmc, 2 events, $method"
		control "events cycles,instructions,cycles:k,instructions:k"
		report_pair "kpmc, 4 events, $method"
	done
	control "read serialized" "events time"
	control "reset kpmc_overhead/*"
	run pair
	read_row kpmc_overhead/pair 'time(ns)'
	report_clock "kpmc, time alone" "$bare" "$call"
	control "events cycles,instructions" "clean kpmc_overhead/pair on"
	report_pair "kpmc, 2 events, clean"
	control "clean kpmc_overhead/pair off"

	run frameless_bare
	frameless=$took
	run frameless_pair
	report "kpmc, pair with the canary it causes" "$frameless"

	run pair
	pair=$took
	run one_lap
	read_row kpmc_overhead/lapped.first
	report "kpmc, first lap" "$pair" "$call"
	one_lap=$took
	run two_laps
	read_row kpmc_overhead/lapped.second
	report "kpmc, each further lap" "$one_lap" "$call"

	control "sample kpmc_overhead/pair 1000"
	run pair
	report "kpmc, sampled out" "$bare"
	control "sample kpmc_overhead/pair 1" "disable kpmc_overhead/pair"
	run pair
	report "kpmc, disabled" "$bare"
	control "enable kpmc_overhead/pair"
}

part_attach()
{
	control "attach mktime64"
	run bare
	read_row probe/mktime64
	report "kpmc, attached" "$bare" "$body"
	# To a probe, a disabled function is the same as a callee that runs outside its root.
	control "disable probe/mktime64"
	run bare
	report "kpmc, attached, disabled or outside the root" "$bare"
	control "detach mktime64"
}

# How long it takes to attach one function, and some 200.
part_batch()
{
	for glob in mktime64 'tcp_[a-q]*'; do
		start=$(cut -d' ' -f1 /proc/uptime)
		control "attach $glob"
		awk -v start="$start" -v count="$(grep -c '^probe/' $kpmc/regions)" \
			'{ printf "seconds to attach %d\t%.2f\n", count, $1 - start }' /proc/uptime
		control "detach *"
	done
}

part_others()
{
	run read_value
	report "perf_event_read_value(), 2 events" "$bare" "$call"
	run pmu_read
	report "pmu->read(), 2 events" "$bare" "$call"
	run ktime
	report_clock "ktime_get_ns() twice" "$bare" "$call"
}

# run_bpftrace ENTRY EXIT: the usual latency histogram. Then the same with min(), for its reading.
run_bpftrace()
{
	for summary in min hist; do
		output=$(bpftrace -c "$(command -v taskset) 1 cat $subjects/bare" -e "
			$1:mktime64 { @start[tid] = nsecs; }
			$2:mktime64 /@start[tid]/ {
				@ns = $summary(nsecs - @start[tid]); delete(@start[tid]);
			}" 2>&1) || {
			echo "$output" >&2
			exit 1
		}
		[ $summary = hist ] || reading=$(echo "$output" | sed -n 's/^@ns: //p')
	done
	took=$(echo "$output" | sed -n 's/^\([0-9]*\) -$/\1/p')
	report_clock "bpftrace, $1" "$bare" "$body"
}

part_tracers()
{
	run_bpftrace kprobe kretprobe
	run_bpftrace kfunc kretfunc

	echo mktime64 >$tracing/set_ftrace_filter
	echo function_graph >$tracing/current_tracer
	run bare
	reading=$(awk '/mktime64/ { sub(/ us.*/, ""); printf "%.0f\n", $NF * 1000 }' $tracing/trace |
		sort -n | head -n 1)
	echo nop >$tracing/current_tracer
	echo >$tracing/set_ftrace_filter
	report_clock "ftrace, function graph" "$bare" "$body"
}

# report_nic STATE: all that the CPU does for a packet, pktgen and the stack included.
report_nic()
{
	least=
	for _ in 1 2 3; do
		before=$(cat $subjects/meter)
		taskset 1 sh -c 'echo start >/proc/net/pktgen/pgctrl'
		spent=$(($(cat $subjects/meter) - before))
		[ -n "$least" ] && [ "$least" -le $spent ] || least=$spent
	done
	printf 'NIC, %s, %s a poll\t%s.%s\t-\n' "$1" "$burst" $((least / packets)) \
		$((least * 10 / packets % 10))
}

part_nic()
{
	packets=32768
	modprobe pktgen
	for burst in 32 1; do
		insmod kpmc_vnic_bare.ko
		sh vnic-traffic.sh $packets $burst
		report_nic "compiled out"
		rmmod kpmc_vnic_bare

		insmod kpmc_vnic.ko
		sh vnic-traffic.sh $packets $burst
		control "disable kpmc_vnic/*"
		report_nic "disabled"
		control "enable kpmc_vnic/*" "sample kpmc_vnic/* 64"
		report_nic "1 poll in 64"
		control "sample kpmc_vnic/* 1"
		report_nic "every poll"
		rmmod kpmc_vnic
	done
}

control "read serialized" "events cycles,instructions" "enable kpmc_overhead/*"

# The true lengths: of the call with its arguments, and of the function with its return.
run nothing
nothing=$took
echo 1 >$subjects/stand_in
run bare
stand_in=$took
echo 0 >$subjects/stand_in
run bare
bare=$took
call=$((bare - nothing))
body=$((bare - stand_in + 1))

for part; do
	"part_$part"
done
