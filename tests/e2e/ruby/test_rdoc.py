"""RDoc on part of the standard library, against Ruby's own counts and ruby-prof's."""

import json
from pathlib import Path

import pytest
from harness import BUILD, Profile, execute

PROGRAM = Path(__file__).parent / "programs/document.rb"

# Debian builds ruby-prof for its own Ruby alone.
PEERS = {"3.1": "ruby-prof", "4.0": "tracepoint"}


def document(ruby, watcher):
    run = execute(
        *(ruby.executable, "-I", BUILD / "lib/vmscope/ruby", PROGRAM, watcher, watcher),
        cwd=ruby.folder,
        env={"SOURCE_DATE_EPOCH": "0"},
    )
    return json.loads(run.stdout)


def pages(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "created.rid")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_rdoc_has_the_same_output_and_the_counts_that_others_find(ruby):
    document(ruby, "plain")
    stats = document(ruby, "vmscope")
    profile = Profile(ruby.folder / "profile.vms")
    generated = pages(ruby.folder / "vmscope")
    assert Path("Shellwords.html") in generated
    assert generated == pages(ruby.folder / "plain")

    allocated = profile.value("select sum(count) from allocations")
    assert allocated == pytest.approx(stats["total_allocated_objects"], rel=0.01)
    assert profile.value("select count(*) from gcs") == stats["count"] > 0

    ours = dict(profile.rows("select function, sum(calls) from functions group by 1"))
    theirs = document(ruby, PEERS[ruby.version])
    compared = [name for name in theirs if name.startswith(("RDoc", "StringScanner", "ERB"))]
    assert len(compared) > 400
    assert {name: ours.get(name) for name in compared} == {name: theirs[name] for name in compared}
    assert profile.rows("select * from losses") == []
