# SPDX-License-Identifier: GPL-2.0
#
# The kpmc command. Needs libjansson-dev, libpfm4-dev, libncurses-dev and pkg-config.
# O= names the folder for what is built.

VERSION := 0.1.0

src := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
O ?= $(src)/../../build/tools/kpmc
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

packages := jansson ncursesw
cflags := -std=gnu11 -D_GNU_SOURCE -DKPMC_VERSION='"$(VERSION)"' \
	  -Wall -Wextra -Wshadow -Wmissing-prototypes -Wdeclaration-after-statement \
	  -Wno-unused-parameter -Wno-missing-field-initializers
includes := -I$(src) $(shell $(PKG_CONFIG) --cflags-only-I $(packages))
objects := $(patsubst $(src)/%.c,$(O)/%.o,$(wildcard $(src)/*.c $(src)/*/*.c))

all: $(O)/kpmc

$(O)/kpmc: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(packages)) -lpfm -lm

$(O)/%.o: $(src)/%.c $(src)/Makefile
	@mkdir -p $(@D)
	$(CC) $(cflags) $(includes) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

install: $(O)/kpmc
	install -D -m 755 $(O)/kpmc "$(DESTDIR)$(PREFIX)/bin/kpmc"
	install -D -m 644 $(src)/kpmc.1 "$(DESTDIR)$(PREFIX)/share/man/man1/kpmc.1"
	install -D -m 644 $(src)/kpmc.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/kpmc"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/kpmc" "$(DESTDIR)$(PREFIX)/share/man/man1/kpmc.1" \
	      "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/kpmc"

clean:
	rm -f $(O)/kpmc $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)

.PHONY: all install uninstall clean
