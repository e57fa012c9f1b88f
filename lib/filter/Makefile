# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix filter/,command.o filter.o passes.o processes.o watch.o)

kpmc-untraced += $(addprefix filter/,passes.o watch.o)
