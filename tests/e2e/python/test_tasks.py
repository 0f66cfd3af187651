"""The tasks of asyncio."""

import pytest

every_mode = pytest.mark.parametrize("features", [None, "calls", "calls,live,types,trace"])
with_and_without_calls = pytest.mark.parametrize("features", [None, "calls"])


@pytest.mark.statistical(only_bounds=True)
@with_and_without_calls
def test_a_wait_goes_to_the_line_that_awaits_and_a_stall_to_the_line_that_blocks(python, features):
    profile = python.profile(
        """
        import asyncio, time
        from support import tell
        async def upstream():
            start = time.monotonic_ns()
            await asyncio.sleep(0.1)
            return time.monotonic_ns() - start
        def legacy_client(): time.sleep(0.05)
        async def handler():
            waited = await upstream()
            legacy_client()
            return waited
        async def main():
            tell(waited=sum([await asyncio.create_task(handler()) for _ in range(3)]))
        asyncio.run(main())
        """,
        features,
    )
    [(line, waited)] = profile.awaits("handler").items()
    assert line == python.line_of("= await upstream")
    assert 0.5 * profile.printed["waited"] < waited <= profile.printed["waited"]
    assert profile.of("main", "await_ns") >= waited
    assert profile.of("upstream", "total_ns") < waited / 2
    assert profile.rows("select site_line, count from tasks where entry = 'handler'") == [
        (python.line_of("create_task"), 3)
    ]
    assert profile.value("select count(*) from stalls where function = 'legacy_client'") == 3


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize(
    "wait",
    [
        "await asyncio.gather(*map(asyncio.create_task, jobs))",
        "await asyncio.gather(asyncio.gather(*jobs[:2]), jobs[2])",
        "await asyncio.wait(list(map(asyncio.create_task, jobs)))",
        "await asyncio.wait_for(asyncio.gather(*jobs), 60)",
        "async with asyncio.TaskGroup() as group: list(map(group.create_task, jobs))",
    ],
    ids=["gather", "nested", "wait", "wait_for", "group"],
)
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_task_that_waits_for_others_has_their_waits(python, wait):
    profile = python.profile(f"""
        import asyncio
        async def child(): await asyncio.sleep(0.05)
        async def parent(jobs):
            {wait}
        asyncio.run(parent([child() for _ in range(3)]))
    """)
    assert profile.awaits("parent")[python.line_of(wait)] >= profile.of("child", "await_ns") > 0


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_waits_are_followed_through_generators_and_parked_ones_gain_nothing(python):
    profile = python.profile("""
        import asyncio, contextlib, types
        async def rows():
            yield await asyncio.sleep(0.02)
            yield await asyncio.sleep(0.02)
        async def parked():
            yield
        @contextlib.asynccontextmanager
        async def connection(): yield await asyncio.sleep(0.02)
        @types.coroutine
        def old_style(): yield from asyncio.sleep(0.02)
        class Awaitable:
            def __await__(self): return wrapped().__await__()
        async def wrapped(): await asyncio.sleep(0.02)
        async def main():
            idle = parked()
            await anext(idle)
            await anext(rows(), None)
            async with connection(): await old_style()
            await asyncio.ensure_future(Awaitable())
        asyncio.run(main())
    """)
    for function in ("rows", "connection", "old_style", "wrapped"):
        assert profile.of(function, "await_ns") > 0
    assert not profile.of("parked", "await_ns")
    assert profile.notes == ""


@every_mode
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_cancelled_task_keeps_its_callers(python, features):
    profile = python.profile(
        """
        import asyncio, time
        def cleanup(): time.sleep(0.05)
        def afterwards(): time.sleep(0.05)
        async def inner():
            try: await asyncio.sleep(60)
            finally:
                cleanup()
                await asyncio.sleep(0)
        async def outer(): await inner()
        async def main():
            task = asyncio.create_task(outer())
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            afterwards()
        asyncio.run(main())
        """,
        features,
    )
    assert set(profile.callers("cleanup")) == {"inner"}
    assert set(profile.callers("inner")) == {"outer"}
    assert set(profile.callers("afterwards")) == {"main"}
    assert "outer" not in {*profile.callers("outer"), *profile.callers("main")}
    assert profile.losses == []


INTERLEAVED = """
    import asyncio, time, vmscope
    from support import spin, tell
    waited = 0
    async def upstream():
        global waited
        start = time.monotonic_ns()
        await asyncio.sleep(0.1)
        waited += time.monotonic_ns() - start
    async def compute():
        for _ in range(10):
            spin(0.004)
            await asyncio.sleep(0)
    async def waiting():
        with vmscope.region("waiting"): await upstream()
    async def working():
        with vmscope.region("working"):
            await asyncio.create_task(compute())
            await asyncio.to_thread(spin, 0.02)
    async def main(): await asyncio.gather(*(job() for job in (waiting, working) * 3))
    {run}(main())
    tell(waited=waited)
"""


def check_interleaved(profile):
    assert profile.rows("select name, count from regions order by 1") == [
        ("waiting", 3),
        ("working", 3),
    ]
    assert profile.region("working", "cpu_ns") == pytest.approx(0.18e9, rel=0.2)
    assert profile.region("waiting", "cpu_ns") < 0.015e9
    for column in ("await_ns", "total_ns"):
        assert profile.region("waiting", column) == pytest.approx(
            profile.printed["waited"], rel=0.1
        )
    assert profile.losses == []


@pytest.mark.statistical
@with_and_without_calls
def test_requests_that_interleave_keep_their_own_work_and_waiting(python, features):
    check_interleaved(python.profile(INTERLEAVED.format(run="asyncio.run"), features))


@pytest.mark.statistical
@pytest.mark.pythons("3.13+servers")
@with_and_without_calls
def test_they_do_so_under_uvloop(python, features):
    check_interleaved(python.profile(INTERLEAVED.format(run="import uvloop; uvloop.run"), features))


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.pythons("3.12", "3.15")
@every_mode
def test_eager_tasks_and_subclasses_are_followed(python, features):
    profile = python.profile(
        """
        import asyncio, vmscope
        class Tracked(asyncio.Task):
            def __init__(self, *arguments, **options): super().__init__(*arguments, **options)
        async def instant(): pass
        async def child():
            with vmscope.region("child's"): await asyncio.sleep(0.02)
        async def main():
            loop = asyncio.get_running_loop()
            loop.set_task_factory(asyncio.create_eager_task_factory(Tracked))
            await asyncio.gather(instant(), child(), child())
        asyncio.run(main())
        """,
        features,
    )
    counts = dict(profile.rows("select entry, sum(count) from tasks group by 1"))
    assert (counts["instant"], counts["child"]) == (1, 2)
    assert profile.of("main", "await_ns") > 0 and profile.of("child", "await_ns") > 0
    assert (profile.value("select count from regions"), profile.losses) == (2, [])


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.also_on("3.14t")
def test_a_recording_can_start_and_stop_among_running_tasks(python):
    profile = python.with_module("""
        import asyncio, vmscope
        async def older(): await asyncio.sleep(60)
        async def ticking():
            while True:
                with vmscope.region("tick"): await asyncio.sleep(0)
        async def main():
            others = [asyncio.create_task(job()) for job in (older, ticking)]
            for record in ("calls,trace", "samples,live", "samples"):
                await asyncio.sleep(0)
                with vmscope.profile("self.vms", record=record): await asyncio.sleep(0.05)
        asyncio.run(main())
    """)
    assert profile.of("older", "await_ns") > 0.04e9
    assert profile.region("tick", "count") > 0


def test_tasks_behave_as_they_do_unprofiled(python):
    script = python.script("""
        import asyncio, gc, traceback, weakref
        async def failing():
            await asyncio.sleep(0)
            raise KeyError
        async def forgotten(): await asyncio.get_running_loop().create_future()
        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, c: print(c["message"]))
            try: await asyncio.create_task(failing())
            except KeyError as error:
                print([f.name for f in traceback.extract_tb(error.__traceback__)])
            task = weakref.ref(asyncio.create_task(forgotten()))
            await asyncio.sleep(0)
            gc.collect()
            print(task())
            for wrong in ((), (1,)):
                try: asyncio.Task(*wrong)
                except TypeError as error: print(error)
            shared = asyncio.sleep(0)
            print(await asyncio.gather(*map(asyncio.Task, [shared] * 2), return_exceptions=True))
        asyncio.run(main())
    """)
    plain, profiled = python.run(script), python.record([script]).run
    assert "destroyed but it is pending" in plain.stdout
    assert (profiled.stdout, profiled.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.pythons("3.13+servers")
def test_a_million_short_tasks_leave_memory_flat(python):
    profile = python.profile("""
        import asyncio, uvloop, vmscope
        from support import resident_kb, tell
        async def short():
            with vmscope.region("short"): await asyncio.sleep(0)
        async def batches(count):
            for _ in range(count):
                for task in [asyncio.create_task(short()) for _ in range(100)]: await task
            return resident_kb()
        async def main(): tell(early=await batches(1000), late=await batches(9000))
        uvloop.run(main())
    """)
    assert profile.printed["late"] - profile.printed["early"] < 2000
    assert profile.value("select sum(count) from tasks where entry = 'short'") == 1_000_000
    assert profile.region("short", "count") == 1_000_000


@pytest.mark.pythons("3.13")
def test_the_line_that_runs_the_loop_is_not_blamed_for_a_librarys_stall(python):
    profile = python.profile("""
        import asyncio, time
        from unittest import mock
        async def main():
            await asyncio.sleep(0)
            await asyncio.create_task(mock.AsyncMock(side_effect=time.sleep)(0.1))
        asyncio.run(main())
    """)
    assert profile.rows("select function from stalls where duration_ns >= 1e8") == [
        ("AsyncMockMixin._execute_mock_call",)
    ]
