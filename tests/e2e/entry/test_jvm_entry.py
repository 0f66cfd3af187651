"""How a JVM comes to be recorded, and that it sees nothing of that."""

import pytest
from attaching import attached, running, wait_until, wait_until_left_alone
from harness import JAVAS, JDKS, PYTHONS, execute, record, vmscope

SHARED = ["-shared", "-fPIC"]
ARCHIVE = "-XX:ArchiveClassesAtExit=classes.jsa"


def seen(result):
    return result.returncode, result.stdout, result.stderr


def processes_in(profile):
    return profile.value("select count(*) from processes")


def library_of(version):
    return JDKS[version] / "lib/server/libjvm.so"


def test_javac_is_recorded_in_silence(compiled):
    assert (compiled.run.stdout, compiled.run.stderr) == ("", "")
    assert processes_in(compiled) == 1


@pytest.mark.parametrize("version", JAVAS)
@pytest.mark.parametrize("own_options", ["", "JAVA_TOOL_OPTIONS='-Dword=\"a b\" -Xss2m'"])
def test_a_jvm_and_its_child_see_only_their_own_options(tmp_path, shows, version, own_options):
    wrapper = ["sh", "-c", f'{own_options} "$@"', "-"]
    command = [*wrapper, JAVAS[version], "-Xmx64m", *shows, "child"]
    profile = record(tmp_path, command, "--quiet", status=3)
    assert seen(profile.run) == seen(execute(*command, status=3))
    assert profile.run.stderr.count("Picked up") == (2 if own_options else 0)
    assert processes_in(profile) == 2


@pytest.mark.parametrize("version", JAVAS)
def test_an_embedded_jvm_is_recorded(tmp_path, build, version):
    profile = record(tmp_path, [build("jvm_host"), library_of(version)], "--quiet", input="")
    assert seen(profile.run) == (0, "created: 0\n", "")
    assert processes_in(profile) == 1


@pytest.mark.parametrize(
    "version, way", [("17", "argument"), ("25", "file"), ("25", "variable"), ("17", "host")]
)
def test_a_jvm_that_writes_an_archive_still_does(tmp_path, build, version, way):
    (tmp_path / "options").write_text(f"-Xmx64m\n  '{ARCHIVE}'\n")
    command = {
        "argument": [JAVAS[version], ARCHIVE, "--version"],
        "file": [JAVAS[version], "-XX:VMOptionsFile=options", "--version"],
        "variable": ["env", f"_JAVA_OPTIONS=-Xmx64m {ARCHIVE}", JAVAS[version], "--version"],
        "host": [tmp_path / "jvm_host", library_of(version), "-Xmx64m", ARCHIVE],
    }[way]
    if way == "host":
        build("jvm_host")
    result = record(tmp_path, command, input="").run
    assert "was not recorded: it writes an archive of classes" in result.stderr
    assert (tmp_path / "classes.jsa").exists()


def test_an_argument_of_the_program_is_not_taken_for_the_jvms(tmp_path, shows):
    assert processes_in(record(tmp_path, [JAVAS["17"], *shows, ARCHIVE], "--quiet")) == 1


@pytest.mark.parametrize(
    "flags, reason",
    [
        ([], "its JVM is not HotSpot"),
        (["-DRELEASE=11"], "its Java is too old. Use 17 or 25"),
        # The HotSpot of Java 8 has this number.
        (["-DRELEASE=25"], "its Java is too old. Use 17 or 25"),
    ],
)
def test_another_jvm_is_left_alone_and_named(tmp_path, build, flags, reason):
    command = [build("jvm_host"), build("other_jvm", *SHARED, *flags)]
    result = record(tmp_path, command, input="").run
    assert result.stdout == "created: 0\n"
    assert f"was not recorded: {reason}" in result.stderr
    with running(*command) as program:
        assert reason in vmscope("attach", program.pid, cwd=tmp_path, status=1).stderr


def test_attach_records_a_jvm_and_dump_names_the_tool_that_reads_it(tmp_path, shows):
    with running(JAVAS["25"], *shows, "wait") as program:
        with attached(tmp_path, program.pid) as profile:
            query = ["query", profile.path, "select count(*) from processes"]
            wait_until(lambda: vmscope(*query, status=None).stdout == "1\n", "it has begun")
        assert profile.summary.startswith(f"Recording HotSpot 25, process {program.pid}")
        wait_until_left_alone(program.pid)
        assert "jcmd PID Thread.print" in vmscope("dump", program.pid, status=1).stderr
        assert program.ask("") == "done"
        assert program.process.wait() == 0


def test_attach_never_moves_a_thread_away_from_a_fault(tmp_path, build):
    source = "import ctypes, sys; c = ctypes.CDLL(sys.argv[1]); print(); print(c.count_strays())"
    with running(PYTHONS["3.11"], "-uc", source, build("faults", *SHARED)) as program:
        for _ in range(6):
            vmscope("attach", program.pid, "--duration=0.01", "--quiet", cwd=tmp_path)
        assert program.ask("") == "0"


@pytest.mark.parametrize("version", JAVAS)
def test_doctor_tries_a_jvm(version):
    heading, features, *_ = vmscope("doctor", JAVAS[version]).stdout.split("\n")
    assert f"HotSpot {version}" in heading and "samples" in features


def test_the_flight_recorder_and_the_pause_signal_do_not_share_usr2(tmp_path, compiled):
    flight = "-XX:StartFlightRecording:settings=none,+jdk.ExecutionSample#enabled=true"
    flight += ",+jdk.ExecutionSample#period=1ms"
    command = [JAVAS["17"], "-XX:TieredStopAtLevel=1", flight, "-cp", compiled.path.parent, "Busy"]
    summary = record(tmp_path, command, "--signal=USR2").run.stderr
    assert "HotSpot 17 ran for" in summary and "was paused" not in summary
