# SPDX-License-Identifier: GPL-2.0
kpmc-y += bench/bench.o ui/bench.o
