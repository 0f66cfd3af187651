"""The program goes on as it would have, under `run` and under `attach`."""

import re
import shutil
import zipfile

import pytest
from attaching import attached, running, traces_in, wait_until
from harness import JAVAS, execute, record, vmscope
from java_programs import PROGRAMS, compiled, java_command, record_java

EVERYTHING = "samples,live,gc,jit,types,locks"


@pytest.mark.parametrize("version", JAVAS)
def test_overflows_unloading_and_virtual_threads_leave_output_and_status_alone(version, tmp_path):
    command = java_command(version, "Hazards", flags=["-Xcheck:jni"])
    plain = execute(*command, status=3)
    profile = record(tmp_path, command, "--record", EVERYTHING, "--rate", "5000", status=3)
    assert profile.run.stdout == plain.stdout
    assert profile.run.stdout.split()[1:] == ["20", "0", "100", "7"]
    assert profile.run.stderr.startswith(plain.stderr)
    assert profile.value("select ended_cleanly from processes") == 1
    assert not profile.rows("select function from compilations where reason like 'Jvmti%'")
    for function in ("Hazards.recurse", "Hazards$Plugin.run", "Hazards.spin"):
        assert profile.of(function, "total_cpu_ns") > 0
    assert profile.value("select sum(waits) from locks where function = 'Hazards.job'") > 10


def test_the_compilers_make_the_same_code(tmp_path):
    """With -Xbatch the order of compilations is fixed. The log has the size of each one's code."""

    def compilations(run):
        log = tmp_path / "compilations.log"
        flags = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation"]
        run(java_command("17", "shop.Shop", flags=[*flags, f"-XX:LogFile={log}"]))
        found = []
        for line in log.read_text().split("\n"):
            if line.startswith("<nmethod") and "vendor.Prices" in line:
                fields = dict(re.findall(r"(\w+)='([^']*)'", line))
                size = int(fields["stub_offset"]) - int(fields["insts_offset"])
                found.append((fields["compiler"], fields.get("compile_kind"), size))
        return found

    plain = compilations(lambda command: execute(*command))
    assert "c2" in [compiler for compiler, *_ in plain]
    assert compilations(lambda command: record(tmp_path, command)) == plain


def pack(path, classes, manifest=""):
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}")
        for name in classes:
            jar.write(compiled() / name, name)


@pytest.mark.parametrize(("version", "is_merged"), [("17", False), ("25", True)])
def test_the_first_screen_leads_with_the_users_own_code(version, is_merged, tmp_path):
    folder = tmp_path / "with space"
    shutil.copytree(PROGRAMS / "shop", folder / "src/main/java/shop")
    library = ["vendor/Prices.class"]
    pack(folder / "vendor.jar", library)
    manifest = "Main-Class: shop.Shop\nClass-Path: vendor.jar\n"
    pack(folder / "app.jar", ["shop/Shop.class", *library * is_merged], manifest)
    profile = record(folder, [JAVAS[version], "-jar", "app.jar"])
    is_library = dict(profile.rows("select function, library from functions"))
    assert (is_library["shop.Shop.checkout"], is_library["vendor.Prices.total"]) == (0, 1)
    assert all(is_library[name] for name in is_library if name.startswith("java."))
    own_code = profile.run.stderr.partition("Your code")[2].partition("\n\n")[0]
    assert "shop.Shop.checkout" in own_code
    assert "return Prices.total();" in profile.report("--view", "source", "--function", "*checkout")


def test_collections_that_cannot_be_told_are_unavailable(tmp_path):
    profile = record_java(tmp_path, "17", "shop.Shop", flags=["-XX:-UsePerfData"])
    assert "gc" not in profile.value("select supported from processes")
    assert profile.of("vendor.Prices.total", "total_cpu_ns") > 0


def has_recorded(profile, table):
    sql = f"select count(*) > 0 from {table} where function = 'Obeys.work'"
    return vmscope("query", profile.path, sql, status=None).stdout == "1\n"


@pytest.mark.parametrize("version", JAVAS)
def test_attach_finds_existing_threads_leaves_nothing_and_sees_the_program_end(version, tmp_path):
    with running(*java_command(version, "Obeys", flags=["-Xcheck:jni", "-Xmx64m"])) as program:
        before = traces_in(program.pid)  # The path of a JDK may look like one.
        for _ in range(2):
            with attached(tmp_path, program.pid, "--record", EVERYTHING) as profile:
                wait_until(lambda: has_recorded(profile, "lines"), "it has been sampled")
                wait_until(lambda: has_recorded(profile, "allocations"), "it has allocated")
                assert traces_in(program.pid) != before
            wait_until(lambda: traces_in(program.pid) == before, "vmscope has left")
            assert profile.of("Obeys.main", "total_ns") > 0
            assert ("server", "program") in profile.rows("select name, kind from threads")
            profile.path.unlink()
        with attached(tmp_path, program.pid, "--record", EVERYTHING) as profile:
            wait_until(lambda: has_recorded(profile, "allocations"), "it has allocated")
            program.process.stdin.close()
            assert (program.read(), program.read()) == (program.greeting, "stopped")
            assert program.process.wait(60) == 0
            profile.command.wait(60)
        assert profile.value("select ended_cleanly from processes") == 1
