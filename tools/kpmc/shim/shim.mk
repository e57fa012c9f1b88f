# SPDX-License-Identifier: GPL-2.0
# Builds the kernel's event parser and ratio finder into a program.
#
# Set TOP to the top of the source and O to the output folder, and include this after the default
# target. Compile $(shim-sources), and any file that includes their headers, with $(shim-flags) and
# a value for KPMC_MAX_EVENTS, once $(shim-headers) are made.

shim-sources := $(wildcard $(TOP)/lib/core/events/*.c) $(TOP)/lib/core/error.c \
		$(TOP)/tools/kpmc/shim/shim.c

# The last three options are the kernel's own.
shim-flags := -D_GNU_SOURCE -include $(TOP)/tools/kpmc/shim/shim.h -I$(O)/include -I$(TOP)/lib \
	      -D'EXPORT_SYMBOL_FOR_KUNIT(symbol)=' -funsigned-char -Wno-sign-compare \
	      -Wno-format-truncation

# shim.h stands in for these headers, so they are empty.
shim-headers := $(addprefix $(O)/include/,core/compat.h kpmc/impl.h uapi/linux/perf_event.h \
		  $(addprefix linux/,bits.h compiler.h ctype.h kernel.h stdarg.h string.h))

$(shim-headers):
	@mkdir -p $(@D) && : >$@
