# SPDX-License-Identifier: GPL-2.0

# "make clean" reads this file without the kernel's configuration.
ifdef CONFIG_MODULES
ifdef CONFIG_KPMC_IN_TREE
$(error this kernel's source carries kpmc: build it there, with CONFIG_KPMC)
endif
include $(src)/lib/needs.mk $(src)/lib/compat.mk
$(if $(kpmc-unmet),$(error kpmc needs $(kpmc-unmet)))
endif

subdir-ccflags-y += -I$(src)/include $(kpmc-language)

obj-m += lib/ samples/
obj-$(if $(CONFIG_KUNIT),m) += kunit/
