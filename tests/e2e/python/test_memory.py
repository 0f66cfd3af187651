import pytest
from harness import vmscope

EXIT_CENSUS = "census = (select id from censuses where reason = 'exit')"


def source_of(file, library):
    if not file.startswith("<frozen "):
        return file
    return f"{library}/{file.removeprefix('<frozen ')[:-1].replace('.', '/')}.py"


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_live_bytes_by_line_agree_with_tracemalloc(python):
    script = python.script("""
        import gc, sys, tracemalloc, library_work
        from support import tell
        library_work.work()
        gc.collect()
        if sys.argv[1:]:
            tracemalloc.start()
        else:
            import vmscope
            vmscope.resume()
        kept = [library_work.work() for _ in range(2)]
        sys._clear_type_cache(), gc.collect()
        if sys.argv[1:]:
            lines = tracemalloc.take_snapshot().statistics("lineno")
            tell(lines=[[s.traceback[0].filename, s.traceback[0].lineno, s.size] for s in lines],
                 library=sys._stdlib_dir)
        else:
            vmscope.stop()
    """)
    profile = python.record([script], "--record", "calls,live", "--paused")
    ours = {
        (file, line): size
        for file, line, size in profile.rows(
            f"select file, site_line, sum(bytes) from live where {EXIT_CENSUS} group by 1, 2"
        )
    }
    profile.run = python.run(script, "tracemalloc")
    theirs = {
        (source_of(file, profile.printed["library"]), line): size
        for file, line, size in profile.printed["lines"]
    }
    large = {place: size for place, size in theirs.items() if size > 15_000}
    assert len(large) >= 8
    assert {place: ours.get(place, 0) for place in large} == pytest.approx(large, rel=0.05)
    assert sum(ours.values()) == pytest.approx(sum(theirs.values()), rel=0.05)


@pytest.mark.parametrize("features", ["calls,alloc", "samples,alloc", "trace,alloc,types"])
@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_a_loop_reports_exactly_what_it_allocates(python, features):
    profile = python.profile(
        f"""
        from itertools import repeat
        class Point: __slots__ = ("x",)
        def nothing(): pass
        def build(turns, items):
            {"x = 1; " * 100}
            for _ in turns:
                Point()
                nothing(); items.clear()
        build(repeat(None, 5000), [])
        """,
        features,
    )
    assert profile.rows(
        "select function, site_line, type, sum(count), sum(bytes) / sum(count) from allocations"
        " where function in ('build', 'nothing', 'list.clear') group by 1, 2, 3"
    ) == [("build", 7, "Point" if python.since("3.13") else "(unknown)", 5000, 40)]
    assert ("is not counted" in profile.notes) != python.since("3.13")


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_objects_that_python_would_reuse_are_counted(python):
    profile = python.profile(
        """
        from itertools import repeat
        def build(turns, x):
            for _ in turns:
                made = (x, x); made = [x]; made = {}
        build(repeat(None, 3000), 1)
        """,
        "calls,live",
    )
    counts = "select type, sum(count) from {} where function = 'build' and {} group by 1"
    by_type = dict.fromkeys(["tuple", "list", "dict", "(buffer)"], 3000)
    expected = by_type if python.since("3.13") else {"(unknown)": 12000}
    assert dict(profile.rows(counts.format("allocations", "1"))) == expected
    assert profile.rows(counts.format("live", EXIT_CENSUS)) == []


@pytest.mark.also_on("3.12")
def test_deeply_nested_containers_are_freed_without_overflowing_the_stack(python):
    profile = python.profile(
        """
        nest = None
        for _ in range(50_000): nest = ([{0: nest}],)
        del nest
        """,
        "live",
    )
    assert profile.value(f"select coalesce(sum(bytes), 0) from live where {EXIT_CENSUS}") < 50_000


@pytest.mark.also_on("3.14t")
def test_censuses_show_a_leak_and_the_peak(python):
    profile = python.profile(
        """
        import sys, threading, time, vmscope
        leaked, length = [None] * 500, 1033 - sys.getsizeof(b"")
        def leak(n): leaked[n] = bytes(length)
        def spike(): return bytearray(20_000_000)
        vmscope.census()
        thread = threading.Thread(target=lambda: [leak(n) for n in range(500)])
        thread.start(), thread.join()
        held = spike()
        time.sleep(0.1)
        del held
        """,
        "samples,live",
    )
    live = (
        "select coalesce(sum(live.bytes), 0) from live join censuses on censuses.id = census"
        " where reason = '{}' and function = '{}'"
    )
    assert profile.value(live.format("request", "leak")) == 0
    assert profile.value(live.format("exit", "leak")) == pytest.approx(500 * 1033, rel=0.02)
    assert profile.value(live.format("peak", "spike")) > 20_000_000
    assert profile.value(live.format("exit", "spike")) == 0


@pytest.mark.statistical
@pytest.mark.also_on("3.14t")
def test_sampled_allocations_estimate_the_total(python):
    profile = python.profile(
        """
        def build(half):
            for _ in [None] * 200_000: half + half
        build(b"x" * 50)
        """,
        "calls,alloc",
        "--alloc-rate",
        "16K",
    )
    [(size, estimated)] = profile.rows(
        "select sum(bytes), max(estimated) from allocations where function = 'build'"
    )
    assert size == pytest.approx(200_000 * (133 + 8), rel=0.15) and estimated


def test_profiling_keeps_nothing_alive(python):
    profile = python.profile(
        """
        import gc, threading, weakref
        from support import tell
        def use(value): return value
        space = {}
        exec("def temporary(): yield", space)
        class Temporary: pass
        things = [Temporary, use(Temporary()), space["temporary"].__code__, space["temporary"]()]
        things += [threading.Lock(), threading.Thread(target=int)]
        next(things[3]), things[-1].start(), things[-1].join()
        references = [weakref.ref(thing) for thing in things]
        del things, Temporary, space
        gc.collect()
        tell(alive=[reference() is not None for reference in references])
        """,
        "calls,samples,live,gc,jit,types,locks,trace",
    )
    assert profile.printed["alive"] == [False] * 6


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_tracemalloc_works_alongside(python):
    profile = python.profile(
        """
        import tracemalloc
        from support import tell
        class Point: __slots__ = ()
        def during(): return [Point() for _ in [None] * 1000]
        def after(): return [Point() for _ in [None] * 1000]
        tracemalloc.start()
        kept = during()
        tell(traced=tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        kept = after()
        """,
        "calls,alloc",
    )
    assert profile.printed["traced"] > 32_000
    chosen = (
        "type = 'Point'" if python.since("3.13") else "site_line in (4, 5) and file like '%app.py'"
    )
    count = profile.value(
        f"select sum(count) from allocations where {chosen} and type != '(malloc)'"
    )
    assert count == pytest.approx(2000, rel=0.05)


def test_losing_the_allocator_hooks_is_reported(python):
    script = python.script("import tracemalloc; tracemalloc.stop()")
    profile = python.record(["-X", "tracemalloc", script], "--record", "alloc")
    assert "removed the allocator hooks" in profile.notes


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_each_collection_has_its_generation_duration_and_yield(python):
    profile = python.profile(
        """
        import gc, vmscope
        from support import tell
        class Node: __slots__ = ("next",)
        def cycles(count):
            for _ in range(count):
                node = Node()
                node.next = node
        gc.disable(), gc.collect(), vmscope.resume()
        cycles(300)
        young = gc.collect(0)
        cycles(700)
        tell(collected=[young, gc.collect()])
        """,
        "calls,gc,live",
        "--paused",
    )
    assert profile.printed["collected"] == [300, 700]
    young = (2, 1) if python.is_free_threaded else (0, 0)
    assert profile.rows(
        "select generation, is_full, cleared_objects, duration_ns > 0, cleared_bytes is null"
        " from gcs order by seq"
    ) == [(*young, 300, 1, 1), (2, 1, 700, 1, 1)]
    freed = profile.rows(
        "select sum(count) from frees where gc is not null group by gc order by gc"
    )
    assert [count for (count,) in freed] == pytest.approx([300, 700], abs=30)


def test_clearing_the_collectors_callbacks_is_reported(python):
    assert "gc.callbacks" in python.profile("import gc; gc.callbacks.clear()", "gc").notes


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_allocations_keep_their_whole_path_as_a_deep_stack_comes_and_goes(python):
    profile = python.profile(
        """
        import random, sys
        from support import tell
        sys.setrecursionlimit(5000)
        def leaf(): bytes(7777)
        def dive(n): dive(n - 1) if n else leaf()
        def left(n): dive(n)
        def right(n): dive(n)
        def stem(n, side, rest): stem(n - 1, side, rest) if n else side(rest)
        chance, made = random.Random(2), {}
        for _ in range(400):
            below, above = chance.choice([0, 700]), chance.choice([3, 150, 300, 450, 900])
            side = chance.choice([left, right])
            stem(below, side, above)
            key = f"{side.__name__} {below + 3} {below + above + 5}"
            made[key] = made.get(key, 0) + 1
        tell(**made)
        """,
        "alloc",
    )
    found = profile.rows(
        "with recursive below as ("
        " select nodes.id, depth, function || ' ' || depth as side"
        " from nodes join functions on functions.id = function_id"
        " where function in ('left', 'right')"
        " union all select nodes.id, nodes.depth, side from nodes join below on parent = below.id)"
        " select side || ' ' || depth, sum(bytes) / 7777 from allocations"
        " join below on below.id = node where function = 'leaf' and bytes > 7777 group by 1"
    )
    assert dict(found) == profile.printed


@pytest.mark.parametrize("features", ["alloc", "calls,alloc"])
def test_a_librarys_allocations_reach_the_line_that_called_it(python, features):
    profile = python.profile(
        """
        import copy
        def build(small, large):
            copy.copy(small)
            copy.copy(large)
        build([0] * 10_000, [0] * 100_000)
        """,
        features,
    )
    query = (
        "select site_line, sum(bytes) / 10000 from allocations where function = 'build' group by 1"
    )
    assert vmscope("query", profile.path, "--hide-library", query).stdout == "3\t8\n4\t80\n"
    assert ("calls" in profile.value("select recorded from processes")) == ("calls" in features)


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("size", [100, 10_000], ids=["small", "large"])
@pytest.mark.pythons("3.11", "3.12", "3.13", "3.14", "3.15")
def test_the_timeline_has_the_heaps_size_by_default(python, size):
    profile = python.profile(
        f"""
        import time
        kept = [bytes({size} - 33) for _ in range(30_000_000 // {size})]
        time.sleep(0.3)
        del kept
        """,
        None,
        "--flush",
        "0.05",
    )
    sizes = [size for (size,) in profile.rows("select heap_bytes from timeline order by start_ns")]
    assert 30e6 < max(sizes) < 45e6
    assert 0 < sizes[-1] < 10e6


@pytest.mark.statistical
def test_sampling_blames_a_leak_of_recycled_objects_on_the_line_that_keeps_them(python):
    profile = python.profile(
        """
        def churn(n): return [(n, n), (n, n)]
        def leak(kept, n): kept[n] = (kept, kept)
        kept = [None] * 100_000
        for n in range(100_000): churn(n), leak(kept, n)
        """,
        "samples,live",
        "--alloc-rate",
        "8K",
    )
    live = dict(
        profile.rows(
            "select function, sum(bytes) from live where function in ('churn', 'leak') "
            "and census = (select id from censuses where reason = 'exit') group by 1"
        )
    )
    assert 0.85 * 56 < live["leak"] / 100_000 < 1.15 * 64
    assert live.get("churn", 0) < 50_000
