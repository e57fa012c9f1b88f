# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the modules; this file is for people. "make help" lists its targets.

KDIR ?= /lib/modules/$(shell uname -r)/build
PKG_CONFIG ?= pkg-config
JOBS ?= $(shell nproc)

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
VM := tools/kpmc-vm
PYTEST := /usr/bin/python3 -B -m pytest -n $(JOBS) --dist loadscope
PACKAGES = $(shell sed 's/\#.*//' $(filter-out %/lint,$(wildcard .ci/packages/*)))
COMMAND_PACKAGES := libjansson-dev libncurses-dev libpfm4-dev pkgconf

.PHONY: all modules command clean demo test test-all bench lint help

all: modules
	@if printf '#include <%s>\n' jansson.h curses.h perfmon/pfmlib.h | \
	    $(CC) -E - >/dev/null 2>&1 && command -v $(PKG_CONFIG) >/dev/null; then \
		$(MAKE) command; \
	else \
		echo "The kpmc command was not built: it needs $(COMMAND_PACKAGES)." >&2; \
	fi

modules:
	@test -e "$(KDIR)/Makefile" || { \
		echo "No kernel headers in $(KDIR): install linux-headers-$$(uname -r)," \
		     "or set KDIR. \"make demo\" needs neither." >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

command:
	$(MAKE) -C tools/kpmc

clean:
	if [ -e "$(KDIR)/Makefile" ]; then $(MAKE) -C "$(KDIR)" M="$(CURDIR)" clean; fi
	find lib samples kunit \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name '.*.d' -o -name modules.order \) -delete
	$(RM) -r build Module.symvers modules.order .*.cmd .*.o
	$(MAKE) -C tools/kpmc clean

# kpmc-vm installs everything else that is missing.
demo test test-all bench lint: | /usr/bin/python3

/usr/bin/python3:
	@echo "missing Debian package: python3" >&2
	$(SUDO) apt-get -q update
	$(SUDO) apt-get -qy install python3

demo:
	@$(VM) --file tools/demo.sh -- 'sh demo.sh'

test test-all:
	@$(VM) --install $(PACKAGES)
	@$(VM) --target arm64-debug --kernel-only >/dev/null
	@$(VM) --target x86-model --kernel-only >/dev/null
	@$(if $(filter test-all,$@),$(VM) --target arm64-latest --kernel-only >/dev/null)
	$(PYTEST) $(if $(filter test-all,$@),--all) $(TESTS)

bench:
	@tools/overhead/run

lint:
	@.ci/lint

help:
	@echo 'make           the modules for the running kernel or KDIR, and the kpmc command'
	@echo 'make demo      measure a sample NIC in a virtual machine'
	@echo 'make test      run the tests in virtual machines; TESTS= passes arguments to pytest'
	@echo 'make test-all  also the newest kernel and a third architecture'
	@echo 'make bench     measure the overhead'
	@echo 'make lint      run the static checks'
	@echo 'make install   install on this machine'
	@echo 'make deb       build Debian packages'
	@echo 'make clean     remove what was built in the checkout'

-include packaging/packaging.mk
