# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix tasks/,switch.o table.o tasks.o debugfs.o exports.o)

kpmc-untraced += tasks/switch.o
