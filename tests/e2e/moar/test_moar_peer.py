"""The same program under vmscope and under MoarVM's own profiler."""

import sqlite3
from collections import Counter

import pytest
from harness import RAKU, execute, record

PROGRAM = "compared.raku"
# The program then waits for the specialiser, so that tiers do not depend on the machine's load.
IN_STEP = {"MVM_SPESH_BLOCKING": "1"}


def load(path):
    database = sqlite3.connect(":memory:")
    database.executescript(path.read_text())
    return lambda sql: database.execute(sql).fetchall()


@pytest.fixture(scope="module")
def peer(once):
    def run(folder):
        execute(RAKU, "--profile=peer.sql", PROGRAM, cwd=folder, env=IN_STEP)
        return folder / "peer.sql"

    return load(once("peer", run))


@pytest.fixture(scope="module")
def ours(once):
    options = ["--record", "calls,alloc,gc,jit"]
    return once("ours", lambda folder: record(folder, [RAKU, PROGRAM], *options, env=IN_STEP))


@pytest.fixture(scope="module")
def one_run(once):
    """Both profilers at once: vmscope needs no probes for these features."""
    command, options = [RAKU, "--profile=peer.sql", PROGRAM], ["--record", "samples,gc,jit"]
    profile = once("both", lambda folder: record(folder, command, *options, env=IN_STEP))
    return profile, load(profile.path.with_name("peer.sql"))


def key(name, line):
    return ("" if name.startswith("block") else name, line)


def own_paths(nodes):
    """Each node's path through the program's own routines, and whether it is one of them."""
    paths = {}
    for node, parent, name, file, line in sorted(nodes):
        is_own = file == PROGRAM and name != "<unit-outer>"
        above = paths[parent][0] if parent in paths else ()
        paths[node] = ((*above, key(name, line)) if is_own else above, is_own)
    return paths


@pytest.fixture(scope="module")
def peer_paths(peer):
    return own_paths(
        peer("""select c.id, parent_id, name, file, line
                from calls c join routines r on r.id = routine_id""")
    )


@pytest.fixture(scope="module")
def our_paths(ours):
    return own_paths(
        ours.rows("""select n.id, parent, function, file, line
                     from nodes n left join functions f on f.id = function_id
                     where function is not null""")
    )


def calls_by_path(paths, rows):
    calls = Counter()
    for node, count in rows:
        if node in paths and paths[node][1]:
            calls[paths[node][0]] += count
    return +calls


def test_the_call_tree_is_the_same_but_that_resuming_is_no_call(ours, our_paths, peer, peer_paths):
    got = calls_by_path(our_paths, ours.rows("select id, calls from nodes"))
    expected = calls_by_path(peer_paths, peer("select id, entries from calls"))
    assert got.keys() == expected.keys()
    assert max(map(len, got)) > 40
    assert not got - expected

    gathering = (("<unit>", 1), ("consume", 21), ("", 23))
    resumed = {path: count for path, count in (expected - got).items() if path[0] == ("<unit>", 1)}
    assert resumed == {
        gathering: 50,
        (*gathering, ("produce", 20)): 50,
        (*gathering, ("produce", 20), ("", 20)): 50,
    }
    # On a loaded machine the promise may be kept before the task can wait for it.
    awaited = {path: count for path, count in (expected - got).items() if path not in resumed}
    assert awaited in ({}, {(("", 59),): 1, (("", 59), ("waiter", 28)): 1})
    assert ours.of("waiter") == 1
    assert ours.rows("select * from losses") == []


def test_allocations_are_the_same_on_every_path(ours, our_paths, peer, peer_paths):
    def by_path(paths, rows):
        objects = Counter()
        for node, type_name, count in rows:
            objects[paths[node][0], type_name] += count
        return objects

    types = "('Point', 'Oops', 'Int', 'Scalar')"
    got = by_path(
        our_paths,
        ours.rows(f"select node, type, count + replaced from allocations where type in {types}"),
    )
    expected = by_path(
        peer_paths,
        peer(f"""select call_id, name, count + replaced
                 from allocations join types t on t.id = type_id where name in {types}"""),
    )
    for type_name, total in (("Point", 100_080), ("Oops", 20)):
        own = {place: count for place, count in got.items() if place[1] == type_name}
        assert own == {place: n for place, n in expected.items() if place[1] == type_name}
        assert sum(own.values()) == total
    # How many of these are made depends on when each routine is specialised.
    for type_name in ("Int", "Scalar"):
        ours_total, peer_total = (
            sum(count for place, count in side.items() if place[1] == type_name)
            for side in (got, expected)
        )
        assert ours_total == pytest.approx(peer_total, rel=0.01)


def test_replaced_allocations_agree(ours, peer):
    [(expected,)] = peer("select sum(replaced) from allocations")
    assert expected > 100_000
    assert ours.value("select sum(replaced) from allocations") == pytest.approx(expected, rel=0.02)


def test_entries_by_tier_agree_but_for_the_moment_of_specialising(ours, peer):
    got = Counter()
    for name, line, tier, entries in ours.rows(
        f"select function, line, tier, entries from tiers where file = '{PROGRAM}'"
    ):
        got[key(name, line), tier.partition("-")[0]] += entries
        got[key(name, line), "inlined"] += entries * tier.endswith("-inlined")
    hot = peer(f"""select name, line, sum(entries), sum(spesh_entries), sum(jit_entries),
                          sum(inlined_entries)
                   from calls join routines r on r.id = routine_id where file = '{PROGRAM}'
                   group by 1, 2 having sum(entries) > 10000""")
    assert len(hot) == 5
    for name, line, calls, *expected in hot:
        tiers = [got[(name, line), tier] for tier in ("spec", "jit", "inlined")]
        assert tiers == pytest.approx(expected, abs=calls / 50), name


def optimiser_events(profile, peer, where):
    got = profile.rows(f"""select function, line, sum(count * (kind = 'osr')),
                                  sum(count * (kind = 'one')), sum(count * (kind = 'all'))
                           from deopts where kind != 'abort' and {where} group by 1, 2""")
    expected = peer(f"""select name, line, sum(osr), sum(deopt_one), sum(deopt_all)
                        from calls join routines r on r.id = routine_id
                        where osr + deopt_one + deopt_all and {where} group by 1, 2""")
    return ({key(*row[:2]): row[2:] for row in rows} for rows in (got, expected))


def test_deoptimisations_and_replacements_on_the_stack_are_the_same(ours, peer):
    got, expected = optimiser_events(ours, peer, f"file = '{PROGRAM}'")
    assert got == expected
    assert got["size-of", 42] == (0, 500, 0)
    assert ours.rows(
        "select site_line, reason from deopts where function = 'size-of' group by 1, 2"
    ) == [(43, "expected an instance of Int")]


def test_the_deopt_counters_hold_what_the_vm_reveals(ours):
    counters = dict(ours.rows("select name, value from counters where grp = 'deopt'"))
    assert counters.keys() == {"deoptimisations", "frames", "values", "objects", "time"}
    assert counters["deoptimisations"] >= ours.value(
        "select sum(count) from deopts where kind = 'one'"
    )
    assert 0 < counters["frames"] < counters["values"]
    assert counters["time"] > 0


def test_as_many_collections_follow_the_start(ours, peer):
    [(expected,)] = peer("select count(*) from gcs where responsible")
    start = """select first_ns from nodes n join functions f on f.id = function_id
               where function = '<unit>' and file = 'compared.raku'"""
    got = ours.value(f"select count(*) from gcs where triggered and start_ns > ({start})")
    # Neither starts with an empty nursery, and the peer collects once more to write its report.
    assert got == pytest.approx(expected, abs=2)
    assert got >= 6


def test_one_run_has_the_same_collections_in_both(one_run):
    profile, peer = one_run
    got = {
        row[0]: row[1:]
        for row in profile.rows("""select seq, is_full, old_roots, stolen_roots, cleared_bytes,
                                          retained_bytes, promoted_bytes
                                   from gcs where triggered""")
    }
    expected = peer("""select sequence_num + 1, full, gen2_roots, stolen_gen2_roots, cleared_bytes,
                              retained_bytes, promoted_bytes
                       from gcs where responsible order by 1""")
    assert len(expected) >= 6
    for seq, *figures in expected:
        assert got[seq][:3] == tuple(figures[:3])
        assert all(own >= theirs for own, theirs in zip(got[seq][3:], figures[3:], strict=True))
    # The peer leaves out the nurseries of blocked threads, which are empty in a steady loop.
    assert sum(got[seq] == tuple(figures) for seq, *figures in expected) >= 3


def test_one_run_has_the_same_deoptimisations_in_both(one_run):
    got, expected = optimiser_events(*one_run, f"file = '{PROGRAM}'")
    assert got == expected != {}
