# SPDX-License-Identifier: GPL-2.0
kpmc-y += probe/probe.o ui/probe.o
