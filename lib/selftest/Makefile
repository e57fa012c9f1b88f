# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix selftest/,selftest.o trial.o work.o)
