#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# llvm-mca's estimate of the x86 hot path, for where it cannot be timed. It takes
# the straight way through each entry point as built for Debian's kernel, without
# LFENCE and RDPMC, whose costs the models do not know. It assumes that every
# load hits the cache and every branch is predicted.
#
# usage: estimate.sh [CPU...]		LLVM_MCA names the program
set -eu

mca=${LLVM_MCA:-llvm-mca-19}
command -v "$mca" >/dev/null || {
	echo "estimate.sh: $mca is missing: install llvm-19, or set LLVM_MCA" >&2
	exit 1
}
[ $# -gt 0 ] || set -- sapphirerapids znver4
module=$("$(dirname "$0")/../kpmc-vm" --target x86-nopmu --build-only | grep '/kpmc\.ko$')

straight_way()
{
	objdump -drw --no-show-raw-insn "$module" | sed -n "/<$1>:\$/,/\\sret\|return_thunk/p" |
		sed -n 's/^ *[0-9a-f]*:\t//p' |
		sed -E '/lfence|rdpmc|endbr/d; /return_thunk/s/.*/ret/; s/\s*(#|\t).*//; s/^(j\w+) .*/\1 0/'
}

printf '%-14s %12s' function instructions
printf ' %15s' "$@"
echo
for function in __kpmc_begin __kpmc_lap __kpmc_end; do
	code=$(straight_way $function)
	printf '%-14s %12d' $function "$(echo "$code" | wc -l)"
	for cpu; do
		# One pass, start to finish: the fences keep calls from overlapping.
		printf ' %15s' "$(echo "$code" | grep -v '^ret' | "$mca" -mcpu="$cpu" -iterations=1 |
			sed -n 's/^Total Cycles: *//p') cycles"
	done
	echo
done
