# SPDX-License-Identifier: GPL-2.0
# The event and command parsers of lib/, built for the host with sanitizers.
#
#   make -C tests/fuzz check [SEED=1]     the property tests
#   make -C tests/fuzz fuzz [SECONDS=60]  libFuzzer; needs clang and libclang-rt-dev

TOP := ../..
O ?= $(TOP)/build/fuzz
SEED ?= 1
SECONDS ?= 60

.DEFAULT_GOAL := check
include $(TOP)/tools/kpmc/shim/shim.mk

MAX_EVENTS := $(shell awk '$$2 == "KPMC_MAX_EVENTS" { print $$3 }' $(TOP)/include/kpmc/impl.h)
FLAGS := -O1 -g -Wall -Werror -Wno-unknown-warning-option $(shim-flags) \
	 -DKPMC_MAX_EVENTS=$(MAX_EVENTS) -fsanitize=address,undefined -fno-sanitize-recover=all
INPUTS := $(shim-sources) $(TOP)/lib/debugfs/command.c invariants.c $(shim-headers) \
	  $(wildcard *.h $(TOP)/lib/core/*.h $(TOP)/lib/core/events/*.h) \
	  $(TOP)/lib/debugfs/command.h $(TOP)/include/kpmc/impl.h $(TOP)/tools/kpmc/shim/shim.h

.PHONY: check fuzz

check: $(O)/properties
	$< $(SEED)

fuzz: $(O)/fuzzer
	mkdir -p $(O)/corpus
	$< -max_total_time=$(SECONDS) -dict=words.dict -artifact_prefix=$(O)/ $(O)/corpus

$(O)/properties: properties.c $(INPUTS)
	$(CC) $(FLAGS) -o $@ $(filter %.c,$^)

# tests/host/test_spellings.py asks this what the kernel makes of a list.
$(O)/describe: describe.c $(INPUTS)
	$(CC) $(FLAGS) -o $@ $< $(shim-sources)

$(O)/fuzzer: $(INPUTS)
	clang $(FLAGS) -fsanitize=fuzzer -o $@ $(filter %.c,$^)
