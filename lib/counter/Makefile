# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix counter/,counter.o cpus.o gauge.o overflow.o plain.o thread.o)
