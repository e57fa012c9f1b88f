# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix selftest/,chains.o selftest.o sleep.o trial.o work.o)
# The Makefile of attach has been read by now, and has decided whether there are probes.
kpmc-y += selftest/$(if $(filter attach/probe.o,$(kpmc-y)),probes.o,no_probes.o)
