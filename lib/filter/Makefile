# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix filter/,command.o cost.o filter.o gate.o watch.o)

kpmc-untraced += $(addprefix filter/,cost.o gate.o watch.o)
