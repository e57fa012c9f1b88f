# SPDX-License-Identifier: GPL-2.0
# Builds the core into each module that KPMC_EMBED names. kpmc.mk includes this.

kpmc-src := $(kpmc-top)/lib
include $(kpmc-src)/core.mk

# A kernel that carries kpmc has headers of its own, and these must be found first.
LINUXINCLUDE := -I$(kpmc-top)/include $(LINUXINCLUDE)
subdir-ccflags-y += -DKPMC_EMBEDDED

# The driver's flags come first, and may name headers or a pr_fmt() of its own.
kpmc-ccflags += -iquote$(kpmc-src) -Upr_fmt -D'pr_fmt(fmt)=KBUILD_MODNAME ": kpmc: " fmt'

# Build the source $(2) as the object $(1). kbuild finds the module's name through the stem.
define kpmc-compile
$(obj)/$(1): $(obj)/%.o: $(2) FORCE
	@mkdir -p $$(@D)
	$$(call if_changed_rule,$(if $(filter %.S,$(2)),as_o_S,cc_o_c))
	$(if $(filter %.c,$(2)),$$(call cmd,force_checksrc))
endef

# Add the core's object $(2) to the module $(1). The source's folder is left untouched.
define kpmc-embed-object
$(1)-m += .kpmc/$(1)/$(2)
CFLAGS_.kpmc/$(1)/$(2) := $(kpmc-ccflags) $(call kpmc-object-ccflags,$(2)) \
			  -DKPMC_TRACE_SYSTEM=kpmc_$(subst -,_,$(1))
CFLAGS_REMOVE_.kpmc/$(1)/$(2) := $(call kpmc-object-removed,$(2))
AFLAGS_.kpmc/$(1)/$(2) := $(kpmc-asflags)
$(call kpmc-compile,.kpmc/$(1)/$(2),$(wildcard $(kpmc-src)/$(2:.o=).[cS]))
endef

# A module of one file now has several objects, so that file's object needs another name.
define kpmc-embed-driver
$(1)-m += $$(if $$($(1)-y)$$($(1)-objs),,.kpmc/$(1)/$(1).o)
CFLAGS_.kpmc/$(1)/$(1).o = $$(CFLAGS_$(1).o)
$(call kpmc-compile,.kpmc/$(1)/$(1).o,$(src)/$(1).c)
endef

$(foreach module,$(KPMC_EMBED:.o=),$(eval $(call kpmc-embed-driver,$(module))) \
	$(foreach object,$(kpmc-core),$(eval $(call kpmc-embed-object,$(module),$(object)))))
