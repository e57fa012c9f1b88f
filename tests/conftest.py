# SPDX-License-Identifier: GPL-2.0
"""pytest's hooks: choosing and ordering the tests, the pinned skips, and the totals."""

import platform
from collections import Counter
from typing import Any, Generator

import pytest

import schedule
import skips
from harness import expect, label

PREPARING = pytest.StashKey[schedule.Children]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="also run the tests marked 'extended'")


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_collection_modifyitems(config: pytest.Config,
                                  items: list[pytest.Item]) -> Generator[None, Any, None]:
    """Mark the tests before -m looks at them, and sort them after pytest has grouped them."""
    for item in items:
        schedule.mark(item)
    yield
    if not config.getoption("--all"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("extended")])
        items[:] = [item for item in items if not item.get_closest_marker("extended")]
    items.sort(key=schedule.position)


def pytest_collection_finish(session: pytest.Session) -> None:
    for machine in filter(None, map(schedule.machine_of, session.items)):
        expect(machine)
    # In a parallel run every worker collects every test.
    worker = getattr(session.config, "workerinput", {}).get("workerid", "gw0")
    if worker == "gw0" and not session.config.getoption("--collect-only"):
        session.stash[PREPARING] = schedule.prepare_kernels(session.items)


def pytest_sessionfinish(session: pytest.Session) -> None:
    for child in session.stash.get(PREPARING, []):
        child.terminate()
        child.wait()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[misc]
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    """Fail a test that skips and is not pinned, or that is pinned and runs."""
    report = (yield).get_result()
    if report.skipped or (report.passed and report.when == "call"):
        machine = schedule.machine_of(item)
        where = label(machine) if machine else f"host-{platform.machine()}"
        for surprise in skips.surprises(where, {f"{item.path.name}::{item.originalname}":
                                                report.skipped}):
            reason = f"\n{report.longreprtext}" if report.skipped else ""
            report.outcome, report.longrepr = "failed", surprise + reason
            # pytest does not count a failure that was expected.
            vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_make_collect_report() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"a whole file may not skip: {report.longrepr}"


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
