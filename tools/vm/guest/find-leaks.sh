#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Print what kmemleak finds, and forget it. --unload first ends every other
# process and removes every module, so that what they still hold shows.
kmemleak=/sys/kernel/debug/kmemleak

if [ "$1" = --unload ]; then
	kill -KILL -1 2>/dev/null
	sleep 1
	# The list has the newest first, so users go before what they use.
	for module in $(cut -d' ' -f1 /proc/modules | xargs); do
		rmmod "$module" 2>/dev/null
	done
fi

# An object is reported once it is five seconds old and two scans have seen it unchanged.
echo scan >$kmemleak || exit
sleep 6
echo scan >$kmemleak
cat $kmemleak
echo clear >$kmemleak
