# SPDX-License-Identifier: GPL-2.0
# Sets kpmc-unmet to the first of kpmc's needs that this kernel does not meet, or to nothing.

# Not $(VERSION), which a driver's Kbuild may have set for itself.
ifneq ($(filter 2.% 3.% 4.% $(foreach minor,0 1 2 3 4 5 6 7 8 9,5.$(minor).%),$(KERNELVERSION)),)
kpmc-unmet := Linux 5.10 or later, and this is $(KERNELVERSION)
else
kpmc-unmet := $(firstword $(foreach option,CONFIG_PERF_EVENTS CONFIG_DEBUG_FS CONFIG_GLOB, \
	$(if $($(option)),,$(option))))
kpmc-unmet := $(if $(kpmc-unmet),a kernel with $(kpmc-unmet))
endif
