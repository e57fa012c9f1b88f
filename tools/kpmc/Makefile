# SPDX-License-Identifier: GPL-2.0
#
# The kpmc command. Needs libbpf-dev, libjansson-dev, libpfm4-dev, libncurses-dev and pkg-config.
# O= names the folder for what is built.

src := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
TOP := $(src)/../..
O ?= $(TOP)/build/tools/kpmc
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(TOP)/dkms.conf)

packages := jansson ncursesw
cflags := -std=gnu11 -D_GNU_SOURCE -DKPMC_VERSION='"$(VERSION)"' \
	  -Wall -Wextra -Wshadow -Wmissing-prototypes -Wdeclaration-after-statement \
	  -Wno-unused-parameter -Wno-missing-field-initializers
includes := -I$(src) -I$(O) $(shell $(PKG_CONFIG) --cflags-only-I $(packages))

all: $(O)/kpmc

include $(src)/shim/shim.mk

sources := $(wildcard $(src)/*.c $(patsubst %,$(src)/%/*.c,cmd format model stats system top))
shim-objects := $(patsubst $(TOP)/%.c,$(O)/shim/%.o,$(shim-sources))
objects := $(patsubst $(src)/%.c,$(O)/%.o,$(sources)) $(shim-objects)

# A report can show more events at once than the kernel counts; see model/ratio.c.
shim-users := $(shim-objects) $(O)/model/ratio.o $(O)/system/events.o
$(shim-users): cflags += $(shim-flags) -DKPMC_MAX_EVENTS=32
$(shim-users): $(src)/shim/shim.mk | $(shim-headers)
$(O)/main.o: $(TOP)/dkms.conf

# The HTML page's style and script become string literals. A report has no tabs.
$(O)/format/html.o: $(O)/format/html.css.inc
$(O)/format/flame.o: $(O)/format/flame.js.inc

$(O)/%.inc: $(src)/% $(src)/Makefile
	@mkdir -p $(@D)
	sed 's/\t/  /g; s/[\\"?]/\\&/g; s/.*/"&\\n"/' $< >$@

$(O)/kpmc: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(packages)) -lbpf -lpfm -lm

define compile
@mkdir -p $(@D)
$(CC) $(cflags) $(includes) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
endef

$(O)/%.o: $(src)/%.c $(src)/Makefile
	$(compile)

$(O)/shim/%.o: $(TOP)/%.c $(src)/Makefile
	$(compile)

install: $(O)/kpmc
	install -D -m 755 $(O)/kpmc "$(DESTDIR)$(PREFIX)/bin/kpmc"
	install -D -m 644 $(src)/kpmc.1 "$(DESTDIR)$(PREFIX)/share/man/man1/kpmc.1"
	install -D -m 644 $(src)/kpmc.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/kpmc"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/kpmc" "$(DESTDIR)$(PREFIX)/share/man/man1/kpmc.1" \
	      "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/kpmc"

clean:
	rm -f $(O)/kpmc $(objects) $(objects:.o=.d) $(shim-headers) $(O)/format/*.inc

-include $(objects:.o=.d)

.DELETE_ON_ERROR:
.PHONY: all install uninstall clean
