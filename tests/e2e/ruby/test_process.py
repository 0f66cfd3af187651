"""The program behaves as it does unprofiled, however it starts and ends."""

import resource
import signal
import subprocess
import time

import pytest
from harness import VMSCOPE, Profile, execute, record

EVERYTHING = "calls,samples,live,gc,jit,types,locks"


@pytest.mark.parametrize(
    "ending",
    ["raise 'uncaught'", "exit 3", "abort 'stopped'", "Process.kill('INT', $$); sleep 5"],
)
def test_output_and_status_match_the_unprofiled_run(ruby, ending):
    program = f"at_exit {{ puts 'bye' }}\ndef work = puts('hello')\nwork\n{ending}\n"
    plain = execute(*ruby.command(program, ["--disable-gems", "-w"]), cwd=ruby.folder, status=None)
    profile = ruby.record(program, EVERYTHING, flags=["-w"], status=None)
    assert profile.run.stdout == plain.stdout == "hello\nbye\n"
    assert profile.run.returncode in (plain.returncode, 128 - plain.returncode)
    # Where the signal's backtrace starts depends on when it arrives.
    assert profile.run.stderr == plain.stderr or "Interrupt" in profile.run.stderr
    assert profile.of("Object#work") == 1
    assert profile.value("select ended_cleanly from processes") == 1


@pytest.mark.parametrize(
    "ending",
    [
        "Process.kill('TERM', $$); sleep 5",
        "exit!(4)",
        "exec('true')",
        "sleep 0.3; Process.kill('KILL', $$)",
        "sleep 0.3; $stderr.reopen(File::NULL); Process.kill('SEGV', $$); sleep 5",
    ],
)
def test_the_profile_survives_any_ending(ruby, ending):
    program = f"Process.setrlimit(:CORE, 0)\ndef work = nil\n10.times {{ work }}\n{ending}\n"
    assert ruby.record(program, "calls", "--flush=0.05", status=None).of("Object#work") == 10


@pytest.mark.statistical
def test_a_hung_program_that_is_killed_shows_where_it_hung(ruby):
    program = """
        def stuck = sleep # waits
        spawn("sleep 1; kill -KILL #{$$}")
        stuck
        """
    profile = ruby.record(program, None, "--flush=0.05", status=None)
    waiting = "select distinct function, site_line from states where state != 'running'"
    assert ("Object#stuck", profile.line("# waits")) in profile.rows(waiting)


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize(
    "ending", ["Process.kill('TERM', $$); sleep", "exit!(0)", "exec('true')", "Process.daemon"]
)
def test_a_worker_loses_nothing_however_it_ends(ruby, ending):
    program = f"""
        def work = spin(30)
        trap("TERM", "SYSTEM_DEFAULT")
        Process.wait(fork {{ work; {ending} }})
        """
    assert ruby.record(program, "calls", "--flush=60").of("Object#work") == 1
    # The last samples are of code that no earlier one has named.
    assert ruby.record(program, None, "--flush=60").of("Object#work", "total_cpu_ns") > 0


@pytest.mark.parametrize("ending", ["", "exec('true')", "sleep 0.5; Process.kill('KILL', $$)"])
def test_gems_are_library_code_however_they_were_found(ruby, ending):
    gems = {
        "home/gems/installed-1.0/lib": 1,
        "home/bundler/gems/cloned-0a1b2c/lib": 1,
        "projects/gems/mine/lib": 0,
    }
    (ruby.folder / "home/specifications").mkdir(parents=True)
    for number, folder in enumerate(gems):
        (ruby.folder / folder).mkdir(parents=True)
        (ruby.folder / folder / "code.rb").write_text(f"def gem{number} = spin(30)\n")
    program = f"""
        {list(gems)}.each_with_index {{ require "./#{{_1}}/code"; send("gem#{{_2}}") }}
        {ending}
        """
    profile = ruby.record(program, None, "--flush=0.05", status=None)
    found = "select library from functions where function like 'Object#gem_' order by function"
    assert [library for (library,) in profile.rows(found)] == list(gems.values())


def test_debians_gems_and_the_standard_library_are_library_code(old_ruby):
    profile = old_ruby.record(
        """
        %w[rack/utils sqlite3 shellwords].each { require _1 }
        def mine = [Rack::Utils.escape("a"), SQLite3::Database.quote("a"), Shellwords.escape("a")]
        mine
        """,
        "calls",
        gems=True,
    )
    own = "select distinct file from functions where not library and kind = 'script'"
    assert profile.rows(own) == [("app.rb",)]


def test_a_fork_in_a_threaded_program_records_both_sides_once(ruby, mode):
    profile = ruby.record(
        """
        def before = spin(50)
        def in_child = spin(50)
        def after = spin(50)
        Array.new(3) { Thread.new { loop { [Object.new] * 10; Thread.pass } } }
        before
        children = [fork { in_child }, fork { Thread.new { in_child }.join; exit!(0) }]
        children << fork { exec("sleep", "0.05") }
        report(statuses: children.map { Process.wait2(_1).last.to_i })
        after
        """,
        f"{mode},live,gc,locks",
    )
    assert profile.facts == {"statuses": [0, 0, 0]}
    processes = """select function, count(distinct process) from nodes n
                   join functions f on f.id = n.function_id join threads t on t.id = n.thread
                   where function in ('Object#before', 'Object#in_child', 'Object#after')
                   and n.total_cpu_ns > 0 group by 1"""
    assert dict(profile.rows(processes)) == {
        "Object#before": 1,
        "Object#in_child": 2,
        "Object#after": 1,
    }
    if mode == "calls":
        assert profile.of("Object#spin") == 4


@pytest.mark.statistical
def test_a_daemon_goes_on_recording(ruby):
    # The daemon keeps standard output open, so the run is over only when it has ended.
    profile = ruby.record(
        "def detached = spin(60)\nProcess.daemon(true, true)\ndetached\n", "samples"
    )
    assert profile.of("Object#detached", "total_cpu_ns") > 30e6


def test_a_child_ruby_is_followed(ruby):
    profile = ruby.record(
        f"system({ruby.executable!r}, '--disable-gems', '-e', 'def far = nil; far')\n", "calls"
    )
    assert profile.of("Object#far") == 1
    assert profile.value("select count(*) from processes") == 2


def test_the_profile_survives_chdir_and_closed_descriptors(ruby):
    profile = ruby.record(
        """
        def work = nil
        Dir.mkdir("elsewhere")
        Dir.chdir("elsewhere")
        (3..1100).each { |fd| IO.for_fd(fd).close rescue nil }
        files = Array.new(20) { File.open("own#{_1}", "w") }
        sleep 0.15
        work
        """,
        "calls",
        "--flush=0.05",
    )
    assert profile.of("Object#work") == 1
    assert [path.stat().st_size for path in (ruby.folder / "elsewhere").iterdir()] == [0] * 20


def test_the_program_finishes_when_the_profile_cannot_grow(ruby):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = ruby.command('2000.times { eval("def m#{_1} = nil; m#{_1}") }\nputs "done"\n')
    run = record(
        ruby.folder, command, "--record=calls", preexec_fn=limit_files, restore_signals=False
    ).run
    assert run.stdout == "done\n"
    assert "File too large" in run.stderr


def test_the_program_keeps_its_arguments_and_start_up_settings(ruby):
    library = ruby.folder / "my lib é"
    library.mkdir()
    (library / "own.rb").write_text("OWN = 7\n")
    command = ruby.command("p $0, __FILE__, ARGV, OWN, self\n", arguments=["a b", "--quiet"])
    environment = {"RUBYLIB": str(library), "RUBYOPT": "-rown"}
    run = record(ruby.folder, command, env=environment).run
    assert run.stdout.split("\n") == ['"app.rb"', '"app.rb"', '["a b", "--quiet"]', "7", "main", ""]


def test_the_programs_own_tracers_and_coverage_see_only_the_program(ruby):
    (ruby.folder / "covered.rb").write_text("def covered = nil\n")
    program = """
        require "coverage"
        Coverage.start(methods: true)
        require "./covered"
        seen = Hash.new(0)
        deadline = now + 200_000_000
        TracePoint.new(:call, :c_call) { seen[_1.method_id] += 1 }.enable do
          1000.times { covered }
          nil while now < deadline
        end
        p seen.keys.sort, seen[:covered], Coverage.result.values.flat_map { _1[:methods].values }
        """
    profile = ruby.record(program, EVERYTHING, "--flush=0.02")
    assert profile.run.stdout == execute(*ruby.command(program), cwd=ruby.folder).stdout
    assert profile.of("Object#covered") == 1000


def test_bundle_exec_needs_no_change_to_the_gemfile(ruby):
    (ruby.folder / "Gemfile").write_text("")
    (ruby.folder / "app.rb").write_text(
        'require "vmscope"\ndef work = nil\nVMScope.region("bundled") { work }\n'
    )
    bundle = ruby.executable.removesuffix("ruby") + "bundle"
    command = [ruby.executable, bundle, "exec", ruby.executable, "app.rb"]
    profile = record(ruby.folder, command, "--record=calls")
    assert (profile.of("bundled"), profile.of("Object#work")) == (1, 1)


def test_a_version_with_no_adapter_runs_unprofiled_and_says_how_to_build_one(old_ruby):
    (old_ruby.folder / "other.rb").write_text('$VERBOSE = nil\nRUBY_VERSION = "3.9.0"\n')
    command = old_ruby.command("puts 'ran'\n", ["--disable-gems", "-r./other"])
    run = record(old_ruby.folder, command, status=None).run
    assert run.stdout == "ran\n"
    assert "vmscope build-adapter" in run.stderr


def test_a_signal_resumes_a_paused_recording(ruby):
    command = ruby.command("""
        $stdout.sync = true
        def early = nil
        def late = nil
        early
        puts $$
        sleep 0.01 while VMScope.paused?
        gets
        late
        """)
    path = ruby.folder / "profile.vms"
    options = ["-o", path, "--quiet", "--record=calls", "--paused", "--signal=USR2"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [VMSCOPE, "run", *options, "--", *command], cwd=ruby.folder, **pipes
    ) as run:
        execute("kill", "-USR2", int(run.stdout.readline()))
        time.sleep(0.3)
        run.communicate(b"\n", timeout=60)
    assert (Profile(path).of("Object#early"), Profile(path).of("Object#late")) == (None, 1)


def test_only_records_inside_the_functions_named(ruby):
    profile = ruby.record(
        "def leaf = nil\ndef wanted = [1, 2].each { leaf }\nleaf; wanted; leaf\n",
        "calls",
        "--only=Object#wanted",
    )
    assert profile.callers("Object#leaf") == {"block in Object#wanted": 2}
