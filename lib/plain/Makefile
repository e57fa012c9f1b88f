# SPDX-License-Identifier: GPL-2.0
kpmc-y += counters/gauge.o ui/guest.o
kpmc-y += $(addprefix plain/,counter.o cpus.o guest.o overflow.o plain.o thread.o vm.o)
