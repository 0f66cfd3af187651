"""Interrupts and overflows that land anywhere leave the program as they would unprofiled."""

import resource
from functools import partial

import pytest

every_mode = pytest.mark.parametrize(
    "features",
    [None, "calls", "samples,live,jit,types", "calls,samples,live,gc,jit,types,locks,trace"],
)


@every_mode
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_seeded_interrupts_and_overflows_leave_no_lock_held_and_no_trace_of_us(python, features):
    profile = python.profile(
        """
        import random, signal, sys, threading, traceback
        from support import tell
        class Stop(Exception): pass
        files, lock, reentrant = set(), threading.Lock(), threading.RLock()
        def interrupt(number, frame):
            # The timer reads 0 a moment before its signal comes, so that may be after the `try`.
            global seen, armed
            if not armed: return
            seen, armed = frame, False
            raise Stop
        def small(): pass
        def numbers():
            while True: yield [small]
        def endless(): endless()
        def released_at_last():
            # Python checks for signals after a call, and so never before this release.
            global owed
            while True:
                lock.acquire()
                try: owed = True
                finally: lock.release(); owed = False
        def with_locks():
            while True:
                with lock: pass
                with reentrant: pass
        def calls():
            for _ in numbers(): small()
        def overflows():
            # At the limit, the handler cannot be called. Its signal then ends as one more overflow.
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                try: endless()
                except RecursionError: pass
        chance, leaks = random.Random(1), 0
        signal.signal(signal.SIGALRM, interrupt)
        sys.setrecursionlimit(60)
        for _ in range(600):
            work, owed = chance.choice([released_at_last, with_locks, calls, overflows]), False
            # A late signal of the last round must not find a frame of `random`.
            delay = chance.uniform(0.0001, 0.0005)
            try:
                armed = True
                signal.setitimer(signal.ITIMER_REAL, delay)
                work(), small()
                armed = False
            except Stop as error:
                frames = [seen] + [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
                files |= {frame.f_code.co_filename for frame in frames}
            held = lock.locked() or reentrant._is_owned()
            # From 3.14, Python itself lets a signal in just after __enter__.
            leaks += held and (owed or work is with_locks and sys.version_info < (3, 14))
            lock, reentrant = threading.Lock(), threading.RLock()
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        tell(leaks=leaks, files=len(files))
        """,
        features,
    )
    assert (profile.printed, profile.run.stderr) == ({"leaks": 0, "files": 1}, "")
    assert "switched stacks" not in profile.notes
    assert profile.losses == []


@every_mode
@pytest.mark.also_on("3.12")
def test_a_rescued_overflow_is_the_one_that_the_program_meets_unprofiled(python, features):
    script = python.script("""
        import gc, sys, threading
        def by_calls(n):
            global reached
            reached = n
            cycle = [[] for _ in (1, 2, 3)] if n % 2 else [[], [], []]
            by_calls(n + 1)
        def by_generators(n):
            global reached
            reached = n
            yield from by_generators(n + 1)
        class Again:
            def __repr__(self): return repr(self)
        nest = []
        for _ in range(100_000): nest = [nest]
        def overflow():
            for attempt in (lambda: by_calls(0), lambda: next(by_generators(0))) * 3:
                try: attempt()
                except RecursionError as error: print(reached, error)
            for value in (Again(), nest):
                try: repr(value)
                except RecursionError: print("rescued")
        sys.setrecursionlimit(200), gc.freeze(), gc.set_threshold(1, 10**6, 10**6)
        overflow()
        thread = threading.Thread(target=overflow)
        thread.start(), thread.join()
    """)
    # From 3.14 `repr` goes as deep as the stack allows, in a time that grows with the square.
    small_stack = partial(resource.setrlimit, resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    options = {"preexec_fn": small_stack} if python.since("3.14") else {}
    plain = python.run(script, **options)
    profile = python.record([script], *(["--record", features] if features else []), **options)
    assert plain.stdout.count("rescued") == 4
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert "switched stacks" not in profile.notes


def test_starting_a_thread_runs_none_of_the_programs_code(python):
    profile = python.profile("""
        import _thread
        class Job:
            @property
            def _name(self): print("asked")
            def run(self): done.release()
        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(Job().run, ())
        done.acquire()
    """)
    assert profile.run.stdout == ""
