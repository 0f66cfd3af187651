"""docs/vm-authors.md quotes examples/tiny-vm, and each of its steps gives what it promises."""

import re

import pytest
from harness import BUILD, ROOT, Profile, execute, record, vmscope

GUIDE = (ROOT / "docs/vm-authors.md").read_text()
EXAMPLE = ROOT / "examples/tiny-vm"
TINY_VM = BUILD / "examples/tiny-vm/tiny_vm"
PROGRAM = EXAMPLE / "shapes.tiny"


def flat(text):
    return " ".join(text.split())


def line_of(text):
    return 1 + next(i for i, line in enumerate(PROGRAM.read_text().split("\n")) if text in line)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    features = "calls,alloc,live,gc,jit,types,locks"
    return record(tmp_path_factory.mktemp("tiny"), [TINY_VM, PROGRAM], "--record", features)


def test_all_code_in_the_guide_is_the_examples():
    source = flat(" ".join(path.read_text() for path in EXAMPLE.glob("*.c")))
    blocks = re.findall(r"```c\n(.*?)```", GUIDE, re.DOTALL)
    assert len(blocks) >= 12
    for block in blocks:
        for piece in block.split("/* ... */"):
            assert flat(piece) in source


def test_every_function_in_the_guide_is_public():
    headers = " ".join(path.read_text() for path in (ROOT / "include/vmscope").glob("*.h"))
    name = r"\b(?:vms|VMS)_\w+"
    assert set(re.findall(name, GUIDE)) - set(re.findall(name, headers)) == set()


def test_every_view_in_the_guide_has_something_to_show(counted, tmp_path):
    steps = [row.split("|") for row in GUIDE.split("\n") if re.match(r"\| \d+\. ", row)]
    views = {view for step in steps for view in re.findall(r"`(\w+)`", step[3])}
    assert len(views) >= 12
    (tmp_path / "short.tiny").write_text("main: 1 print ;")
    traced = record(tmp_path, [TINY_VM, "short.tiny"], "--record", "trace")
    for view in views:
        text = (traced if view == "events" else counted).report("--view", view)
        assert not re.search("(?m)^(Unavailable:|Nothing to show|This profile has no)", text), view


def test_the_program_runs_alike_with_no_profiler(counted):
    assert execute(TINY_VM, PROGRAM).stdout == counted.run.stdout == "13\n"


def test_calls_objects_and_tasks_are_exact(counted):
    assert (counted.of("double"), counted.of("measure")) == (80 * 20001, 4 * 500_000)
    assert counted.rows("select function, sum(count) from allocations") == [("all-sorts", 500_000)]
    assert counted.rows("select what from losses") == []
    assert counted.of("blink", "await_ns") >= 30_000_000
    assert counted.rows("select function, waits from locks") == [("rival", 1)]


def test_the_optimisers_events_and_counts_survive_a_merge(counted, tmp_path):
    merged = Profile(tmp_path / "merged.vms")
    vmscope("merge", "-o", merged.path, counted.path)
    for profile in counted, merged:
        compiled = "select tier, sum(count) from compilations where function = 'double' group by 1"
        assert profile.rows(compiled) == [("quick", 80)]
        assert profile.rows("select distinct execution from tiers where tier = 'quick'") == [
            ("specialised",)
        ]
        assert profile.rows("select site_line, observations, other from sites where other") == [
            (line_of("measure:"), 2_000_000, 1_000_000)
        ]
        missing = "Not available from this runtime: on-stack transfers, invalidations, aborts"
        assert missing in flat(profile.report("--view", "deopts"))


@pytest.mark.statistical
@pytest.mark.parametrize("options", [[], ["--own-sampler"]])
def test_either_sampler_finds_the_planted_trouble(tmp_path, options):
    profile = record(tmp_path, [TINY_VM, *options, PROGRAM], "--record", "samples,jit,types")
    view = flat(profile.report("--view", "jit"))
    assert re.search(r"Keeps deoptimising: double .* 80 compilations for quick", view)
    assert re.search(r"Megamorphic: measure .* more than 2 types: integer, real, and others", view)
    assert profile.of("work", "total_cpu_ns") > 0.8 * profile.of("(thread)", "total_cpu_ns")
    assert profile.of("rival", "self_ns") >= 10_000_000
