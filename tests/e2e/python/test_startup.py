import pytest
from harness import record

SELF_PORTRAIT = """
    import sys
    print(sys.argv, __name__, __file__, sys.path[:1], len(sys.path), sys.flags, len(sys.meta_path))
    print(getattr(sys.modules.get("sitecustomize"), "__file__", None))
    print(sys.getprofile(), sys.gettrace(), sorted(set(sys.modules) - {"atexit", "gc"}
          - {"vmscope", "vmscope._vmscope"}))
"""


@pytest.mark.parametrize("how", [["app.py"], ["-m", "app"]])
def test_the_program_sees_its_own_arguments_path_and_modules(python, how):
    python.script(SELF_PORTRAIT)
    arguments = [*how, "a b", "--record"]
    assert python.record(arguments).run.stdout == python.run(*arguments).stdout


@pytest.mark.parametrize("last_line", ["", "raise KeyError('broken')", "import absent_module"])
def test_the_users_own_sitecustomize_still_runs(python, last_line):
    python.script(f"print('customised')\n{last_line}", "site é/sitecustomize.py")
    script = python.script(SELF_PORTRAIT + "    def f(): pass\n    f()")
    env = {"PYTHONPATH": str(python.folder / "site é")}
    plain, profile = (
        python.run(script, env=env),
        python.record([script], "--record", "calls", env=env),
    )
    assert plain.stdout.startswith("customised")
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert profile.of("f") == 1


def test_a_console_script_in_a_virtual_environment_is_recorded(python):
    python.run("-m", "venv", "--without-pip", "env")
    packages = f"env/lib/python{python.version}/site-packages"
    python.script("def main(): pass", f"{packages}/tool.py")
    launcher = python.script(
        f"#!{python.folder}/env/bin/python\nimport tool\ntool.main()", "env/bin/t"
    )
    launcher.chmod(0o755)
    profile = record(python.folder, [launcher], "--record", "calls")
    assert profile.rows(
        "select calls, library from functions where function = 'main' and file like '%/tool.py'"
    ) == [(1, 1)]


def test_a_debuggers_trace_function_sees_what_it_would_have_seen(python):
    script = python.script("""
        import sys
        seen = {}
        def tracer(frame, event, argument):
            key = frame.f_code.co_name, event
            seen[key] = seen.get(key, 0) + 1
            return tracer
        def traced(): return 1
        sys.settrace(tracer)
        for _ in range(30_000): traced()
        sys.settrace(None)
        print(seen)
    """)
    profile = python.record([script], "--record", "calls")
    assert profile.run.stdout == python.run(script).stdout
    assert profile.of("traced") == 30_000


@pytest.mark.also_on("3.12")
def test_another_profiler_keeps_working_and_any_conflict_is_reported(python):
    profile = python.profile(
        """
        import cProfile, sys, time
        from support import tell
        def shared(): pass
        def later(): pass
        with cProfile.Profile() as other:
            shared()
            time.sleep(0.1)
        events = []
        sys.setprofile(lambda frame, event, argument: events.append(event))
        shared()
        sys.setprofile(None)
        later()
        tell(theirs=[e.callcount for e in other.getstats() if e.code is shared.__code__],
             events=events[:2])
        """,
        "calls",
    )
    assert profile.printed == {"theirs": [1], "events": ["call", "return"]}
    assert profile.callers("later") == {"<module>": 1}
    if python.since("3.12"):
        assert profile.of("shared") == 2
    else:
        assert "profile function of its own" in profile.notes


def test_the_profile_module_gets_balanced_events(python):
    script = python.script("def counted(): len('')\ncounted()")
    assert "(counted)" in python.record(["-m", "profile", script], "--record", "calls").run.stdout


@pytest.mark.pythons("3.12", "3.15")
def test_the_program_goes_on_after_other_tools_have_come_and_gone(python):
    profile = python.profile(
        """
        import signal, sys, time
        def f(): pass
        signal.alarm(100)
        for change in (sys.setprofile, sys.settrace, lambda _: sys.monitoring.restart_events()):
            change(lambda *event: None), f(), change(None)
            end = time.process_time() + 0.1
            while time.process_time() < end: f()
        """,
        "calls",
    )
    assert (profile.run.stderr, profile.losses) == ("", [])


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_subinterpreters_run_unprofiled_and_the_profile_says_so(python):
    profile = python.profile(
        """
        try: import _interpreters as interpreters
        except ImportError: import _xxsubinterpreters as interpreters
        other = interpreters.create()
        interpreters.run_string(other, "print(len([str(n) for n in range(9999)]), flush=True)")
        interpreters.destroy(other)
        def after(): pass
        after()
        """,
        "calls,samples,live,gc,locks",
    )
    assert (profile.run.stdout, profile.run.stderr) == ("9999\n", "")
    assert profile.callers("after") == {"<module>": 1}
    assert "subinterpreters" in profile.notes


def test_calls_are_counted_again_as_soon_as_cprofile_is_disabled(python):
    profile = python.profile(
        """
        import cProfile, threading
        def after(): pass
        def both():
            other = cProfile.Profile()
            other.enable(), other.disable()
            for _ in range(1000): after()
        both()
        thread = threading.Thread(target=both)
        thread.start(), thread.join()
        """,
        "calls",
    )
    assert profile.callers("after") == {"both": 2000}


def test_the_default_sets_no_hook_and_allocates_nothing_that_tracemalloc_sees(python):
    profile = python.profile(f"""
        import sys, tracemalloc
        from support import tell
        def long():
            {"x = 1; " * 200}
            tracemalloc.start(), tracemalloc.clear_traces()
            return tracemalloc.get_traced_memory()
        tools = [sys.monitoring.get_tool(n) for n in range(6)] if hasattr(sys, "monitoring") else []
        tell(traced=list(long()), hooked=any(tools) or bool(sys.getprofile()))
    """)
    assert profile.printed == {"traced": [0, 0], "hooked": False}
    assert profile.value("select recorded from processes") == "samples,gc,locks"


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_times_with_calls_are_marked_as_distorted_except_on_3_13(python):
    profile = python.profile("def f(): pass\nf()", "calls")
    assert bool(profile.of("f", "distorted")) == (python.version != "3.13")
