import pytest

pytestmark = pytest.mark.pythons("3.11", "3.13+servers")
every_mode = pytest.mark.parametrize("features", [None, "calls", "calls,live,trace"])


@pytest.mark.statistical
@pytest.mark.parametrize("features", [None, "calls"])
def test_gevents_requests_keep_their_own_work_waiting_and_callers(python, features):
    profile = python.profile(
        """
        from gevent import monkey; monkey.patch_all()
        import gevent, time, vmscope
        from support import spin, tell, timed
        waited = []
        def cheap_view():
            with vmscope.region("cheap"): waited.append(timed(time.sleep, 0.05))
        def heavy_view():
            with vmscope.region("heavy"): spin(0.02), time.sleep(0.05)
        with vmscope.region("all"):
            gevent.joinall([gevent.spawn(view) for view in (cheap_view, heavy_view) * 8])
        tell(waited=sum(waited))
        """,
        features,
    )
    assert "cheap_view" not in profile.callers("heavy_view")
    assert profile.of("cheap_view", "total_cpu_ns") < 0.015e9
    assert profile.region("heavy", "cpu_ns") == pytest.approx(0.16e9, rel=0.2)
    assert profile.region("all", "cpu_ns") >= profile.region("heavy", "cpu_ns")
    assert profile.region("cheap", "await_ns") == pytest.approx(profile.printed["waited"], rel=0.1)
    assert python.line_of("joinall") in profile.awaits("<module>")
    assert profile.value("select count(*) from stalls where function = 'spin'") == 8


@every_mode
def test_greenlets_and_their_regions_are_counted_exactly(python, features):
    profile = python.profile(
        """
        import contextlib, gevent, vmscope
        @contextlib.contextmanager
        def pausing(): yield gevent.sleep(0.001)
        def step(): pass
        def job():
            with vmscope.region("job body"), pausing(): step()
        def killed(): gevent.sleep(60)
        with vmscope.region("all"):
            victim = gevent.spawn(killed)
            gevent.joinall([gevent.spawn(job) for _ in range(20)])
            victim.kill()
        """,
        features,
    )
    assert profile.rows("select name, count from regions order by 1") == [
        ("all", 1),
        ("job body", 20),
    ]
    assert profile.rows("select entry, sum(count) from tasks group by 1") == [
        ("job", 20),
        ("killed", 1),
    ]
    assert not features or profile.callers("step") == {"job body": 20}
    assert profile.losses == []


def test_a_greenlet_that_is_only_parked_does_not_await(python):
    profile = python.profile("""
        import time
        from greenlet import getcurrent, greenlet
        def producer():
            while True: getcurrent().parent.switch()
        other = greenlet(producer)
        other.switch(), time.sleep(0.05), other.switch()
    """)
    assert profile.value("select sum(await_ns) from functions") is None


@every_mode
def test_an_asyncio_task_may_switch_greenlets(python, features):
    """SQLAlchemy's async engine works in this way."""
    profile = python.profile(
        """
        import asyncio, time, vmscope
        from greenlet import getcurrent, greenlet
        def query():
            getcurrent().parent.switch(asyncio.sleep(0.02))
            time.sleep(0.03)
        async def handler():
            with vmscope.region("request"):
                worker = greenlet(query)
                await worker.switch()
                worker.switch()
        async def main(): await asyncio.gather(handler(), handler())
        asyncio.run(main())
        """,
        features,
    )
    assert profile.region("request", "count") == 2
    assert set(profile.callers("query")) == {"request"}
    assert list(profile.awaits("handler")) == [python.line_of("await worker")]
    assert profile.losses == []


def test_the_programs_own_tracer_and_threads_work_as_usual(python):
    script = python.script("""
        import greenlet, threading
        def tracer(event, pair): print(event)
        def faulty(event, pair): raise KeyError
        def suspended():
            try: greenlet.getcurrent().parent.switch()
            finally: print("ended")
        def run():
            greenlet.greenlet(suspended).switch()
            print(greenlet.gettrace(), greenlet.settrace(tracer), greenlet.gettrace() is tracer)
            greenlet.greenlet(suspended).switch()
            print(greenlet.settrace(faulty) is tracer)
            try: greenlet.greenlet(print).switch()
            except KeyError: print(greenlet.gettrace())
            try: greenlet.settrace(1, 2)
            except TypeError as error: print(error)
        run()
        thread = threading.Thread(target=run)
        thread.start(), thread.join()
    """)
    plain, profile = python.run(script), python.record([script])
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert profile.value("select sum(count) from tasks where entry = 'suspended'") == 4
