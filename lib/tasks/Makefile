# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix tasks/,rows.o slice.o tasks.o debugfs.o exports.o)

kpmc-untraced += tasks/rows.o tasks/slice.o
