"""What each view shows for the events of tests/cli/known_events.c."""

import os
import re
import time

import pytest
from harness import vmscope


def rows(profile, view, *options):
    """The first table of a view, as a list of cells for each row under the headings."""
    lines = [
        re.split(r" {2,}", line.strip())
        for line in profile.report("--view", view, *options).split("\n\n")[0].splitlines()
    ]
    return [cells for cells in lines if len(cells) > 1][1:]


def row_of(table, name):
    [row] = [cells for cells in table if name in cells]
    return row


def test_an_option_that_the_view_ignores_gets_a_warning(known):
    ignored = vmscope("report", known.path, "--view", "source", "--raw", "--by", "type")
    assert ignored.stdout == known.report("--view", "source")
    assert "the source view ignores --raw, which is for: summary, flat" in ignored.stderr
    assert "ignores --by, which is for: alloc, live, growth" in ignored.stderr
    taken = vmscope("report", known.path, "--view", "callers", "--raw", "--function", "busy")
    assert "ignores" not in taken.stderr


def test_the_summary_covers_every_feature_on_one_screen(known, on_terminal):
    text = known.report()
    assert "Recorded: calls, samples, alloc, live, gc, jit, types, locks" in text
    assert "Allocated: 217 kB in 2,610 objects" in text
    assert "Collector: 1 collection (1 full)" in text
    assert "5,000 exits, 12 aborts" in text
    assert "Locks: 8.00 ms in 2 waits" in text
    assert "Note: Small integers are not objects." in text
    assert "Lost: 3 samples in callbacks" in text
    assert on_terminal("report", known.path).count("\n") <= 40


def test_flat_ranks_by_the_chosen_clock(known):
    assert "sleepy" in rows(known, "flat")[0]
    assert "busy" in rows(known, "flat", "--time", "cpu")[0]


def test_flat_shares_are_those_of_the_tables(known):
    whole = known.value("select sum(self_ns) from functions where function != '(profiler)'")
    table = rows(known, "flat")
    assert row_of(table, "busy")[0] == f"{known.of('busy', 'self_ns') / whole:.1%}"
    assert sum(float(row[0].rstrip("%")) for row in table) == pytest.approx(100, abs=0.6)


def test_sort_and_limit_choose_the_rows(known):
    [row] = rows(known, "flat", "--sort", "calls", "--limit", "1")
    assert {"helper", "1,207", "app.src:20"} <= set(row)
    assert "more; --limit 0 shows all" in known.report("--view", "flat", "--limit", "1")


def test_raw_times_keep_the_cost_of_the_hooks(known):
    assert "after taking out the profiler's own" in known.report("--view", "flat")
    assert "hooks left in" in known.report("--view", "flat", "--raw")


def test_any_metric_can_rank_the_tree(known):
    table = rows(known, "tree", "--metric", "alloc-bytes", "--limit", "3")
    assert table[-1][:2] == ["100.0%", "217 kB"]
    assert "build" in table[-1]


def test_the_tree_indents_callees_and_folds_recursion(known):
    text = known.report("--view", "tree")

    def column(name):
        return next(line.index(name) for line in text.splitlines() if name in line)

    assert column("helper") - 2 == column("sleepy") == column("busy")
    assert "5" in row_of(rows(known, "tree"), "recurse (5 deep)")
    assert known.report("--view", "tree", "--unfold").count("recurse") == 5


def test_callers_and_callees_give_the_calls_of_each_edge(known):
    callers = rows(known, "callers", "--function", "helper")
    assert "1,200" in row_of(callers, "sleepy")
    assert "7" in row_of(callers, "busy")
    callees = rows(known, "callees", "--function", "app.src:1")
    assert {row[-2] for row in callees} == {"sleepy", "busy", "build", "recurse"}


def test_threads_have_the_ids_that_the_filter_takes(known):
    worker = row_of(rows(known, "threads"), "worker")
    assert worker[-1] == "background"
    assert int(worker[0]) == known.value("select id from threads where name = 'worker'")
    filtered = known.report("--view", "flat", "--thread", worker[0])
    assert "background" in filtered and "busy" not in filtered


def test_focus_keeps_what_ran_inside(known):
    assert {row[-2] for row in rows(known, "flat", "--focus", "busy")} == {"busy", "helper"}


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_source_puts_costs_beside_their_lines(known, start, newline):
    source = known.path.parent / "app.src"
    source.write_bytes((start + "".join(f"text {n}{newline}" for n in range(1, 70))).encode())
    table = rows(known, "source", "--function", "build")
    source.unlink()
    assert {"40.8 kB", "510", "52"} <= set(row_of(table, "text 52"))
    assert table[0] == ["50", "text 50"]


def test_source_says_when_its_file_is_newer_than_the_run(known):
    source = known.path.parent / "app.src"
    source.write_text("text\n" * 70)
    os.utime(source, (0, 0))
    before = known.report("--view", "source", "--function", "build")
    os.utime(source, (0, time.time() + 3600))
    after = known.report("--view", "source", "--function", "build")
    source.unlink()
    assert "changed after the run" in after and "changed after the run" not in before


def test_source_without_its_file_still_gives_the_lines(known):
    text = known.report("--view", "source", "--function", "busy")
    assert "cannot be read" in text
    assert re.search(r"%.* 12$", text, re.MULTILINE)


def test_alloc_groups_by_line_function_or_type(known):
    assert rows(known, "alloc")[0][1:] == ["96.0 kB", "2,000", "Temporary", "build", "app.src:53"]
    assert rows(known, "alloc", "--by", "function") == [
        ["100.0%", "217 kB", "2,610", "build", "app.src:50"]
    ]
    assert [row[-1] for row in rows(known, "alloc", "--by", "type")] == [
        "Temporary",
        "Cache",
        "Leak",
    ]


def test_sampled_allocations_are_marked_as_estimates(known, record_known):
    sampled = record_known("all", options=("--alloc-rate", "1K"))
    assert rows(sampled, "alloc")[0][1].startswith("~")
    assert rows(sampled, "live")[0][1].startswith("~")
    assert "~" not in known.report("--view", "alloc")


def test_live_shows_the_chosen_census(known):
    assert [row[3] for row in rows(known, "live", "--census", "exit")] == ["Cache", "Leak"]
    assert [row[3] for row in rows(known, "live", "--census", "exit", "--mutable")] == ["Leak"]


def test_growth_ranks_what_grew_and_not_what_is_large(known):
    assert rows(known, "growth") == [
        ["+40.0 kB", "+500", "800 B", "40.8 kB", "Leak", "build", "app.src:52"]
    ]
    assert "Cache" in rows(known, "growth", "--from", "start", "--to", "exit")[0]


def test_growth_takes_a_time_with_its_unit_as_a_filter(known):
    assert rows(known, "growth", "--to", "1h") == rows(known, "growth")
    assert "There is no census" in known.report("--view", "growth", "--to", "1ns")


def test_a_profile_without_calls_says_how_to_count_them(known, record_known):
    sampled = record_known("all", options=("--record", "samples"))
    for view in ("summary", "flat", "tree", "callers"):
        assert "add --record calls" in sampled.report("--view", view)
        assert "--record calls" not in known.report("--view", view)
    gate = vmscope("diff", sampled.path, sampled.path, "--fail-over", "calls=5", status=1)
    assert "Add --record calls" in gate.stderr


def test_growth_takes_the_ids_of_the_tables(known):
    [(first,), (second,)] = known.rows("select id from censuses where reason = 'request'")
    assert rows(known, "growth", "--from", second, "--to", first)[0][0] == "-40.0 kB"


def test_frees_are_split_by_age(known):
    assert rows(known, "frees") == [
        ["96.0 kB", "2,000", "100.0%", "0.0%", "0.0%", "0.0%", "Temporary"]
    ]


def test_gc_names_the_figures_that_the_runtime_lacks(known):
    [row] = rows(known, "gc")
    assert {"full", "allocation", "96.0 kB"} <= set(row)
    assert re.search("Unavailable on this runtime: .*old-roots", known.report("--view", "gc"))


def test_phases_nest(known):
    assert re.search(r"1  \(gc\)\n.*1    mark\n", known.report("--view", "phases"))


def test_the_timeline_joins_updates_to_fit_the_limit(record_known):
    profile = record_known("all", options=("--flush", "0.01"))
    updates = profile.value("select count(*) from timeline")
    assert len(rows(profile, "timeline", "--limit", "0")) == updates > 2
    assert len(rows(profile, "timeline", "--limit", "2")) == 2
    assert "more;" not in profile.report("--view", "timeline", "--limit", "2")


def test_locks_give_waits_and_time(known):
    assert rows(known, "locks") == [
        ["8.00 ms", "2", "4.00 ms", "queue", "sleepy", "app.src:30", "main"]
    ]


def test_tiers_give_entries(known):
    assert {"1,207", "jit"} <= set(row_of(rows(known, "tiers"), "helper"))


def test_jit_puts_interpreted_code_first_with_its_obstacles(known):
    assert "busy" in rows(known, "jit")[0]
    text = known.report("--view", "jit")
    assert "line 11: 12 aborts: cannot compile closures, in helper (app.src:21)" in text
    assert "line 21: 12 aborts of busy (app.src:11)" in text
    assert "line 12: 1 generic instruction: ADD" in text


def test_deopts_rank_by_count(known):
    assert rows(known, "deopts")[0] == ["5,000", "one", "sleepy", "app.src:33", "type guard"]


def test_types_put_an_unstable_site_above_a_busier_stable_one(known):
    assert [row[2:4] for row in rows(known, "types")] == [
        ["megamorphic", "restless"],
        ["monomorphic", "steady"],
    ]


def test_types_say_that_a_stretch_does_not_apply_to_them(known):
    assert "not recorded by stretch" in known.report("--view", "types", "--to", "1h")
    assert "they cover the whole run" not in known.report("--view", "types")


def test_counters_come_with_histograms(known):
    assert row_of(rows(known, "counters"), "misses")[:3] == ["cache", "misses", "4,321"]
    assert re.search(r"4 +7 +4 +100.0% +#+", known.report("--view", "counters"))


def test_findings_come_with_advice(known):
    [(what, advice)] = known.rows("select what, advice from findings limit 1")
    text = known.report("--view", "findings")
    assert what in text and advice in text


@pytest.mark.parametrize(
    "options, feature",
    [
        ("--view alloc", "alloc"),
        ("--view growth", "live"),
        ("--view gc", "gc"),
        ("--view deopts", "jit"),
        ("--view types", "types"),
        ("--view locks", "locks"),
        ("--view tree --metric live-bytes", "live"),
    ],
)
def test_a_view_with_no_data_names_the_option_that_records_it(record_known, options, feature):
    profile = record_known("all", options=("--record", "calls"))
    assert f"vmscope run --record {feature}" in profile.report(*options.split())


@pytest.mark.parametrize(
    "options, status, words",
    [
        ("--view flame", 2, "unknown view 'flame'; choose from: summary"),
        ("--view flat --sort size", 2, "cannot sort by 'size'; this view has: self%"),
        ("--view tree --sort size", 2, "cannot sort by 'size'"),
        ("--limit -1", 2, "--limit must be a number"),
        ("--time moon", 2, "wall or cpu"),
        ("--metric joy", 2, "unknown metric 'joy'"),
        ("--view alloc --by size", 2, "line, function or type"),
        ("--colour", 2, "--colour"),
        ("--stage late", 2, "startup or steady"),
        ("--stage startup", 1, "no stage"),
        ("--idle --no-idle", 2, "--no-idle leaves out"),
        ("--view callers --function nobody", 1, "no function matches 'nobody'"),
        ("--view growth --from 99", 1, "two censuses"),
        ("--focus nobody", 1, "nobody"),
    ],
)
def test_a_wrong_option_is_named(known, options, status, words):
    result = vmscope("report", known.path, *options.split(), status=status)
    assert words in result.stderr
    assert result.stdout == ""
