"""RDoc on part of the standard library, against Ruby's own counts and ruby-prof's."""

import json
from pathlib import Path

import pytest
from harness import BUILD, Profile, execute

PROGRAM = Path(__file__).parent / "programs/document.rb"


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


def disagreements(profile, theirs):
    ours = dict(profile.rows("select function, sum(calls) from functions group by 1"))
    compared = [name for name in theirs if name.startswith(("RDoc", "StringScanner", "ERB"))]
    assert len(compared) > 400
    return {
        name: (ours.get(name), theirs[name]) for name in compared if ours.get(name) != theirs[name]
    }


def test_rdoc_has_the_same_output_and_the_counts_that_ruby_finds(ruby):
    document(ruby, "plain")
    stats = document(ruby, "vmscope")
    profile = Profile(ruby.folder / "profile.vms")
    generated = pages(ruby.folder / "vmscope")
    assert Path("Shellwords.html") in generated
    assert generated == pages(ruby.folder / "plain")

    allocated = profile.value("select sum(count) from allocations where type not like '(m%)'")
    assert allocated == pytest.approx(stats["total_allocated_objects"], rel=0.01)
    assert profile.value("select count(*) from gcs") == stats["count"] > 0

    assert profile.rows("select * from losses") == []
    assert disagreements(profile, document(ruby, "tracepoint")) == {}


def test_rdoc_has_the_call_counts_that_ruby_prof_finds(old_ruby):
    document(old_ruby, "vmscope")
    profile = Profile(old_ruby.folder / "profile.vms")
    # ruby-prof merges a few methods, and which ones varies from run to run.
    assert len(disagreements(profile, document(old_ruby, "ruby-prof"))) <= 12
