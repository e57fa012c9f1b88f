# SPDX-License-Identifier: GPL-2.0
#
# Gives a driver kpmc's headers and symbols. In the driver's top Kbuild:
#
#	include kpmc.mk			once kpmc is installed
#	include /path/to/kpmc/kpmc.mk	for a checkout
#
# KPMC_EMBED := mydrv, before that line, builds kpmc's core into mydrv.ko, which
# then needs no kpmc.ko. KPMC=n compiles kpmc out. KPMC_BUILD names the folder
# that has kpmc's Module.symvers for this kernel, if it is in none of the usual
# places.

kpmc-top := $(patsubst %/,%,$(dir $(realpath $(lastword $(MAKEFILE_LIST)))))

# Without a kernel's configuration, this is "make clean" or a driver's own Makefile.
ifdef CONFIG_MODULES

# kpmc's macros are C11, which the kernel has used since 5.18.
subdir-ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)), \
			 -std=gnu11 -Wno-declaration-after-statement)

ifeq ($(KPMC),n)
subdir-ccflags-y += -DKPMC_DISABLE
else ifneq ($(filter-out y,$(KPMC)),)
$(error KPMC must be y or n, not '$(KPMC)')
endif

ifneq ($(and $(KPMC_EMBED),$(filter-out n,$(or $(KPMC),y))),)

ifeq ($(wildcard $(kpmc-top)/lib/embed.mk),)
$(error KPMC_EMBED needs kpmc's source, and $(kpmc-top) has only its headers: \
	run "make vendor" in the source, and include that copy's kpmc.mk)
endif

include $(kpmc-top)/lib/needs.mk
ifneq ($(kpmc-unmet),)
$(warning kpmc is compiled out: it needs $(kpmc-unmet))
subdir-ccflags-y += -DKPMC_DISABLE -I$(kpmc-top)/include
else
include $(kpmc-top)/lib/embed.mk
endif

# A kernel that carries kpmc has the headers and the symbols itself.
else ifndef CONFIG_KPMC_IN_TREE

kpmc-release := $(shell cut -d'"' -f2 $(objtree)/include/generated/utsrelease.h)

# DKMS has the source in /usr/src/kpmc-VERSION, and each build under /var/lib/dkms.
KPMC_DKMS_TREE ?= $(abspath $(kpmc-top)/../../../var/lib/dkms)
kpmc-dkms := $(KPMC_DKMS_TREE)/kpmc/$(patsubst kpmc-%,%,$(notdir $(kpmc-top)))
kpmc-places := $(or $(KPMC_BUILD),$(kpmc-top)/build/$(kpmc-release) \
				  $(kpmc-dkms)/$(kpmc-release)/*/module)
kpmc-symvers := $(abspath $(firstword $(wildcard $(addsuffix /Module.symvers,$(kpmc-places)))))

# Spans are laid out in the driver, so prefer the very headers that kpmc.ko was built from.
subdir-ccflags-y += -I$(or $(wildcard $(kpmc-symvers:Module.symvers=include)),$(kpmc-top)/include)

ifneq ($(KPMC),n)
ifeq ($(kpmc-symvers),)
kpmc-remedy := run "make install KDIR=$(abspath $(objtree))" in kpmc's source
ifneq ($(wildcard $(kpmc-top)/Makefile),)
kpmc-remedy := run "make -C $(kpmc-top) KDIR=$(abspath $(objtree))"
endif
ifneq ($(wildcard $(kpmc-dkms)),)
kpmc-remedy := run "dkms install kpmc/$(notdir $(kpmc-dkms)) -k $(kpmc-release)"
endif
ifdef KPMC_BUILD
kpmc-remedy := point KPMC_BUILD ($(KPMC_BUILD)) at a folder with its Module.symvers
endif
$(error kpmc has not been built for Linux $(kpmc-release): $(kpmc-remedy), \
	or compile it out with KPMC=n)
endif

# KBUILD_EXTRA_SYMBOLS is left to the driver, which may set it after this file. This is
# expanded only when modpost runs, and modpost refuses a list that it is given twice.
# Older kernels have its arguments in the same variable as its name.
$(if $(filter -o,$(value MODPOST)),MODPOST,modpost-args) += \
	$(if $(filter $(realpath $(kpmc-symvers)),$(realpath $(KBUILD_EXTRA_SYMBOLS))),, \
	     -i $(kpmc-symvers))

# kbuild alone would keep the symbol versions of an earlier kpmc.
$(obj)/Module.symvers: $(kpmc-symvers)
endif

endif # KPMC_EMBED, CONFIG_KPMC_IN_TREE
endif # CONFIG_MODULES
