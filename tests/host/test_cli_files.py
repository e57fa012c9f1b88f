# SPDX-License-Identifier: GPL-2.0
"""Reading files that are odd or broken, and replacing output files."""

import json
import os
import random
import resource
import signal
import subprocess

import pytest

from cli_command import SOURCE, binary, environment, fails, kpmc, run, write
from cli_data import benchmark, many_regions, recording, region, snapshot

GOOD = snapshot(region("nic/poll", [100, 200, 300]))
TEXT = json.dumps(GOOD, indent=1)


@pytest.mark.parametrize("data", [
    b"\xef\xbb\xbf" + TEXT.encode(),
    TEXT.encode("utf-16"),
    TEXT.replace("\n", "\r\n").encode(),
    b"\n " + json.dumps(GOOD, indent="\t", sort_keys=True).encode() + b"\n\n",
    TEXT.replace('"sum": 600', '"sum": 6e2').encode(),
    json.dumps({**GOOD, "later": {"key": [1]}}).encode(),
    json.dumps({**GOOD, "later": json.loads("[" * 99 + "]" * 99), '"' + "[" * 200: 1}).encode(),
], ids=["bom", "utf-16", "crlf", "reindented", "exponent", "unknown-key", "deep"])
def test_spelling_changes_nothing(tmp_path, data):
    (tmp_path / "odd").write_bytes(data)
    assert kpmc("report", tmp_path / "odd") == kpmc("report", "-", input=TEXT)


def with_region(**keys):
    return json.dumps(snapshot({**GOOD["regions"][0], **keys}))


def with_short_series():
    data = recording({"a/x": {"cycles": [1] * 6}})
    data["regions"][0]["series"]["ops"].pop()
    return json.dumps(data)


BAD = {
    "the file is empty": "",
    "truncated: the JSON ends early": TEXT[:200],
    "not a kpmc file: it does not start": "region,calls\n",
    "it is perf's": "PERFILE2\0\0\0",
    'not a kpmc file: it has no "format"': '{"benchmarks": []}',
    'not a kpmc file: it has no "event_names"': '{"format": 1}',
    "format 2 is newer": json.dumps({**GOOD, "format": 2}),
    "invalid JSON in line 2": TEXT.replace('"format":', '"format"'),
    "nested too deeply": with_region(later=json.loads("[" * 98 + "]" * 98)),
    "a/b: it has results, but the unknown \"state\" 'Done'":
        json.dumps(snapshot(benchmarks=[benchmark("a/b", {"time": [1]}, state="Done")])),
    'nic/poll: "calls" is negative': with_region(calls=-1),
    'nic/poll: "ops" is not a whole number': with_region(ops="3"),
    "nic/poll: the region is listed twice": json.dumps(snapshot(*GOOD["regions"] * 2)),
    'a/x: the series "ops" has 5 values for 6': with_short_series(),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_named_with_the_cause(tmp_path, cause):
    (tmp_path / "bad.json").write_text(BAD[cause])
    message = fails("report", tmp_path / "bad.json")
    assert f"{tmp_path}/bad.json: " in message and cause in message


def test_a_cut_anywhere_is_called_truncated():
    text = json.dumps(snapshot(region("nic/pöll", [1], parent=None)), ensure_ascii=False).encode()
    cuts = [1, len(text) - 1] + [text.index(word) + 1 for word in
                                 (b"true", b"null", "ö".encode(), b"1000", b"}")]
    for cut in cuts:
        assert "truncated" in fails("report", "-", input=text[:cut].decode(errors="ignore"))


def test_files_that_are_not_there_or_never_end(tmp_path):
    assert "nothing.json: No such file" in fails("report", tmp_path / "nothing.json")
    assert "Is a directory" in fails("report", tmp_path)
    assert "not a kpmc file" in fails("report", "/dev/zero")


def short_of_memory(*args, **options):
    """No allocation over 1 MiB succeeds. The sanitizer cannot run under "ulimit -v"."""
    env = environment(leaks=False)
    env["ASAN_OPTIONS"] += ":allocator_may_return_null=1:max_allocation_size_mb=1"
    result = subprocess.run([binary(), *args], env=env, capture_output=True, text=True, **options)
    return result.returncode, result.stderr.splitlines()[-1]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = write(tmp_path / "big", GOOD)
    os.truncate(path, 2**30 + 1)
    assert short_of_memory("report", path) == (1, f"kpmc: {path}: too large: the limit is 1 GiB")
    with path.open("rb") as file:
        assert "too large" in short_of_memory("report", "-", stdin=file)[1] and file.tell() == 0
    os.truncate(path, 2**30)
    assert "out of memory" in short_of_memory("report", path)[1]


def test_running_out_of_memory_is_not_blamed_on_the_json(tmp_path):
    path = write(tmp_path / "valid", {**GOOD, "extra": [0] * 200_000})
    message = f"kpmc: {path}: out of memory while reading it"
    assert path.stat().st_size < 2**20 and "nic/poll" in kpmc("report", path)
    assert short_of_memory("report", path) == (1, message)
    assert short_of_memory("diff", "--threshold=1", path, path) == (3, message)


def test_no_value_in_any_field_crashes(tmp_path):
    def places(node):
        keys = node if isinstance(node, dict) else range(len(node))
        for key in keys:
            yield node, key
            if isinstance(node[key], (dict, list)):
                yield from places(node[key])

    model = recording({"a/x": {"cycles": [1, 2, 3, 4, 5]}, "a/x.y": {"cycles": [1] * 5}},
                      benchmarks=[benchmark(f"a/b.{v}", {"time": [1] * 5}) for v in "vw"],
                      tasks={"rows": [{"pid": 1, "name": "t", "events": {"cycles": 1}}]},
                      vm={"pid": 1, "events": {"cycles": {"guest": 1, "host": 1}}})
    model["regions"][0]["events"] = region("", [1, 50, 900])["events"]
    good, rng = write(tmp_path / "good", model), random.Random(1)
    for i in range(int(os.environ.get("KPMC_TEST_MUTATIONS", 120))):
        data = json.loads(good.read_text())
        for node, key in rng.sample(list(places(data)), 2):
            node[key] = rng.choice([None, 0, 0, -1, 2**63 - 1, 2**63 - 1, 1e300, "", [], {}])
        bad = write(tmp_path / "bad", data)
        command = [["report"], ["report", "-fhtml"], ["report", "-fjson"], ["diff", good]][i % 4]
        result = run(*command, bad, leaks=False)
        assert result.returncode == 0 or result.stderr.startswith("kpmc: ")


def test_output_replaces_the_file_and_keeps_its_mode_and_links(tmp_path):
    source, target, link = write(tmp_path / "in", GOOD), tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    with target.open() as reader:
        kpmc("report", "-o", link, source)
        assert reader.read() == "old"
    assert "nic/poll" in target.read_text() and link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    kpmc("report", "-o", tmp_path / "new", source, umask=0o022)
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o644


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    source = write(tmp_path / "in", many_regions(10))
    (tmp_path / "out").write_text("old")
    assert "File too large" in fails("report", "-o", tmp_path / "out", source, preexec_fn=limit)
    assert (tmp_path / "out").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]
    assert "No space left" in fails("report", "-o", "/dev/full", source)
    assert "its own input" in fails("report", "-o", source, source)


def test_the_manuals_example_is_a_recording(tmp_path):
    manual = (SOURCE.parents[1] / "Documentation/reference.md").read_text()
    (tmp_path / "example").write_text(manual.partition("```json")[2].partition("```")[0])
    assert "200.0  200.0" in kpmc("diff", tmp_path / "example", tmp_path / "example")
