"""However a program ends, short of SIGKILL or a crash, all that it recorded is in the profile."""

import os
import signal
import subprocess
import textwrap

import pytest
from harness import (
    BUILD,
    LUAJITS,
    OLDEST_AND_NEWEST_PYTHONS,
    RUBIES,
    VMSCOPE,
    Profile,
    execute,
    record,
)
from lua_runtimes import EVERY_LUA, RUNTIMES

CALLS = ("--quiet", "--record", "calls")

# Each program calls `work` 100 times and then does as the test says.
STARTS = {
    "py": "import ctypes, os, signal, sys, time\n"
    "def work(): pass\n"
    "def hundred():\n    for _ in range(100): work()\n"
    "hundred()\n",
    "rb": "def work = 1\ndef hundred = 100.times { work }\nhundred\n",
    "lua": 'local t = require "testlib"\n'
    "local function work() end\n"
    "local function hundred() for _ = 1, 100 do work() end end\n"
    "hundred()\n",
}

PROGRAMS = {
    f"python-{version}": ("py", path, {}) for version, path in OLDEST_AND_NEWEST_PYTHONS.items()
}
PROGRAMS |= {f"ruby-{version}": ("rb", path, {}) for version, path in RUBIES.items()}
PROGRAMS |= {
    name: (
        "lua",
        path,
        {"LUA_CPATH": f"{BUILD}/tests/lua/{version}/?.so;{BUILD}/lib/vmscope/{to}/?.so"},
    )
    for name, (path, version, to) in RUNTIMES.items()
    if name in EVERY_LUA
}


class Runtime:
    def __init__(self, name, folder):
        self.language, self.executable, self.env = PROGRAMS[name]
        self.folder = folder

    def command(self, endings, before=""):
        source = before + STARTS[self.language] + textwrap.dedent(endings[self.language])
        (self.folder / f"main.{self.language}").write_text(source)
        flags = ["--disable-gems"] if self.language == "rb" else []
        return [self.executable, *flags, f"main.{self.language}"]

    def record(self, status=0, **endings):
        """The program must print the same as it does unprofiled, and end with `status`."""
        command = self.command(endings)
        plain = execute(*command, cwd=self.folder, env=self.env, status=status)
        profile = record(self.folder, command, *CALLS, env=self.env, status=None)
        assert profile.run.returncode in (status, 128 - status if status < 0 else status)
        assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
        return profile


@pytest.fixture(params=PROGRAMS)
def runtime(request, tmp_path):
    return Runtime(request.param, tmp_path)


def only(prefix):
    names = [name for name in PROGRAMS if name.startswith(prefix)]
    return pytest.mark.parametrize("runtime", names, indirect=True)


def assert_whole(profile, calls=100):
    assert profile.rows(
        "select (select sum(calls) from functions where function in ('work', 'Object#work')), "
        "(select min(ended_cleanly) from processes)"
    ) == [(calls, 1)]


def test_exit_without_handlers(runtime):
    assert_whole(runtime.record(3, py="os._exit(3)", rb="exit!(3)", lua="t._exit(3)"))


def test_exec(runtime):
    assert_whole(
        runtime.record(
            4,
            py="os.execlp('sh', 'sh', '-c', 'exit 4')",
            rb="exec 'sh', '-c', 'exit 4'",
            lua="t.exec('exit 4')",
        )
    )


def test_a_signal_that_the_program_sends_itself(runtime):
    assert_whole(
        runtime.record(
            -signal.SIGTERM,
            py="""
                def again(*_): signal.signal(15, signal.SIG_DFL); os.kill(os.getpid(), 15)
                signal.signal(15, again)
                signal.raise_signal(15)
                print("survived")
                """,
            rb="trap('TERM', 'SYSTEM_DEFAULT'); Process.kill('TERM', $$); sleep 5; puts 'survived'",
            lua="t.raise(15) print('survived')",
        )
    )


BUSY_FOR_EVER = {
    "py": "print(os.getpid(), flush=True)\nwhile True: [str(n) for n in range(500)]",
    "rb": "trap('TERM', 'SYSTEM_DEFAULT'); puts $$; $stdout.flush; loop { 'x' * 2000 }",
    "lua": "print(io.open('/proc/self/stat'):read('*n')) io.stdout:flush()\n"
    "while true do local _ = {('x'):rep(2000)} end",
}


def test_sigterm_from_outside_while_every_allocation_is_recorded(runtime):
    path = runtime.folder / "profile.vms"
    options = ["-o", path, "--quiet", "--record", "calls,alloc,live"]
    command = [VMSCOPE, "run", *options, "--", *runtime.command(BUSY_FOR_EVER)]
    with subprocess.Popen(
        command, cwd=runtime.folder, env=os.environ | runtime.env, stdout=subprocess.PIPE
    ) as run:
        os.kill(int(run.stdout.readline()), signal.SIGTERM)
        assert run.wait(60) in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert_whole(Profile(path))


@only(("python", "ruby"))
def test_a_failed_exec_does_not_hide_a_later_kill(runtime):
    profile = runtime.record(
        -signal.SIGKILL,
        py="try: os.execv('/dev/null', ['x'])\nexcept OSError as e: print(e, flush=True)\n"
        "os.kill(os.getpid(), 9)",
        rb="begin; exec '/dev/null', 'x'; rescue SystemCallError; end; Process.kill(9, $$)",
    )
    assert profile.rows("select ended_cleanly from processes") == [(0,)]


@only(("python", "ruby"))
def test_children_that_exec_leave_the_parents_stream_alone(runtime):
    profile = runtime.record(
        py="import subprocess; subprocess.run(['true']); os.system('true'); hundred()",
        rb="system('true'); `true`; hundred",
    )
    assert_whole(profile, 200)
    assert profile.value("select count(*) from processes") == 1


@only(("python", "ruby"))
def test_the_program_sees_the_dispositions_that_it_would_unprofiled(runtime):
    profile = runtime.record(
        py="print([signal.getsignal(n) for n in (1, 2, 3, 10, 13, 14, 15)])\n"
        "print(ctypes.CDLL(None).signal(15, 0))",
        rb="p %w[HUP TERM PIPE XCPU IO].map { [trap(_1, 'SYSTEM_DEFAULT'), trap(_1, nil)] }",
    )
    assert profile.run.stdout


@only("python")
def test_a_pool_that_terminates_its_workers(runtime):
    pool = """
        import multiprocessing
        def task(_): hundred()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(task, range(40))
        """
    assert_whole(runtime.record(py=pool), 4100)


# Capturing the output waits for the daemon, which keeps the pipes.
def test_daemonising(runtime):
    profile = runtime.record(
        py="ctypes.PyDLL(None).daemon(1, 1); hundred()",
        rb="Process.daemon(true, true); hundred",
        lua="t.daemon() hundred()",
    )
    assert_whole(profile, 200)


# Each worker spins for 50 ms of CPU time in `spin`, and then ends in its own way.
WORKERS = {
    "py": """
        def spin():
            until = time.thread_time() + 0.05
            while time.thread_time() < until: pass
        for end in (lambda: os.kill(os.getpid(), 15), lambda: os._exit(3),
                    lambda: os.execl('/bin/false', 'false'),
                    lambda: ctypes.PyDLL(None).daemon(1, 1)):
            if not os.fork():
                spin(); end(); os._exit(0)
            print(os.wait()[1], flush=True)
        """,
    "rb": """
        def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
        def spin(till = cpu + 0.05) = (nil while cpu < till)
        [-> { trap('TERM', 'SYSTEM_DEFAULT'); Process.kill(15, $$); sleep }, -> { exit!(3) },
         -> { exec '/bin/false' }, -> { Process.daemon(true, true) }].each do |ending|
          Process.wait(fork { spin; ending.call; exit!(0) })
          p $?.to_i
        end
        """,
    "lua": """
        local function spin() t.spin(0.05) end
        for _, ending in ipairs{{t.raise, 15}, {t._exit, 3}, {t.exec, 'exit 1'}, {t.daemon}} do
            if t.fork() == 0 then spin() ending[1](ending[2]) t._exit(0) end
            print(('%d'):format(t.wait())) io.stdout:flush()
        end
        """,
}


def test_forked_workers_keep_their_samples_however_they_end(runtime):
    profile = record(runtime.folder, runtime.command(WORKERS), "--quiet", env=runtime.env)
    assert (profile.run.stdout.split(), profile.run.stderr) == (["15", "768", "256", "0"], "")
    assert profile.value("select min(ended_cleanly) from processes") == 1
    workers = profile.rows(
        "select threads.process from nodes join functions on functions.id = function_id"
        " join threads on threads.id = thread where function like '%spin'"
        " group by 1 having max(nodes.total_cpu_ns) > 25e6"
    )
    assert len(workers) == 4


@pytest.mark.parametrize("runtime", [f"luajit_{build}" for build in LUAJITS], indirect=True)
@pytest.mark.parametrize(
    ("call", "status"),
    [
        ("C._exit(5)", 5),
        ("C.quick_exit(6)", 6),
        ("C.execl('/bin/false', 'false', nil)", 1),
        ("assert(C.signal(15, nil) == nil) C.raise(15)", -15),
    ],
)
def test_calls_through_the_foreign_function_interface(runtime, call, status):
    declarations = """
        local ffi = require "ffi"
        local C = ffi.C
        ffi.cdef [[void _exit(int); void quick_exit(int); int raise(int);
                   int execl(const char *, const char *, ...); void *signal(int, void *);]]
        """
    assert_whole(runtime.record(status, lua=declarations + call))


def test_a_recording_that_the_module_started(runtime):
    starts = {
        "py": "import vmscope; vmscope.start('own.vms', record='calls')\n",
        "rb": "require 'vmscope'; VMScope.start(record: 'calls', output: 'own.vms')\n",
        "lua": "require('vmscope').start{record = 'calls', output = 'own.vms'}\n",
    }
    endings = {"py": "os.kill(os.getpid(), 14)", "rb": "exec 'false'", "lua": "t.raise(14)"}
    modules = BUILD / "lib/vmscope"
    env = runtime.env | {"PYTHONPATH": f"{modules}/python", "RUBYLIB": f"{modules}/ruby"}
    status = 1 if runtime.language == "rb" else -signal.SIGALRM
    command = runtime.command(endings, before=starts[runtime.language])
    execute(*command, cwd=runtime.folder, env=env, status=status)
    assert_whole(Profile(runtime.folder / "own.vms"))
