# SPDX-License-Identifier: GPL-2.0
# Installing and packaging; part of the top Makefile.

PREFIX ?= /usr/local
DEPMOD ?= $(or $(shell command -v depmod),/sbin/depmod)

KPMC_VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
KPMC_HOME = $(DESTDIR)$(PREFIX)/lib/kpmc
DKMS_SOURCE = $(DESTDIR)/usr/src/kpmc-$(KPMC_VERSION)
DEB_SOURCE := build/deb/kpmc-$(KPMC_VERSION)

# Copy the files and folders $(1) into the folder $(2), without what has been built in them.
copy-sources = mkdir -p "$(2)" && tar -c --exclude='.*' --exclude='*.o' --exclude='*.ko' \
	--exclude='*.mod' --exclude='*.mod.c' --exclude=Module.symvers --exclude=modules.order \
	--mode=u+w,go=rX $(1) | (umask 022 && tar -xm --no-same-owner -C "$(2)")

# Whoever installs a staged tree runs depmod then.
depmod = $(if $(DESTDIR),:,$(DEPMOD) $(1))

.PHONY: install install-module install-command install-dkms uninstall vendor deb

install: install-module
	+@$(call if-command,install-command)

install-module: modules
	install -D -m 644 lib/kpmc.ko "$(DESTDIR)/lib/modules/$(RELEASE)/updates/kpmc.ko"
	install -d "$(KPMC_HOME)/build/$(RELEASE)" "$(DESTDIR)$(PREFIX)/include"
	rm -rf "$(KPMC_HOME)/include" "$(KPMC_HOME)/build/$(RELEASE)/include"
	@$(call copy-sources,kpmc.mk include,$(KPMC_HOME))
	@$(call copy-sources,include,$(KPMC_HOME)/build/$(RELEASE))
	install -m 644 Module.symvers "$(KPMC_HOME)/build/$(RELEASE)/"
	ln -sf ../lib/kpmc/kpmc.mk "$(DESTDIR)$(PREFIX)/include/"
	$(call depmod,$(RELEASE))

install-command:
	$(MAKE) -C tools/kpmc install PREFIX="$(PREFIX)"

# DKMS's source tree is /usr/src whatever the prefix.
install-dkms:
	rm -rf "$(DKMS_SOURCE)"
	@$(call copy-sources,dkms.conf kpmc.mk include lib packaging/dkms-keep-symvers,$(DKMS_SOURCE))
	install -d "$(DESTDIR)$(PREFIX)/include"
	ln -sfr "$(DKMS_SOURCE)/kpmc.mk" "$(DESTDIR)$(PREFIX)/include/"

uninstall:
	for build in "$(KPMC_HOME)"/build/*; do \
		module="$(DESTDIR)/lib/modules/$${build##*/}/updates/kpmc.ko"; \
		if [ -e "$$module" ]; then rm "$$module" && $(call depmod,"$${build##*/}") || exit; fi; \
	done
	rm -rf "$(KPMC_HOME)" "$(DESTDIR)$(PREFIX)/include/kpmc.mk"
	$(MAKE) -C tools/kpmc uninstall PREFIX="$(PREFIX)"

# The core alone, for a driver to keep in its own source. A copy that is there is replaced.
VENDORED := LICENSE kpmc.mk include $(addprefix lib/,compat.mk core core.mk debugfs embed.mk \
	    feature_list.c feature_list.h main.c modules.c modules.h needs.mk)
vendor:
	@test -d "$(DRIVER)" || { \
		echo "make vendor needs DRIVER=, the folder of a driver's source." >&2; exit 1; }
	@test ! -e "$(DRIVER)/kpmc" || test -e "$(DRIVER)/kpmc/lib/embed.mk" -a \
		! -e "$(DRIVER)/kpmc/Makefile" || { \
		echo "$(DRIVER)/kpmc is there, and \"make vendor\" did not make it." >&2; exit 1; }
	rm -rf "$(DRIVER)/kpmc"
	@$(call copy-sources,$(VENDORED),$(DRIVER)/kpmc)

deb:
	@command -v dpkg-buildpackage >/dev/null || { \
		echo "make deb needs dpkg-dev, debhelper and dh-dkms." >&2; exit 1; }
	rm -rf build/deb
	@$(call copy-sources,Makefile dkms.conf kpmc.mk include lib packaging tools/kpmc \
		Documentation,$(DEB_SOURCE))
	mv $(DEB_SOURCE)/packaging/debian $(DEB_SOURCE)/
	printf '%s\n\n  * %s\n\n -- %s  %s\n' 'kpmc ($(KPMC_VERSION)) unstable; urgency=medium' \
		'Built from the source by "make deb".' \
		"$$(sed -n 's/^Maintainer: //p' packaging/debian/control)" \
		"$$(date -Ru $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})" \
		>$(DEB_SOURCE)/debian/changelog
	cd $(DEB_SOURCE) && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign
	@ls build/deb/*.deb
