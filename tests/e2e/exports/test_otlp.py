import json
import time
from collections import Counter
from pathlib import Path

import pytest
from exports.crafted import MS, Function, Node, craft
from harness import DEPS, LUAS, execute, record, vmscope

PROGRAM = """
local function make() local t = {} for i = 1, 2e5 do t[i % 9] = {} end end
local function outer()
  make()
end
outer()
"""


def read(profile, *options):
    path = profile.with_suffix(".otlp")
    vmscope("export", profile, "-o", path, *options)
    reader = DEPS / "opentelemetry-proto/bin/python", Path(__file__).with_name("read_otlp.py")
    data = json.loads(execute(*reader, path).stdout)
    return data["resource_profiles"], data["dictionary"]


def profiles_of(resource, tables):
    [scope] = resource["scope_profiles"]
    texts = tables["string_table"]
    return {texts[each["sample_type"]["type_strindex"]]: each for each in scope["profiles"]}


def stack_of(sample, tables):
    """Names and lines, innermost first."""
    for index in tables["stack_table"][sample["stack_index"]]["location_indices"]:
        [line] = tables["location_table"][index]["lines"]
        function = tables["function_table"][line["function_index"]]
        yield tables["string_table"][function["name_strindex"]], int(line["line"])


def attributes_of(owner, tables):
    rows = (tables["attribute_table"][index] for index in owner["attribute_indices"])
    return {tables["string_table"][row["key_strindex"]]: row["value"] for row in rows}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otlp")
    (folder / "app.lua").write_text(PROGRAM)
    profile = record(folder, [LUAS["5.4"], "app.lua"], "--record", "samples,alloc")
    return profile, *read(profile.path, "--idle")


def test_the_schema_reads_the_totals_and_lines_of_a_real_program(recorded):
    profile, [resource], tables = recorded
    profiles = profiles_of(resource, tables)
    assert next(iter(profiles)) == "wall"
    samples = profiles["allocs"]["samples"]
    assert sum(int(sample["values"][0]) for sample in samples) == profile.value(
        "select sum(count) from allocations"
    )
    heaviest = max(samples, key=lambda sample: int(sample["values"][0]))
    assert list(stack_of(heaviest, tables))[:2] == [("make", 2), ("outer", 4)]
    assert abs(int(profiles["wall"]["time_unix_nano"]) / 1e9 - time.time()) < 600
    assert int(profiles["wall"]["duration_nano"]) == profile.value(
        "select duration_ns from processes"
    )
    about = {pair["key"]: pair["value"] for pair in resource["resource"]["attributes"]}
    assert int(about["process.pid"]["int_value"]) == profile.value("select pid from processes")


def test_each_table_starts_empty_and_has_no_repeats(recorded):
    tables = recorded[2]
    assert len(tables) == 7
    for name, rows in tables.items():
        assert rows[0] == "" or all(v in (0, "0", "", []) for v in rows[0].values()), name
        assert len(set(map(json.dumps, rows))) == len(rows), name


def test_samples_keep_their_threads_units_and_marks(tmp_path):
    main, odd = Function("main"), Function(b"bad\xff")
    threads = {
        "main": [Node(1, main, wall=MS), Node(2, odd, wall=5000 * MS, allocs=3, bytes=96)],
        "worker": [Node(1, main, wall=7 * MS)],
    }
    [resource], tables = read(craft(tmp_path / "p.vms", threads, alloc_rate=64))
    profiles = profiles_of(resource, tables)
    wall = Counter()
    for sample in profiles["wall"]["samples"]:
        thread = attributes_of(sample, tables)["thread.name"]["string_value"]
        wall[thread, *(name for name, _ in stack_of(sample, tables))] += int(sample["values"][0])
    assert wall == {
        ("main", "main"): MS,
        ("main", "bad\\xff", "main"): 5000 * MS,
        ("worker", "main"): 7 * MS,
    }
    allocated = profiles["alloc-bytes"]
    assert tables["string_table"][allocated["sample_type"]["unit_strindex"]] == "bytes"
    assert attributes_of(allocated, tables) == {"vmscope.accuracy": {"string_value": "estimated"}}
