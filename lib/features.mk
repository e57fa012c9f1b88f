# SPDX-License-Identifier: GPL-2.0
# Sets kpmc-features to those of this build. Each is a folder of lib/.

kpmc-all-features := counter guest tasks filter attach bench selftest

ifdef CONFIG_KPMC_IN_TREE
kpmc-features := $(if $(CONFIG_KPMC_COUNTER),counter) $(if $(CONFIG_KPMC_GUEST),guest) \
		 $(if $(CONFIG_KPMC_TASKS),tasks) $(if $(CONFIG_KPMC_FILTER),filter) \
		 $(if $(CONFIG_KPMC_ATTACH),attach) \
		 $(if $(CONFIG_KPMC_BENCH),bench) $(if $(CONFIG_KPMC_SELFTEST),selftest)
else
KPMC_FEATURES ?= $(kpmc-all-features)
kpmc-features := $(subst $(comma), ,$(KPMC_FEATURES))
kpmc-unknown := $(filter-out $(kpmc-all-features),$(kpmc-features))
ifneq ($(kpmc-unknown),)
$(error KPMC_FEATURES has '$(firstword $(kpmc-unknown))': the features are $(kpmc-all-features))
endif
# A guest is counted with counters of its own.
kpmc-features += $(if $(filter guest,$(kpmc-features)),counter)
endif

kpmc-features := $(filter $(kpmc-features),$(kpmc-all-features))

include $(dir $(lastword $(MAKEFILE_LIST)))compat.mk
kpmc-features := $(if $(kpmc-can-attach),$(kpmc-features),$(filter-out attach,$(kpmc-features)))

# Expands to "m" if the build has the feature $(1).
kpmc-m-with = $(if $(filter $(1),$(kpmc-features)),m)
