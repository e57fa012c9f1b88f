# SPDX-License-Identifier: GPL-2.0
"""The HTML page's flame graph, in Chromium."""

import pytest

import viewers
from cli_calls import call, traced
from cli_command import kpmc, write

ODD = "</script><img src=x onerror=\"document.title='run'\">&amp;'(["
WIDTH = 1180


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with viewers.browser(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


@pytest.fixture
def page(browser, tmp_path):
    """It has 500 frames and 1,000,000 cycles. Each part has 100,000."""
    parts = [call(f"part{i}", 39_999, call("tiny", 1),
                  *(call(f"leaf{i}_{j}", 1000) for j in range(60))) for i in range(8)]
    data = traced(call("root", 0, *parts, call("again", 10_000, call("again", 40_000)),
                       call(ODD, 150_000)))
    path = tmp_path / "report.html"
    kpmc("report", "-fhtml", write(tmp_path / "in", data), "-o", path)
    browser.open(path)
    yield browser
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [
        path.as_uri()]
    assert not browser.seen("Runtime.exceptionThrown")


def frames(page):
    """Where each visible frame is drawn, and its label."""
    return page.evaluate("""[...document.querySelectorAll(".flame g")]
        .filter(g => g.getClientRects().length)
        .map(g => [g.dataset.name, g.children[1].getBBox(), g.children[2].textContent])
        .map(([name, box, label]) => [name, Math.round(box.x), Math.round(box.width), label])""")


def zoom(page, name):
    page.click(f'[data-name="{name}"] rect')
    return {name: rest for name, *rest in frames(page)}


def search(page, text):
    page.click("input")
    page.evaluate("document.querySelector('input').select()")
    page.call("Input.insertText", text=text)
    return page.evaluate("""[document.querySelector("output").textContent,
        [...document.querySelectorAll(".flame rect")]
        .filter(rect => getComputedStyle(rect).fill === "rgb(216, 164, 255)")
        .map(rect => rect.parentNode.dataset.name)]""")


def test_a_click_zooms_and_there_is_a_way_back(page):
    whole = frames(page)
    assert len(whole) == 500
    shown = zoom(page, "part3")
    assert set(shown) == {"root", "part3", "tiny", *(f"leaf3_{j}" for j in range(60))}
    assert (shown["root"], shown["part3"]) == ([0, WIDTH, "root"], [0, WIDTH, "part3"])
    # Leaves of equal cost are in the order of their names, and 50 come before this one.
    assert shown["leaf3_54"] == [WIDTH // 2, 12, ""]
    assert zoom(page, "leaf3_54") == {
        name: [0, WIDTH, name] for name in ("root", "part3", "leaf3_54")}
    assert zoom(page, "part3") == shown
    page.click("button")
    assert frames(page) == whole
    zoom(page, "part0")
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")
    assert frames(page) == whole


def test_a_search_marks_frames_and_counts_each_cycle_once(page):
    assert search(page, "LEAF2_") == ["60 of 500 frames, 6.0% of the total",
                                      sorted(f"leaf2_{j}" for j in range(60))]
    assert search(page, "again") == ["2 of 500 frames, 5.0% of the total", ["again"] * 2]
    assert search(page, "nothing") == ["0 of 500 frames, 0.0% of the total", []]


def test_a_name_stays_text(page):
    assert search(page, ODD) == ["1 of 500 frames, 15.0% of the total", [ODD]]
    page.click(".match rect")
    assert frames(page)[1] == [ODD, 0, WIDTH, ODD]
    assert page.evaluate("[document.title, document.images.length, document.scripts.length]") == [
        "kpmc report", 0, 1]
