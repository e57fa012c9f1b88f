# SPDX-License-Identifier: GPL-2.0
"""The machinery behind tools/kpmc-vm and the test harness."""
