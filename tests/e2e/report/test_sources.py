"""A page embeds a file only if it is the source that ran, or its folder was named."""

import hashlib
import os
import signal
import subprocess
import time

import pytest
from exports.crafted import MS, Function, Node, craft
from harness import BUILD, LUAJITS, LUAS, PYTHONS, RUBIES, VMSCOPE, execute, record, vmscope
from report.browsing import data_in

LUA = LUAS["5.4"]
SECRET = "a made-up secret"


def html(profile, *options):
    """The page's data, and what the command said."""
    page = profile.with_suffix(".html")
    messages = vmscope("html", profile, "-o", page, *options).stderr
    return data_in(page), messages


def run_lua(folder, *arguments, name="profile.vms"):
    return record(folder, [LUA, *arguments], "--record", "calls", name=name).path


@pytest.mark.parametrize(
    "runtime, text",
    [
        (LUA, "while os.clock() < 0.1 do end -- my remark"),
        (LUAJITS["debian"], "while os.clock() < 0.1 do end -- my remark"),
        (RUBIES["4.0"], "i = 0; i += 1 while i < 5_000_000 # my remark"),
        (PYTHONS["3.13"], "for _ in range(3_000_000): pass # my remark"),
    ],
)
def test_source_that_ran_is_embedded_by_default(tmp_path, runtime, text):
    (tmp_path / "my prögram").write_text(text)
    data, messages = html(record(tmp_path, [runtime, "my prögram"]).path)
    assert "my remark" in data
    assert messages == ""


def test_digest_is_sha256_at_every_length_around_a_block(tmp_path):
    texts = [b"--" + b"x" * size for size in [*range(50, 130), 70_000]]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.lua").write_bytes(text)
    profile = run_lua(tmp_path, "-e", f"for i = 0, {len(texts) - 1} do dofile(i .. '.lua') end")
    recorded = profile.read_bytes()
    assert all(hashlib.sha256(text).digest() in recorded for text in texts)


def test_crafted_profile_gets_no_file_unless_its_folder_is_named(tmp_path):
    for name in "app", "app-private":
        (tmp_path / name).mkdir()
    private = tmp_path / "app-private/key"
    private.write_text(SECRET)
    (tmp_path / "app/link").symlink_to(private)
    names = [private, tmp_path / "app/link", tmp_path / "app/../app-private/key"]
    nodes = [Node(1, Function("f", str(name)), wall=MS) for name in names]
    profile = craft(tmp_path / "theirs.vms", nodes)

    for options in [], ["--source-root", tmp_path / "app"]:
        data, messages = html(profile, *options)
        assert SECRET not in data
        assert str(private) in messages and "no digest" in messages
    assert SECRET in html(profile, "--source-root", private.parent)[0]
    refusal = vmscope("html", profile, "-o", "-", "--source-root", private, status=2)
    assert "not a folder" in refusal.stderr


def test_private_file_that_code_was_named_after_is_left_out(tmp_path):
    (tmp_path / "key").write_text(SECRET)
    (tmp_path / "key").chmod(0o600)
    profile = run_lua(tmp_path, "-e", "load('local x', '@key')()")
    profile.chmod(0o644)
    data, messages = html(profile)
    assert SECRET not in data
    assert "more private than the profile" in messages


def test_edit_is_told_by_content_and_not_by_date(tmp_path):
    script = tmp_path / "app.lua"
    script.write_text("local function work() return {} end work() -- first")
    profile = record(tmp_path, [LUA, "app.lua"], "--record", "calls,alloc")
    view = ["--view", "source", "--function", "work"]
    before = script.stat()
    os.utime(script, (time.time() + 3600,) * 2)
    assert "-- first" in html(profile.path)[0]
    assert "-- first" in profile.report(*view)

    script.write_text(script.read_text().replace("first", "later"))
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    data, messages = html(profile.path, "--source-root", tmp_path)
    assert "-- later" not in data + profile.report(*view)
    assert "changed since the program started" in messages


def test_file_edited_while_the_program_runs_is_left_out(tmp_path):
    (tmp_path / "app.lua").write_text(
        "while os.clock() < 0.05 do end io.open('app.lua', 'a'):write('-- ', 'added'):close()"
    )
    command = [LUA, "app.lua"]
    profile = record(tmp_path, command, "--record", "calls", "--flush", "60")
    assert "-- added" not in html(profile.path)[0]


def test_merged_runs_of_two_versions_show_neither(tmp_path):
    runs = []
    for version in "one", "two":
        (tmp_path / "app.lua").write_text(f"local x -- version {version}")
        runs.append(run_lua(tmp_path, "app.lua", name=f"{version}.vms"))
    vmscope("merge", runs[1], runs[1], "-o", tmp_path / "same.vms")
    assert "version two" in html(tmp_path / "same.vms")[0]
    vmscope("merge", *runs, "-o", tmp_path / "both.vms")
    assert "version two" not in html(tmp_path / "both.vms")[0]


def test_recorder_never_opens_a_pipe_that_code_was_named_after(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    # A writer's open returns as soon as anything has opened the other end.
    with subprocess.Popen(["sh", "-c", ": > pipe"], cwd=tmp_path) as writer:
        try:
            run_lua(tmp_path, "-e", "while os.clock() < 0.1 do end load('local x', '@pipe')()")
            assert writer.poll() is None
        finally:
            writer.kill()


def test_reading_sources_takes_none_of_the_programs_descriptors(tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.py").write_text("#" * 200_000)
    program = """if True:
        import os, time
        numbers = set()
        for number in range(40):
            exec(compile("pass", f"{number}.py", "exec"))
            until = time.monotonic() + 0.01
            while time.monotonic() < until:
                numbers.add(copy := os.dup(1))
                os.close(copy)
        print(len(numbers))
    """
    command = [PYTHONS["3.13"], "-c", program]
    profile = record(tmp_path, command, "--record", "calls", "--flush", "0.05")
    assert profile.run.stdout == "1\n"
    assert hashlib.sha256(b"#" * 200_000).digest() in profile.path.read_bytes()


def test_server_has_its_source_while_it_runs_and_once_killed(tmp_path):
    (tmp_path / "server.lua").write_text("io.read() -- my remark")
    path = tmp_path / "server.vms"
    command = [VMSCOPE, "run", "-o", path, "--record", "calls", "--flush", "0.05", "--"]
    with subprocess.Popen(
        [*command, LUA, "server.lua"], cwd=tmp_path, stdin=subprocess.PIPE, start_new_session=True
    ) as server:
        digest = hashlib.sha256((tmp_path / "server.lua").read_bytes()).digest()
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not (path.exists() and digest in path.read_bytes()):
            time.sleep(0.05)
        while_running = html(path)[0]
        os.killpg(server.pid, signal.SIGKILL)
    assert "my remark" in while_running
    assert "my remark" in html(path)[0]


def test_profile_saved_by_a_module_has_its_source(tmp_path):
    (tmp_path / "app.lua").write_text("""
        local vmscope = require "vmscope" -- my remark
        local function work() end
        vmscope.start({record = "calls"}) work() vmscope.stop()
        assert(vmscope.save("saved.vms"))
    """)
    env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/lua/5.4/?.so"}
    execute(LUA, "app.lua", cwd=tmp_path, env=env)
    assert "my remark" in html(tmp_path / "saved.vms")[0]
