# SPDX-License-Identifier: GPL-2.0
kpmc-y += tasks/tasks.o ui/tasks.o
