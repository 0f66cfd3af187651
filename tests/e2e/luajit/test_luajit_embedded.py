"""`vmscope run` on programs that embed LuaJIT, and know nothing of vmscope."""

import os
import signal

import pytest
from harness import VMSCOPE, Profile, execute, record
from luajit_hosts import (
    NEOVIM_PLUGIN,
    NGINX_APP,
    NGINX_LOCATIONS,
    WRK_SCRIPT,
    leader,
    listener,
    live_tables,
    tables_made,
)
from nginx_server import serve


def record_states(folder, host, mode, *options):
    return record(folder, [host, mode], "--quiet", *options, cwd=host.parent)


@pytest.mark.parametrize("features", ["samples,jit", "calls,alloc"])
def test_states_come_and_go_on_several_threads(tmp_path, states_host, features):
    profile = record_states(tmp_path, states_host, "threads", "--record", features)
    assert profile.run.stdout == execute(states_host, "threads", cwd=states_host.parent).stdout
    assert profile.rows("select ended_cleanly from processes") == [(1,)]
    assert profile.value("select count(*) from threads where name = 'main'") == 200
    if "calls" in features:
        assert profile.of("leaf") == tables_made(profile, "leaf") == 200 * 1000
    else:
        exits = "select sum(count) from deopts where function = 'churn' and kind = 'one'"
        assert profile.value(exits) >= 200


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("mode", "part", "share"), [("turns", "heavy", 0.75), ("outer", "inner", 0.5)]
)
def test_states_on_one_thread_share_its_time(tmp_path, states_host, mode, part, share):
    before = os.times()
    profile = record_states(tmp_path, states_host, mode)
    used_ns = 1e9 * (sum(os.times()[2:4]) - sum(before[2:4]))
    total = profile.value("select sum(self_cpu_ns) from functions")
    assert total < used_ns * 1.1
    assert profile.of(part, "total_cpu_ns") / total == pytest.approx(share, abs=0.2)
    assert profile.of("churn", "total_cpu_ns") > 0.75 * total


def test_the_objects_of_a_closed_state_are_not_live(tmp_path, states_host):
    profile = record_states(tmp_path, states_host, "outer", "--record", "live")
    assert tables_made(profile, "leaf") == 1000
    assert live_tables(profile, "leaf") == 0


def ask_through_a_reload(server):
    replies = [server.get(f"/hash/{number}") for number in range(10)] + [server.get("/chat")]
    first_worker = server.get("/worker")
    os.kill(server.master, signal.SIGHUP)
    while server.get("/worker") == first_worker:
        pass
    return replies + [server.get(f"/hash/{number}") for number in range(10)]


@pytest.mark.statistical(only_bounds=True)
def test_nginx_with_workers_of_another_user_and_a_reload(public_folder):
    (public_folder / "app.lua").write_text(NGINX_APP)
    profile = Profile(public_folder / "nginx.vms")
    replies = []
    for before in ((), (VMSCOPE, "run", "--quiet", "-o", profile.path, "--")):
        with serve(public_folder, NGINX_LOCATIONS, None, 1, "nobody nogroup", before) as server:
            replies.append(ask_through_a_reload(server))
    assert replies[0] == replies[1]
    assert (public_folder / "error.log").read_text() == ""
    assert profile.path.stat().st_mode & 0o022 == 0
    assert profile.value("select count from regions where name = 'location /hash'") == 20
    assert leader(profile) == "planted"
    assert profile.of("ngx.say", "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_neovim(tmp_path):
    (tmp_path / "plugin.lua").write_text(NEOVIM_PLUGIN)
    command = ["nvim", "--headless", "--clean", "-n", "-c", "luafile plugin.lua"]
    command += ["-c", "lua io.write(Check())", "-c", "qa!"]
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    profile = record(tmp_path, command, "--quiet", env=env)
    plain = execute(*command, cwd=tmp_path, env=env)
    assert int(profile.run.stdout) == int(plain.stdout)
    assert profile.run.stderr == plain.stderr
    assert leader(profile) == "planted"
    assert profile.of("vim.api.nvim_buf_get_lines", "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_wrk_with_a_state_for_each_thread(tmp_path):
    (tmp_path / "load.lua").write_text(WRK_SCRIPT)
    wrk = ["wrk", "-t2", "-c2", "-d1s", "-s", "load.lua"]
    with listener() as (url, plain_paths):
        execute(*wrk, url, cwd=tmp_path)
    with listener() as (url, paths):
        profile = record(tmp_path, [*wrk, url], "--quiet")
    assert paths == plain_paths and len(paths) == 2
    assert leader(profile) == "planted"
    busy_threads = profile.value(
        "select count(distinct thread) from nodes n join functions f on f.id = function_id "
        "where function = 'planted' and n.total_cpu_ns > 10e6"
    )
    assert busy_threads == 2
