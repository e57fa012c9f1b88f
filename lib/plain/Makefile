# SPDX-License-Identifier: GPL-2.0
kpmc-y += plain/plain.o ui/guest.o
