# SPDX-License-Identifier: GPL-2.0
"""The manual's examples run, its links lead somewhere, and its API page is current."""

import json
import re
import shutil
import subprocess

import pytest

import vm.cache
import vm.modules
from harness import CHECKOUT, boot, machine
from manual import FENCED, INSTRUMENTING, PAGES, TUTORIAL, blocks, is_shown_as, steps, write_driver


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [link for link in found if "://" not in link]


def anchors(page):
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", prose(page))]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_lead_somewhere():
    every = [(page, link) for page in PAGES for link in links(page)]
    assert every
    assert [f"{page.name}: {link}" for page, link in every if not leads_somewhere(page, link)] == []


def test_the_api_page_is_current(tmp_path):
    subprocess.run([CHECKOUT / "tools/api-doc", tmp_path / "api.md"], check=True)
    assert (CHECKOUT / "Documentation/api.md").read_text() == (tmp_path / "api.md").read_text(), \
        "run: make api"


def test_the_api_page_has_every_public_export():
    exports = {name for source in CHECKOUT.glob("lib/**/*.c")
               for name in re.findall(r"EXPORT_SYMBOL_GPL\((kpmc_\w+)\)", source.read_text())}
    assert exports and exports <= set(anchors(CHECKOUT / "Documentation/api.md"))


def follow(guest, page):
    """Run a page's commands, and return their outputs. Each line that it shows must be printed."""
    outputs = {}
    for command, shown in steps(page):
        output = outputs[command] = guest.sh(f"exec 2>&1; set +e; {command}")
        missing = [expected for expected in shown
                   if not any(is_shown_as(line, expected) for line in output.splitlines())]
        assert not missing, f"{command}\n{output}"
    return outputs


def share(report, function):
    """The percentage in the first line of @function."""
    return float(re.search(rf"probe/{function} +\d+ +([\d.]+)%", report)[1])


def write_excerpts(folder):
    files = {"Kbuild": "obj-m += excerpts.o\nccflags-y += -Werror\n",
             "excerpts.c": (CHECKOUT / "tests/support/excerpts.c").read_text()}
    for page in PAGES:
        for n, text in enumerate(blocks(page, "c") if page.name != "api.md" else []):
            files[f"{page.stem}-{n}.h"] = text
            for m, paragraph in enumerate(text.split("\n\n")):
                files[f"{page.stem}-{n}-{m}.h"] = f"{paragraph}\n"
    vm.cache.mirror({name: text.encode() for name, text in files.items()}, folder)
    return folder


def add_nic(folder):
    """Patch a copy of the sample NIC, as the manual's reader does."""
    vm.cache.require(["patch"])
    copy = shutil.copy(CHECKOUT / "samples/vnic/kpmc_vnic.c", folder / "mynic.c")
    (patch,) = blocks(INSTRUMENTING, "diff")
    subprocess.run(["patch", "--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-",
                    copy], input=patch, text=True, check=True)
    return folder


@pytest.fixture(scope="module")
def modules():
    # With the same paths each time, the builds are cached.
    folder = vm.modules.workspace() / "manual"
    return [add_nic(write_driver(folder / "mydrv")), write_excerpts(folder / "excerpts")]


@pytest.fixture
def guest(modules):
    """Each page starts in a new guest, as its reader does."""
    with boot(machine("arm64", modules=modules)) as guest:
        yield guest


def test_the_tutorial(guest):
    """Beside the output's words, this checks what the text concludes from its figures."""
    outputs = follow(guest, TUTORIAL)
    profile, slow = (text for command, text in outputs.items() if command.startswith("kpmc report"))
    assert share(profile, "chacha_permute") == pytest.approx(67, abs=5)
    assert share(profile, "crng_make_state") == pytest.approx(19, abs=3)

    assert re.search(r"arg0=77.*-EAGAIN", slow)
    rows = {row["name"]: row for row in json.loads(guest.get("/work/kpmc.json"))["regions"]}
    lookup = rows["probe/table_lookup"]["events"]["cycles"]
    assert lookup["p50"] < 20 and lookup["p99"] > 5000 * lookup["p50"]

    assert guest.region("mydrv/alloc")["calls"] == pytest.approx(1000, abs=10)
    assert list(outputs.values())[-1].endswith("status 1\n")


@pytest.mark.parametrize("name", ["results.md", "functions.md"])
def test_a_pages_commands(guest, name):
    assert follow(guest, TUTORIAL.with_name(name))


def test_instrumenting_a_driver(guest):
    follow(guest, INSTRUMENTING)
    sampled = guest.region("queues/poll:1")
    assert sampled["calls"] == pytest.approx(100, abs=50) and not sampled["enabled"]
    assert sampled["ops"] == 64 * sampled["calls"]

    # IPv6 may send a frame of its own at any time.
    guest.sh("echo 1 >/proc/sys/net/ipv6/conf/kpmc0/disable_ipv6")
    guest.control("reset mynic/*")
    guest.sh("sh vnic-traffic.sh 300 300")
    sent, lost, queue, wire = (guest.region(f"mynic/{name}") for name in
                               ("xmit:sent", "xmit:lost", "rx_poll:kpmc0-0", "wire"))
    assert (sent["calls"], lost["calls"], queue["ops"], wire["calls"]) == (256, 44, 256, 256)
    assert (sent["bytes"], lost["bytes"]) == (256 * 128, 44 * 128)


def test_the_other_pages_excerpts(guest):
    guest.insmod("excerpts")
    assert guest.region("excerpts/rx_poll")["ops"] == 32
    guest.control("bench excerpts/kmalloc:64 rounds=5")
    states = {bench["name"]: bench["state"] for bench in guest.snapshot()["benchmarks"]}
    assert states == {"excerpts/kmalloc:64": "done", "excerpts/kmalloc:2048": "idle"}
