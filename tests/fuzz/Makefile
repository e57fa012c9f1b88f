# SPDX-License-Identifier: GPL-2.0
# The event and command parsers of lib/, built for the host with sanitizers.
#
#   make -C tests/fuzz check [SEED=1]     the property tests
#   make -C tests/fuzz fuzz [SECONDS=60]  libFuzzer; needs clang and libclang-rt-dev

TOP := ../..
O ?= $(TOP)/build/fuzz
SEED ?= 1
SECONDS ?= 60

SOURCES := $(wildcard $(TOP)/lib/core/events/*.c) $(TOP)/lib/core/error.c $(TOP)/lib/debugfs/command.c \
	   shim.c invariants.c
HEADERS := $(wildcard *.h $(TOP)/lib/core/*.h $(TOP)/lib/core/events/*.h) $(TOP)/lib/debugfs/command.h
FLAGS := -O1 -g -Wall -Werror -Wno-format-truncation -Wno-unknown-warning-option -funsigned-char \
	 -fsanitize=address,undefined -fno-sanitize-recover=all \
	 -D_GNU_SOURCE -D'EXPORT_SYMBOL_FOR_KUNIT(symbol)=' -include shim.h -I$(O)/include -I$(TOP)/lib

# shim.h stands in for these.
EMPTY := $(addprefix $(O)/include/,core/compat.h uapi/linux/perf_event.h \
	   $(addprefix linux/,bits.h compiler.h ctype.h kernel.h stdarg.h string.h))
INPUTS := $(SOURCES) $(HEADERS) $(EMPTY) $(O)/include/kpmc/impl.h

.PHONY: check fuzz

check: $(O)/properties
	$< $(SEED)

fuzz: $(O)/fuzzer
	mkdir -p $(O)/corpus
	$< -max_total_time=$(SECONDS) -dict=words.dict -artifact_prefix=$(O)/ $(O)/corpus

$(O)/properties: properties.c $(INPUTS)
	$(CC) $(FLAGS) -o $@ $(filter %.c,$^)

$(O)/fuzzer: $(INPUTS)
	clang $(FLAGS) -fsanitize=fuzzer -o $@ $(filter %.c,$^)

$(EMPTY):
	@mkdir -p $(@D) && touch $@

$(O)/include/kpmc/impl.h: $(TOP)/include/kpmc/impl.h
	@mkdir -p $(@D) && grep '^#define KPMC_MAX_EVENTS' $< >$@
