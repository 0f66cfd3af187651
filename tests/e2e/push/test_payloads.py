"""What the server is sent, as `go tool pprof` reads it."""

import re
import socket
from collections import Counter
from pathlib import Path

import pytest
from harness import PYTHONS, Profile, execute, vmscope
from pyroscope_stand_in import StandIn

PROGRAMS = Path(__file__).parent / "programs"
METRICS = {
    "process_cpu:cpu:nanoseconds:cpu:nanoseconds": "cpu",
    "wall:wall:nanoseconds:wall:nanoseconds": "wall",
    "memory:alloc_objects:count:space:bytes": "allocs",
    "memory:alloc_space:bytes:space:bytes": "alloc-bytes",
    "memory:inuse_objects:count:space:bytes": "live",
    "memory:inuse_space:bytes:space:bytes": "live-bytes",
    "mutex:contentions:count:contentions:count": "lock-waits",
    "mutex:delay:nanoseconds:contentions:count": "lock-time",
}


def push(folder, program, *options):
    with StandIn().listen() as server:
        command = (PYTHONS["3.11"], PROGRAMS / program)
        run = vmscope("run", "-o", folder / "out", "--push", server.url, *options, "--", *command)
    assert len(server.accepted) == len(server.requests), run.stderr
    [path] = (folder / "out").iterdir()
    return Profile(path, run), server.accepted


def read_totals(folder, payloads):
    """By metric, and by metric and the label of a sample."""
    totals = Counter()
    for pushed in payloads:
        (folder / "payload").write_bytes(pushed.pprof)
        raw = execute("go", "tool", "pprof", "-raw", folder / "payload").stdout
        samples = raw.split("Samples:\n")[1].split("\nLocations\n")[0]
        for values, label in re.findall(r"^([ \d]+):[ \d]+$(?:\n +(\w+:\[.*\]))?", samples, re.M):
            for kind, value in zip(pushed.types, values.split(), strict=True):
                totals[METRICS[kind]] += int(value)
                totals[METRICS[kind], label] += int(value)
    return totals


def reported(profile, metric, *filters):
    """`report` rounds its figures. The folded export has the same ones in full."""
    folded = vmscope("export", profile.path, "-f", "folded", "-m", metric, "-o", "-", *filters)
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded.stdout.splitlines())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    labels = ("--label", "service_name=shop", "--label", "k8s.pod=a b")
    profile, payloads = push(folder, "shop.py", "--record", "samples,live,locks", *labels)
    return profile, payloads, read_totals(folder, payloads)


def test_every_type_of_profile_is_sent_once_with_the_labels(shop):
    profile, payloads, _ = shop
    assert sorted(kind for pushed in payloads for kind in pushed.types) == sorted(METRICS)
    for pushed in payloads:
        own = {name: value for name, value in pushed.labels.items() if name[0] != "_"}
        assert own == {"service_name": "shop", "k8s_pod": "a b", "hostname": socket.gethostname()}
    assert "push:" not in profile.run.stderr


@pytest.mark.parametrize("metric", METRICS.values())
def test_totals_are_those_of_the_reports(shop, metric):
    profile, _, totals = shop
    assert totals[metric] == reported(profile, metric) > 0
    in_region = reported(profile, metric, "--region", "GET /checkout")
    assert totals[metric, "region:[GET /checkout]"] == in_region > 0


def test_totals_are_those_that_report_prints(shop):
    profile, _, totals = shop
    assert f" in {totals['allocs']:,} objects" in profile.report("--view", "alloc")
    number, unit = re.match(r"Wall time: ([\d.]+) (m?s)", profile.report("--view", "flat")).groups()
    assert totals["wall"] == pytest.approx(float(number) * {"s": 1e9, "ms": 1e6}[unit], rel=0.006)


def test_the_outermost_region_is_the_label(shop):
    _, _, totals = shop
    labels = {key[1] for key in totals if key[0] == "allocs"}
    assert len(labels) == 3 and {"", "region:[GET /checkout]"} < labels
    assert totals["live-bytes", "region:[GET /checkout]"] > 500 * 1000


def test_a_label_called_region_keeps_its_meaning(tmp_path):
    _, payloads = push(tmp_path, "shop.py", "--label", "region=eu")
    assert {pushed.labels["region"] for pushed in payloads} == {"eu"}
    assert {pushed.labels["service_name"] for pushed in payloads} == {"python3"}
    assert "memory" not in {pushed.labels["__name__"] for pushed in payloads}
    assert read_totals(tmp_path, payloads[1:2])["wall", "vmscope_region:[GET /checkout]"] > 0


def test_a_large_profile_is_sent_in_parts_that_add_up(tmp_path):
    profile, payloads = push(tmp_path, "wide.py", "--record", "calls,alloc")
    parts = [pushed for pushed in payloads if pushed.labels["__name__"] == "memory"]
    assert len({pushed.start_ns // 10**6 for pushed in parts}) == len(parts) > 1
    assert read_totals(tmp_path, parts)["alloc-bytes"] == reported(profile, "alloc-bytes")
    assert profile.run.stderr.count("stacks are cut") == 1
