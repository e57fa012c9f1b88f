# SPDX-License-Identifier: GPL-2.0
"""The --all option, and totals that count the cases of tests that run a whole suite."""

from collections import Counter

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="also run the tests marked 'extended'")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("--all"):
        items[:] = [item for item in items if not item.get_closest_marker("extended")]


def pytest_unconfigure(config: pytest.Config) -> None:
    """Print the last line. A test with a "cases" property stands for those cases."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if not terminal or hasattr(config, "workerinput") or not terminal.stats:
        return
    totals: Counter[str] = Counter()
    for category, outcome in (("passed", "passed"), ("xpassed", "passed"), ("failed", "failed"),
                              ("error", "failed"), ("skipped", "skipped"), ("xfailed", "skipped")):
        for report in terminal.stats.get(category, []):
            properties = dict(getattr(report, "user_properties", ()))
            cases = Counter(properties.get("cases", {}) if report.when == "call" else {})
            cases[outcome] = max(cases[outcome], 1)
            totals += cases
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
