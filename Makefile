# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the modules; this file is for people. "make help" lists its targets.

KDIR ?= /lib/modules/$(shell uname -r)/build
PKG_CONFIG ?= pkg-config
JOBS ?= $(shell nproc)

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
VM := tools/kpmc-vm
PYTEST := /usr/bin/python3 -B -m pytest -n $(JOBS) --dist loadscope
PACKAGES = $(shell sed 's/\#.*//' $(filter-out %/lint,$(wildcard .ci/packages/*)))
COMMAND_PACKAGES := libbpf-dev libjansson-dev libncurses-dev libpfm4-dev pkgconf

RELEASE = $(shell cut -sd'"' -f2 "$(KDIR)/include/generated/utsrelease.h" 2>/dev/null)

# The value of the kernel's option CONFIG_$(1).
kernel-option = $(shell sed -n 's/^CONFIG_$(1)=//p' "$(KDIR)/include/config/auto.conf" 2>/dev/null)
CLANG_MAJOR = $(shell expr 0$(call kernel-option,CLANG_VERSION) / 10000)

# If the kernel has the option $(1), set kbuild's $(2) to LLVM's program $(3), in the kernel's
# version if that is installed. A program that the user names goes first.
follow = $(if $(call kernel-option,$(1)),$(if $(filter command,$(origin $(2))),, \
	$(2)=$(3)$(if $(shell command -v $(3)-$(CLANG_MAJOR)),-$(CLANG_MAJOR))))

# kbuild takes GNU's tools unless it is told otherwise, whichever built the kernel.
TOOLCHAIN = $(if $(LLVM),,$(strip $(call follow,CC_IS_CLANG,CC,clang) \
	$(call follow,LD_IS_LLD,LD,ld.lld) \
	$(call follow,LTO_CLANG,AR,llvm-ar) $(call follow,LTO_CLANG,NM,llvm-nm) \
	$(if $(call kernel-option,CC_IS_CLANG),$(if $(LLVM_IAS),, \
		$(if $(call kernel-option,AS_IS_GNU),LLVM_IAS=0)))))

# Make the target $(1) if the command's libraries are there: the module is useful without it.
if-command = if printf '$(HASH)include <%s>\n' bpf/btf.h jansson.h curses.h perfmon/pfmlib.h | \
	$(CC) -E - >/dev/null 2>&1 && command -v $(PKG_CONFIG) >/dev/null; then $(MAKE) $(1); \
	else echo "The kpmc command was not built: it needs $(COMMAND_PACKAGES)." >&2; fi
HASH := \#

clean-modules = find lib samples kunit \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
	-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' -o -name modules.order \
	-o -name Module.symvers \) -delete && $(RM) Module.symvers modules.order .*.cmd .*.o

.PHONY: all modules command clean demo test test-all bench bench-cpu lint api help

all: modules
	+@$(call if-command,command)

# kbuild would reuse objects that were built for another flavour of the same kernel, so a change of
# kernel starts afresh. build/RELEASE keeps what kpmc.mk and insmod need of each.
modules:
	@test -n "$(RELEASE)" || { \
		echo "No kernel headers in $(KDIR): install linux-headers-$$(uname -r)," \
		     "or set KDIR. \"make demo\" needs neither." >&2; exit 1; }
	@mkdir -p build && echo "$(RELEASE) $(realpath $(KDIR))" >build/next-kernel
	@cmp -s build/next-kernel build/kernel || { $(clean-modules); }
	@mv build/next-kernel build/kernel
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" $(TOOLCHAIN) modules
	@rm -rf "build/$(RELEASE)" && mkdir -p "build/$(RELEASE)"
	@cp -pR Module.symvers lib/kpmc.ko include "build/$(RELEASE)/"

command:
	$(MAKE) -C tools/kpmc

clean:
	if [ -e "$(KDIR)/Makefile" ]; then $(MAKE) -C "$(KDIR)" M="$(CURDIR)" clean; fi
	$(clean-modules)
	$(RM) -r build
	$(MAKE) -C tools/kpmc clean

# kpmc-vm installs everything else that is missing.
demo test test-all bench bench-cpu lint: | /usr/bin/python3

/usr/bin/python3:
	@echo "missing Debian package: python3" >&2
	$(SUDO) apt-get -q update
	$(SUDO) apt-get -qy install python3

demo:
	@$(VM) --file tools/demo.sh --package ethtool --kernel-module zram -- 'sh demo.sh'

test test-all:
	@$(VM) --install $(PACKAGES)
	$(PYTEST) $(if $(filter test-all,$@),--all) $(TESTS)

bench:
	@tools/overhead/run

bench-cpu:
	@tools/bench-cpu/build build
	@build/bench-cpu build/bench-cpu.json $(ROUNDS)

lint:
	@.ci/lint

api:
	tools/api-doc Documentation/api.md

help:
	@echo 'make           the modules for the running kernel or KDIR, and the kpmc command'
	@echo '               KPMC_FEATURES= names some of counter guest tasks filter attach bench selftest'
	@echo 'make demo      measure a sample NIC in a virtual machine'
	@echo 'make test      test on the host, on Linux 6.12, and with KUnit; TESTS= goes to pytest'
	@echo 'make test-all  also the other kernels and compilers, each feature alone, and packaging'
	@echo 'make bench     count the instructions that kpmc and its alternatives add, in a guest'
	@echo 'make bench-cpu measure its error and its cost in cycles on this processor'
	@echo 'make lint      run the static checks'
	@echo 'make api       write Documentation/api.md from the headers'
	@echo 'make install   install for the running kernel or KDIR; takes PREFIX and DESTDIR'
	@echo 'make uninstall remove that, for every kernel'
	@echo 'make vendor    copy the core into DRIVER/kpmc, for a driver that carries kpmc'
	@echo 'make deb       build Debian packages in build/deb'
	@echo 'make clean     remove what was built in the checkout'

include packaging/packaging.mk
