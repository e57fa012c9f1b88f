# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix counter/,counter.o cpu_counter.o exports.o thread_counter.o timed_set.o)
