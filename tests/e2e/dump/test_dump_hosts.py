"""Unmodified programs that embed Lua."""

import contextlib
import hashlib
import socket

import lua_hosts
import nginx_server
import pytest
from dumping import PROGRAMS, check_dump, dumps, eventually, functions, started
from harness import execute


def test_nginx_shows_the_requests_that_wait_in_its_worker(tmp_path):
    (tmp_path / "app.lua").write_text(
        "local app = {}\nfunction app.slow() ngx.sleep(3600) end\nreturn app"
    )

    def check():
        master, worker = dumps(server.process.pid)
        assert [each["state"] for each in master.stacks if each["kind"] == "state"] == ["idle"]
        assert [functions(each)[:2] for each in worker.inside("app.slow")] == [
            ["ngx.sleep", "app.slow"]
        ] * 2

    location = "location / { content_by_lua_block { app.slow() } }"
    with nginx_server.serve(tmp_path, location, None) as server, contextlib.ExitStack() as clients:
        for _ in range(2):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        eventually(check)


def test_neovim_shows_the_function_that_blocks_it(tmp_path):
    script = tmp_path / "plugin.lua"
    script.write_text(
        """local function stall() vim.wait(3600000) end
        io.stdout:write("\\n") io.stdout:flush()
        stall()"""
    )

    def check(dump):
        assert functions(dump.stacks[0])[:3] == ["vim.wait", "stall", "(main chunk)"]

    with started("nvim", "--clean", "--headless", "-n", "-c", f"luafile {script}") as process:
        check_dump(process.pid, check)


def test_wrk_shows_a_state_for_each_thread(tmp_path):
    script = tmp_path / "load.lua"
    script.write_text(
        """local ffi = require "ffi"
        ffi.cdef "int pause(void);"
        function response() print() io.stdout:flush() ffi.C.pause() end"""
    )

    def check(dump):
        assert [functions(each) for each in dump.inside("response")] == [["pause", "response"]] * 2
        assert len({each["tid"] for each in dump.inside("response")}) == 2

    (tmp_path / "app.lua").write_text("return {}")
    with nginx_server.serve(tmp_path, "location / { return 204; }", None) as server:
        address = f"http://127.0.0.1:{server.port}/"
        with started("wrk", "-t2", "-c2", "-d1h", "-s", script, address) as process:
            check_dump(process.pid, check)


def test_redis_shows_a_script_that_never_ends_by_its_sha(tmp_path):
    script = "local n = 0\nwhile true do n = n + 1 end"
    sha = hashlib.sha1(script.encode()).hexdigest()

    def check(dump):
        [thread] = dump.inside(sha)
        assert thread["frames"][0] == {"function": sha, "file": "user_script", "line": 2}

    with lua_hosts.redis(tmp_path, busy_ms=10) as host, host.send("EVAL", script, 0) as running:
        try:
            check_dump(host.process.pid, check)
        finally:
            assert host.ask("SCRIPT", "KILL") == "+OK"
        assert "killed" in lua_hosts.reply_on(running)


def test_haproxy_shows_an_action_that_sleeps(tmp_path):
    source = """
        local function tag() core.sleep(90) end
        core.register_action("tag", {"http-req"}, tag)
    """

    def check(dump):
        [action] = dump.inside("tag")
        assert (action["state"], functions(action)) == ("suspended", ["core.sleep", "tag"])

    with lua_hosts.haproxy(tmp_path, source) as host, host.connect() as client:
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        check_dump(host.process.pid, check)


@pytest.mark.parametrize("headers, library", [("lua5.4", "lua5.4"), ("luajit-2.1", "luajit-5.1")])
def test_a_host_that_is_linked_statically_and_stripped_is_read(headers, library, tmp_path):
    def check(dump):
        thread, idle = dump.stacks
        assert functions(thread) == ["io.read", "ask", "(main chunk)"]
        assert idle["state"] == "idle"

    flags = ["-s", f"-I/usr/include/{headers}", f"-l:lib{library}.a", "-lm"]
    execute("cc", PROGRAMS / "host.c", *flags, "-o", tmp_path / "host")
    with started(tmp_path / "host") as process:
        check_dump(process.pid, check)
