# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y += -I$(src)/include

obj-m += lib/ samples/
obj-$(if $(CONFIG_KUNIT),m) += kunit/
