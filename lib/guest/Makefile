# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix guest/,debugfs.o exports.o guest.o)
