"""No command destroys a file, or makes what a profile holds easier to read."""

import gzip
import os
import resource
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from cli.every_runtime import ONE_OF_EACH, RUNTIMES, calls_of, running
from harness import BUILD, LUAS, VMSCOPE, Profile, execute, record, vmscope

LUA = LUAS["5.4"]
CALLS = ("--record", "calls", "--quiet")
WORK = [LUA, "-e", "function work() end for i = 1, 25 do work() end print('done')"]
FORMATS = ["pprof", "otlp", "speedscope", "callgrind", "folded", "chrome", "pstats", "sqlite"]

# Each writes its last argument. The first word of its name is the kind of file.
WRITERS = {
    "profile by run": lambda _, out: ["run", *CALLS, "-o", out, "--", *WORK],
    "profile by merge": lambda source, out: ["merge", source, "-o", out],
    "page by run": lambda _, out: ["run", *CALLS, "-o", f"{out}.vms", "--html", out, "--", *WORK],
    "page by html": lambda source, out: ["html", source, "-o", out],
    "page by diff": lambda source, out: ["diff", source, source, "--html", out],
    "log": lambda _, out: [
        *("run", *CALLS, "-o", f"{out}.vms", "--only", "work", "--filter-log", out, "--", *WORK)
    ],
} | {
    name: lambda source, out, name=name: ["export", source, "--format", name, "-o", out]
    for name in FORMATS
}
READERS = ["profile by merge", "page by html", "page by diff", *FORMATS]

# Says that it has started, waits for a line, and then calls `work` as often as that line says.
WAITING = {
    "lua": """function work() end
print("ready") io.stdout:flush()
for _ = 1, tonumber(io.read()) do work() end""",
    "rb": """def work; end
puts "ready"; $stdout.flush
$stdin.gets.to_i.times { work }""",
    "py": """def work(): pass
print("ready", flush=True)
for _ in range(int(input())): work()""",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return record(tmp_path_factory.mktemp("source"), WORK, *CALLS).path


@pytest.fixture(scope="module")
def specimens(source, tmp_path_factory):
    """A file of each kind that vmscope writes, and files of the user's that resemble them."""
    folder = tmp_path_factory.mktemp("specimens")
    with closing(sqlite3.connect(folder / "own")) as database:
        database.execute("create table functions (name)")
    found = {
        "script": b"print(1)\n",
        "site": b"<!doctype html>\n<title>Home</title>\n",
        "settings": b"port 80\nworkers 4\n",
        "data": b'{"traceEvents": "mine"}',
        "archive": gzip.compress(b"precious"),
        "compressed profile": gzip.compress(source.read_bytes()),
        "database": (folder / "own").read_bytes(),
    }
    for name, writer in WRITERS.items():
        vmscope(*writer(source, folder / name))
        found[name.split()[0]] = (folder / name).read_bytes()
    return found


def test_every_export_format_is_covered():
    listing = vmscope("export", "--help").stdout.split("Formats:\n")[1]
    assert {line.split()[0] for line in listing.splitlines()} == set(FORMATS)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_is_replaced_only_by_one_of_its_own_kind(source, specimens, tmp_path, writer):
    output = tmp_path / "d\u00e9j\u00e0 vu"
    for kind, content in specimens.items():
        if kind != writer.split()[0]:
            output.write_bytes(content)
            result = vmscope(*WRITERS[writer](source, output), status=1)
            assert "refusing" in result.stderr, kind
            assert "done" not in result.stdout, kind
            assert contents(tmp_path) == {output.name: content}, kind
    for content in (b"", specimens[writer.split()[0]]):
        output.write_bytes(content)
        vmscope(*WRITERS[writer](source, output))
        assert output.stat().st_size


def test_the_profile_is_not_also_the_commands_output(tmp_path):
    script = '"$0" run -o out -- echo text >out'
    assert "standard" in execute("sh", "-c", script, VMSCOPE, cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("option", ["output", "filter_log"])
def test_a_program_that_records_itself_spares_other_files_too(tmp_path, option):
    (tmp_path / "notes").write_text("precious")
    program = f"print(pcall(require('vmscope').start, {{{option} = 'notes'}}))"
    env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/lua/5.4/?.so"}
    assert "not replaced" in execute(LUA, "-e", program, cwd=tmp_path, env=env).stdout
    assert contents(tmp_path) == {"notes": b"precious"}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_two_runs_on_one_path_both_keep_their_profile(tmp_path, runtime):
    command = RUNTIMES[runtime].program(tmp_path, **WAITING)
    before = command[-1].read_bytes()
    assert "refusing" in record(tmp_path, command, name=command[-1], status=1).run.stderr
    assert command[-1].read_bytes() == before

    with running(tmp_path, command, *CALLS) as first:
        assert first.stdout.readline() == "ready\n"
        vmscope("run", "--", "no-such-command", cwd=tmp_path, status=127)
        second = vmscope("run", *CALLS, "--", *command, cwd=tmp_path, input="7\n")
        assert "another run is writing vmscope.vms, so this one writes vmscope.2" in second.stderr
        merge = vmscope("merge", "-o", "vmscope.vms", "vmscope.2.vms", cwd=tmp_path, status=1)
        assert "still writing" in merge.stderr
        assert first.communicate("5\n", timeout=60) == ("", "")
    counts = {path.name: calls_of(Profile(path), "work") for path in tmp_path.glob("*.vms*")}
    assert counts == {"vmscope.vms": 5, "vmscope.2.vms": 7}


def test_runs_that_start_together_lose_nothing(tmp_path):
    record(tmp_path, WORK, *CALLS)
    command = RUNTIMES["lua-5.4"].program(tmp_path, **WAITING)
    with ThreadPoolExecutor(6) as pool:
        managers = [running(tmp_path, command, *CALLS, "-o", "profile.vms") for _ in range(6)]
        runs = list(pool.map(lambda manager: manager.__enter__(), managers))
    assert [run.stdout.readline() for run in runs] == ["ready\n"] * 6
    for count, run in enumerate(runs, 1):
        run.communicate(f"{count}\n", timeout=60)
    counts = [Profile(path).of("work") for path in tmp_path.glob("*.vms*")]
    assert sorted(counts) == [1, 2, 3, 4, 5, 6]


def test_runs_that_append_share_the_file(tmp_path):
    command = RUNTIMES["lua-5.4"].program(tmp_path, **WAITING)
    with running(tmp_path, ["sh", "-c", "echo ready; read line"], "--append") as idle:
        assert idle.stdout.readline() == "ready\n"
        with running(tmp_path, command, *CALLS, "--append") as busy:
            assert busy.stdout.readline() == "ready\n"
            idle.communicate("\n", timeout=60)
            busy.communicate("5\n", timeout=60)
    assert Profile(tmp_path / "vmscope.vms").of("work") == 5


@pytest.mark.parametrize("runtime", ONE_OF_EACH)
def test_a_process_that_outlives_its_run_keeps_the_profile(tmp_path, runtime):
    command = RUNTIMES[runtime].program(tmp_path, **WAITING)
    launcher = ["sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", *command]
    with running(tmp_path, launcher, *CALLS) as first:
        assert first.stdout.readline() == "ready\n"
        assert first.wait(timeout=60) == 0
        assert "another run" in record(tmp_path, WORK, name="vmscope.vms").run.stderr
        first.communicate("5\n", timeout=60)
    assert calls_of(Profile(tmp_path / "vmscope.vms"), "work") == 5


def test_a_program_that_records_itself_spares_a_running_profile(tmp_path):
    command = RUNTIMES["lua-5.4"].program(tmp_path, **WAITING)
    program = "print(pcall(require('vmscope').start, {output = 'vmscope.vms'}))"
    env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/lua/5.4/?.so"}
    with running(tmp_path, command, *CALLS) as run:
        assert run.stdout.readline() == "ready\n"
        assert "another run" in execute(LUA, "-e", program, cwd=tmp_path, env=env).stdout
        run.communicate("5\n", timeout=60)
    assert Profile(tmp_path / "vmscope.vms").of("work") == 5


def no_room_past(size):
    """A limit on file size refuses a write as a full disk does, and needs no privilege."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    "room, command, status, words",
    [
        (10, WORK, 1, "cannot write"),
        (100, ["true"], 0, "is as it was"),
        (160, WORK, 0, "is as it was"),
    ],
)
def test_the_old_profile_comes_back_without_needing_room(tmp_path, room, command, status, words):
    record(tmp_path, WORK, *CALLS)
    before = contents(tmp_path)
    result = record(tmp_path, command, preexec_fn=no_room_past(room), status=status).run
    assert words in result.stderr
    assert "never started" not in result.stderr or command == ["true"]
    assert contents(tmp_path) == before


def test_the_old_profile_is_kept_when_the_new_one_is_cut_short(tmp_path):
    before = record(tmp_path, WORK, *CALLS).path.read_bytes()
    many = "for i = 1, 2000 do load('return 1', '=chunk' .. i)() end"
    result = record(tmp_path, [LUA, "-e", many], *CALLS, preexec_fn=no_room_past(4000)).run
    kept = tmp_path / ".profile.vms.previous"
    assert "cut short" in result.stderr
    assert f"kept as {kept}" in result.stderr
    assert kept.read_bytes() == before
    record(tmp_path, WORK)
    assert list(contents(tmp_path)) == ["profile.vms"]


def test_a_run_that_is_killed_before_it_records_loses_nothing(tmp_path):
    before = record(tmp_path, WORK, *CALLS, name="vmscope.vms").path.read_bytes()
    with running(tmp_path, ["sh", "-c", "echo ready; read line"]) as run:
        assert run.stdout.readline() == "ready\n"
        run.kill()
        run.communicate(timeout=60)
    vmscope("run", "--", "true", cwd=tmp_path)
    assert contents(tmp_path) == {"vmscope.vms": before}


def test_a_profile_that_is_swapped_during_the_run_is_left_alone(tmp_path):
    result = record(tmp_path, ["sh", "-c", "seq 1000 >new; mv new profile.vms"]).run
    assert "removed or replaced" in result.stderr
    assert (tmp_path / "profile.vms").read_text().endswith("1000\n")


@pytest.mark.parametrize("writer", READERS)
def test_what_is_made_from_a_profile_is_no_more_readable(source, tmp_path, writer):
    private, output = tmp_path / "private.vms", tmp_path / "out"
    private.write_bytes(source.read_bytes())
    # From the second round on there is a file to replace, which was open to more people.
    for mode, expected in [(0o644, 0o644), (0o440, 0o640), (0o600, 0o600), (0o644, 0o600)]:
        private.chmod(mode)
        vmscope(*WRITERS[writer](private, output), umask=0o022)
        assert mode_of(output) == expected


def test_a_merged_profile_is_as_private_as_its_most_private_input(source, tmp_path):
    private = record(tmp_path, WORK, umask=0o077).path
    vmscope("merge", "-o", tmp_path / "all.vms", source, private, umask=0o022)
    assert mode_of(tmp_path / "all.vms") == 0o600


@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_a_new_profile_and_its_ring_keep_the_mode_of_the_old(tmp_path, mode):
    record(tmp_path, WORK).path.chmod(mode)
    options = ["--record", "trace", "--trace-ring", "1M", "--html", "page.html"]
    record(tmp_path, WORK, *options, umask=0o022)
    modes = {path.suffix: mode_of(path) for path in tmp_path.iterdir()}
    assert modes == {".vms": mode, ".ring": mode, ".html": mode & 0o644}

    program = "local v = require 'vmscope' v.start{output = 'profile.vms'} v.stop()"
    env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/lua/5.4/?.so"}
    execute(LUA, "-e", program, cwd=tmp_path, env=env, umask=0o022)
    assert mode_of(tmp_path / "profile.vms") == mode


def test_a_link_to_the_profile_stays_a_link(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "profile.vms").symlink_to("runs/first.vms")
    for command in (WORK, WORK, ["true"]):
        record(tmp_path, command, *CALLS)
        assert (tmp_path / "profile.vms").is_symlink()
        assert os.listdir(tmp_path / "runs") == ["first.vms"]
        assert Profile(tmp_path / "runs/first.vms").of("work") == 25


@pytest.mark.parametrize("runtime", ONE_OF_EACH)
@pytest.mark.parametrize(
    "name, locale",
    [
        ("d\u00e9j\u00e0 vu", "C.UTF-8"),
        ("de\u0301ja\u0300 vu (1)", "C"),
        ("caf\udce9 100% 'a';$b", "C.UTF-8"),
    ],
    ids=["accents", "combining-accents", "latin-1-and-punctuation"],
)
def test_every_path_may_have_spaces_and_accents(tmp_path, runtime, name, locale):
    folder = tmp_path / name
    folder.mkdir()
    command = RUNTIMES[runtime].program(folder, **WAITING)
    options = ["--record", "trace", "--trace-ring", "1M", "--html", f"{name}.html"]
    options += ["--only", "*work", "--filter-log", f"{name}.log"]
    settings = {"env": {"LC_ALL": locale}, "cwd": folder}
    for count in (2, 3):
        profile = record(
            folder, command, *options, name=f"{name}.vms", input=f"{count}\n", **settings
        )
    vmscope("merge", f"{name}.vms", "-o", f"{name}.all", **settings)
    for _ in range(2):
        vmscope("export", f"{name}.all", "-o", f"{name}.db", **settings)
    assert calls_of(profile, "work") == 3
    assert profile.value("select count(*) from events where kind = 'call'") == 3
    suffixes = sorted(path.suffix for path in folder.iterdir() if path.name.startswith(name))
    assert suffixes == [".all", ".db", ".html", ".log", ".ring", ".vms"]
    assert len(list(folder.iterdir())) == len(suffixes) + 1
