# SPDX-License-Identifier: GPL-2.0
"""kpmc in a driver that was not written for it: veth, from the kernel's source."""

import re

import pytest

import vm.cache
import vm.kernel
import vm.modules
import vm.targets
from harness import CHECKOUT, DEBUGFS, boot, machine
from subject import drops, warnings

PKTGEN = "/proc/net/pktgen"
STAGES = ["receive", "flush", "complete"]
# For each queue, how many frames it gets and their size.
TRAFFIC = [(200, 128), (300, 1000)]
ETHERNET_HEADER = 14
PLANTED = 2000


def lap(stage):
    return (f"planted_work(rq->kpmc_queue, POLL_{stage.upper()});\n"
            f"\tkpmc_lap_n(&span, {stage}, done);")


# The patch: in this function or structure, before the line that matches, insert this.
EDITS = [
    ("veth_rq", r"^\}", "int kpmc_instance, kpmc_queue;"),
    ("__veth_napi_enable_range", r"\bnapi_enable\(",
     'rq->kpmc_instance = kpmc_instance_add(poll, "%s-%d", dev->name, i);\n'
     "\trq->kpmc_queue = i;"),
    ("veth_napi_del_range", r"netif_napi_del\(", "kpmc_instance_remove(poll, rq->kpmc_instance);"),
    ("veth_xmit", r"\brcu_read_lock\(", "KPMC_SCOPE(xmit);"),
    ("veth_poll", r"\bveth_xdp_rcv\(",
     "KPMC_SPAN(span);\n\tkpmc_begin_at(poll, rq->kpmc_instance, &span);"),
    ("veth_poll", r"\bxdp_redirect\b", lap("receive")),
    ("veth_poll", r"\bnapi_complete_done\(", lap("flush")),
    ("veth_poll", r"^\treturn\b",
     lap("complete") + "\n\tkpmc_end_bytes(&span, done, stats.xdp_bytes);"),
]


def only_match(pattern, text, what):
    found = list(re.finditer(pattern, text, re.MULTILINE))
    assert len(found) == 1, f"veth.c has {len(found)} matches for {what}, not one: update EDITS"
    return found[0]


def patched(source):
    for name, anchor, code in EDITS:
        body = only_match(rf"^\w.* {name}(?:\([^;{{]*\)\n| )\{{\n(?s:.*?)^\}}", source, name)
        line = only_match(rf"^.*{anchor}", body[0], f"'{anchor}' in {name}")
        at = body.start() + line.start()
        source = f"{source[:at]}\t{code}\n{source[at:]}"
    return f'#include "veth_regions.h"\n{source}'


@pytest.fixture(scope="module")
def source():
    """The source is of the same series as the stock kernel that the guest runs."""
    tree = vm.kernel.source_tree(vm.targets.find("arm64-debug").kernel)
    return (tree / "drivers/net/veth.c").read_text()


@pytest.fixture(scope="module")
def guest(source):
    folder = vm.modules.workspace() / "veth"
    vm.cache.mirror({"Kbuild": b"obj-m += veth.o\nccflags-y += -Werror\n",
                     "veth.c": patched(source).encode(),
                     "veth_regions.h": (CHECKOUT / "tests/support/veth_regions.h").read_bytes()},
                    folder)
    # veth allows a queue for each CPU.
    with boot(machine("arm64", cpus=2, modules=[folder], packages=["ethtool"])) as guest:
        # IPv6 would send frames of its own.
        guest.sh("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; modprobe pktgen")
        yield guest


@pytest.fixture
def pair(guest):
    """veth1 sends to veth0, which polls only with GRO on, and for a sender without TSO."""
    with guest.loaded("veth"):
        guest.sh("ip link add type veth; ethtool -K veth0 gro on; ethtool -K veth1 tso off;"
                 "for end in veth0 veth1; do ethtool -L $end rx 2 tx 2; ip link set $end up; done")
        yield guest


def send(guest, queue):
    count, size = TRAFFIC[queue]
    guest.sh(f"cd {PKTGEN}; echo rem_device_all >kpktgend_0; echo add_device veth1 >kpktgend_0;"
             f"for setting in 'count {count}' 'pkt_size {size}' 'dst 198.18.0.1'"
             f" 'queue_map_min {queue}' 'queue_map_max {queue}'; do echo $setting >veth1; done;"
             "echo start >pgctrl")


def rows(guest):
    return {row["name"].removeprefix("veth/"): row for row in guest.snapshot()["regions"]}


def measure(guest):
    guest.control("reset veth/*")
    for queue in range(len(TRAFFIC)):
        send(guest, queue)
    return rows(guest)


def instances(guest):
    return {row["instance"] for row in rows(guest).values() if row["instance"] and not row["total"]}


def test_each_queue_has_its_own_packets_and_bytes(pair):
    found = measure(pair)
    expected = {f"poll:veth0-{queue}": (count, count * (size - ETHERNET_HEADER))
                for queue, (count, size) in enumerate(TRAFFIC)}
    expected["poll:all"] = tuple(map(sum, zip(*expected.values())))
    assert {name: (found[name]["ops"], found[name]["bytes"]) for name in expected} == expected
    for queue, (count, _) in enumerate(TRAFFIC):
        assert [found[f"poll:veth0-{queue}.{stage}"]["ops"] for stage in STAGES] == [count] * 3
    assert (found["xmit"]["calls"], found["poll"]["calls"]) == (expected["poll:all"][0], 0)
    assert not any(map(drops, found.values())) and not warnings(pair)


def test_a_slowdown_shows_in_its_stage_and_queue_and_in_no_other(pair):
    def medians():
        return {name: row["events"]["instructions"]["p50"] for name, row in measure(pair).items()
                if row["calls"] and not row["total"]}

    before = medians()
    assert len(before) == 1 + len(TRAFFIC) * (1 + len(STAGES))
    for queue, stage in (1, "receive"), (0, "flush"), (1, "complete"):
        pair.sh(f"cd /sys/module/veth/parameters; echo {queue} >plant_queue;"
                f"echo {STAGES.index(stage)} >plant_stage; echo {PLANTED // 2} >plant_loops")
        slower = f"poll:veth0-{queue}", f"poll:veth0-{queue}.{stage}"
        expected = {name: median + PLANTED * (name in slower) for name, median in before.items()}
        # Each of two medians is within 3.2%, and deciding not to loop takes a few instructions.
        assert medians() == pytest.approx(expected, rel=0.064, abs=12)


def test_instances_come_and_go_with_the_queues(pair):
    assert instances(pair) == {"veth0-0", "veth0-1"}
    measure(pair)
    pair.sh("ethtool -L veth0 rx 1")
    assert instances(pair) == {"veth0-0"} and rows(pair)["poll:all"]["ops"] == TRAFFIC[0][0]
    pair.sh("ethtool -L veth0 rx 2; ethtool -K veth1 gro on")
    assert instances(pair) == {"veth0-0", "veth0-1", "veth1-0", "veth1-1"}
    assert rows(pair)["poll:veth0-1"]["calls"] == 0
    pair.sh("ip link delete veth0")
    assert not instances(pair) and not warnings(pair)
    assert "veth" not in pair.sh(f"ls {DEBUGFS}/histograms/veth")


@pytest.mark.parametrize("word, complaint", [
    ("veth_poll", "0 matches for veth_poll"), ("napi_complete_done", "0 matches .* in veth_poll")])
def test_the_patch_names_an_anchor_that_is_gone(source, word, complaint):
    with pytest.raises(AssertionError, match=complaint):
        patched(source.replace(word, "renamed"))


# What the kernel may run for veth_xmit(). One that is inlined or refused is left out.
CALLEES = """
    __dev_forward_skb __dev_forward_skb2 skb_scrub_packet eth_type_trans __netif_rx netif_rx
    netif_rx_internal enqueue_to_backlog skb_clone_tx_timestamp is_skb_forwardable skb_pull
    ktime_get_with_offset get_rps_cpu __raise_softirq_irqoff __rcu_read_lock __rcu_read_unlock
    _raw_spin_lock_irqsave _raw_spin_unlock_irqrestore _raw_spin_lock _raw_spin_unlock
    __skb_ext_put dst_release skb_tstamp_tx consume_skb kfree_skb_reason __napi_schedule
    __napi_schedule_irqoff napi_schedule_prep ptp_classify_raw __skb_get_hash""".split()


def test_the_top_function_of_the_stock_driver_reads_as_it_does_alone(guest):
    def xmit():
        guest.control("reset probe/*")
        send(guest, 0)
        row = guest.region("probe/veth_xmit")
        assert row["calls"] == TRAFFIC[0][0]
        figures = row["events"]["instructions"]
        return row["inner_calls"] / row["calls"], figures["p50"]

    guest.sh("modprobe veth; ip link add type veth; ip link set veth0 up; ip link set veth1 up")
    try:
        guest.control("attach veth_xmit")
        _, alone = xmit()
        guest.control("attach veth:*")
        assert xmit()[1] == pytest.approx(alone, rel=0.03)

        # A glob passes over a function that cannot be attached, but it must match something.
        present = set(CALLEES) & set(guest.read("/proc/kallsyms").split())
        guest.control("attach " + " ".join(f"{name[:-1]}[{name[-1]}]" for name in sorted(present)))
        inner_calls, length = xmit()
        assert inner_calls >= 8 and length == pytest.approx(alone, rel=0.03)
        guest.control("disable probe/*", "enable probe/veth_xmit")
        assert xmit()[1] == pytest.approx(alone, rel=0.03)
    finally:
        guest.control("detach *")
        guest.sh("rmmod veth")
