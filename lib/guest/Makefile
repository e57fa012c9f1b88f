# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix guest/,debugfs.o guest.o vm.o)
