"""Exact figures of a program with planted answers."""

import pytest
from harness import RAKU, record, vmscope

EVERYTHING = "calls,alloc,live,gc,jit,locks"


@pytest.fixture(scope="module")
def planted(once):
    command, env = [RAKU, "planted.raku"], {"MVM_SPESH_BLOCKING": "1"}
    options = ["--record", EVERYTHING, "--holders"]
    return once("planted", lambda folder: record(folder, command, *options, env=env))


def callers(profile, function):
    return dict(
        profile.rows(f"""select caller.function, sum(e.calls) from edges e
                         join functions caller on caller.id = caller_id
                         join functions callee on callee.id = callee_id
                         where callee.function = '{function}' and e.calls group by 1""")
    )


def inlined_entries(profile, function):
    where = f"function = '{function}' and tier like '%-inlined'"
    return profile.value(f"select total(entries) from tiers where {where}")


def line_of(folder, text):
    lines = (folder / "planted.raku").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


@pytest.mark.parametrize("marker", ["when-done", "binding-done", "dropping-done"])
def test_calls_have_the_right_parent_after_returns_that_miss_the_probes(planted, marker):
    assert callers(planted, marker) == {"<unit>": 1}


def test_no_event_is_lost_or_out_of_turn(planted):
    assert planted.rows("select * from losses") == []
    assert planted.of("sorted") == 30
    assert callers(planted, "unsigned") == {"<unit>": 20_000}


def test_an_exception_leaves_an_inlined_call(planted):
    assert callers(planted, "skip-odd") == {"skipping": 20_000}
    assert inlined_entries(planted, "next") > 1000
    assert callers(planted, "after-skip") == {"skipping": 10_000}


def test_an_exception_from_another_frame_leaves_an_inlined_call(planted):
    assert inlined_entries(planted, "between") > 1000
    assert callers(planted, "between") == {"catching": 20_000}
    assert callers(planted, "after-catch") == {"catching": 19_960}


def test_a_dropped_gather_is_one_call(planted):
    assert planted.of("endless") == 100
    assert callers(planted, "take")["endless"] == 300


def test_native_calls_are_nodes_also_from_compiled_code(planted):
    natives = "select function, calls from functions where kind = 'native' and calls"
    assert dict(planted.rows(natives)) == {"labs": 20_000, "qsort": 1}
    assert planted.value("select tier from compilations where function = 'magnitude'") == "jit"
    assert callers(planted, "compare") == {"qsort": 1}


def test_a_mixin_deoptimises_everything(planted):
    assert planted.report("--view", "deopts", "--focus", "mix").count("a mixin changed") == 1
    assert planted.value("select sum(count) from deopts where kind = 'all'") >= 7


def test_live_objects_are_followed_through_moves(planted):
    live = planted.rows("""select type, sum(count) from live
                           where census = (select id from censuses where reason = 'exit')
                           and type in ('Kept', 'Dropped', 'Aged') group by 1""")
    assert dict(live) == {"Kept": 3000}


def test_holders_are_said_to_be_unavailable(planted):
    assert "not available on MoarVM" in planted.report("--view", "holders")


def test_frees_have_the_ages_that_the_vm_knows(planted):
    def ages(type_name):
        sql = f"select age, sum(count) from frees where type = '{type_name}' group by 1"
        return dict(planted.rows(sql))

    assert ages("Aged") == {"old": 400}
    assert sum(ages("Dropped").values()) == 5000
    assert ages("Dropped")["young"] > 4990
    outside_full = """select count(*) from frees join gcs on seq = gc
                      where age = 'old' and not is_full"""
    assert planted.value(outside_full) == 0
    assert planted.value("select max(promoted_outside_bytes) from gcs") >= 30_000_000


def test_an_allocation_has_the_line_of_the_programs_own_code(planted, folder):
    sql = "select site_line, sum(count) from allocations where type = 'Kept' group by 1"
    rows = vmscope("query", planted.path, "--hide-library", sql).stdout
    assert rows == f"{line_of(folder, 'Kept.new')}\t3000\n"


def test_the_compiler_is_one_phase_and_what_it_made_is_code(planted):
    assert callers(planted, "evaluated") == {"<unit>": 1}
    phases = planted.rows("select name, count from phases where parent is null")
    assert {("(start Rakudo)", 1), ("(compile Raku)", 1)} <= set(phases)
    assert planted.value("select count(*) from functions where file like '%/Grammar.nqp'") == 0


def test_the_specialiser_is_a_service_thread_whose_work_is_timed(planted):
    assert planted.value("select kind from threads where name = 'spesh optimizer'") == "service"
    assert planted.value("select sum(total_ns) from phases where name = '(compile)'") > 0
    compiled = "select tier, time_ns > 0 from compilations where function = 'skipping'"
    assert set(planted.rows(compiled)) == {("jit", 1)}


def test_a_thread_has_its_name_and_its_parent(planted):
    parent = "select p.name from threads t join threads p on p.id = t.parent where t.name = 'rival'"
    assert planted.value(parent) == "main"


def test_a_wait_for_a_lock_has_its_length(planted):
    waited = planted.value("""select sum(wait_ns) from locks join functions f
                              on f.id = own_function_id where f.function = 'contend'""")
    assert waited == pytest.approx(int(planted.run.stdout), rel=0.1)


def test_allocations_without_calls_have_whole_stacks_at_any_depth(folder):
    program = """class Leaf { }; my $last;
        sub down($n) { $last = Leaf.new; $n ?? down($n - 1) !! 0 }
        sub left { down(20_000); $last = Leaf.new }
        sub right { down(9); (gather { take Leaf.new for ^5 }).eager }
        left; right"""
    profile = record(folder, [RAKU, "-e", program], "--record", "samples,alloc")

    def leaves(function):
        sql = "select sum(count) from allocations where type = 'Leaf'"
        return int(vmscope("query", profile.path, "--focus", function, sql).stdout)

    assert [leaves(name) for name in ("left", "right", "down")] == [20_002, 15, 20_011]
    assert profile.value("select max(depth) from nodes") in range(20_003, 20_100)


def test_only_records_what_an_accepted_call_does(folder):
    program = "sub leaf { 1 }; sub chosen { leaf; leaf }; sub other { leaf }; chosen; other"
    profile = record(folder, [RAKU, "-e", program], "--record", "calls", "--only", "chosen")
    assert [profile.of(name) for name in ("chosen", "leaf", "other")] == [1, 2, None]
