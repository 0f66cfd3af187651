"""Debian's Redis and HAProxy, unmodified, under `vmscope run`."""

import hashlib
import re

import pytest
from harness import LUAS, record
from lua_hosts import ACTION, LIBRARY, SCRIPT, haproxy, redis, reply_on, under_run

SHA = hashlib.sha1(SCRIPT.encode()).hexdigest()


def use_redis(server, steps):
    replies = [server.ask("function", "load", LIBRARY)]
    for flush in "sync", "async", "sync":
        replies += [
            server.ask("eval", SCRIPT, 0, steps),
            server.ask("evalsha", SHA, 0, steps),
            server.ask("fcall", "price", 0, steps // 3),
            server.ask("eval", "return undefined", 0),
            server.ask("eval", "return collectgarbage(1, {})", 0),
            server.ask("eval", "coroutine.resume = 1", 0),
            server.ask("script", "flush", flush),
        ]
    return replies


def hottest(profile):
    """The first function in the summary's list by self time. A host's own time is none."""
    return re.search(r"\nself% .*\n(?:.*\(thread\)\n)?(.*)", profile.report()).group(1)


@pytest.mark.statistical
def test_redis_replies_as_before_and_its_slow_script_leads(tmp_path):
    with redis(tmp_path) as server:
        plain = use_redis(server, 600000)
    with redis(tmp_path, under_run()) as server:
        assert use_redis(server, 600000) == plain
    assert f"slow  script {SHA[:8]}:1" in re.sub("  +", "  ", hottest(server.profile))
    total = dict(server.profile.rows("select function, total_cpu_ns from functions"))
    # Both end in a tail call, which takes their frames.
    assert total[SHA] >= total["slow"] > total["price"] >= total["crunch"] > 0
    assert server.profile.value("select count(*) from threads where kind = 'program'") == 1


def test_calls_in_redis_are_exact_beside_its_own_hook(tmp_path):
    with redis(tmp_path, under_run("--record", "calls,live")) as server:
        use_redis(server, 60000)
    calls = dict(server.profile.rows("select function, calls from functions"))
    wanted = {SHA: 6, "slow": 6, "price": 3, "crunch": 3, "redis.call": 9}
    assert {name: calls.get(name) for name in wanted} == wanted
    assert server.profile.rows("select * from losses") == []


@pytest.mark.parametrize("features", ["samples", "calls"])
def test_redis_still_stops_a_script_that_runs_too_long(tmp_path, features):
    with redis(tmp_path, under_run("--record", features), busy_ms=20) as server:
        endless = server.send("eval", "local function f() end while true do pcall(f) end", 0)
        while not server.ask("ping").startswith("-BUSY"):
            pass
        assert server.ask("script", "kill") == "+OK"
        assert "Script killed by user" in reply_on(endless)
        assert server.ask("eval", "return 7", 0) == ":7"


@pytest.mark.statistical
@pytest.mark.parametrize("load", ["lua-load", "lua-load-per-thread"])
def test_haproxy_replies_as_before_and_its_slow_action_leads(tmp_path, load):
    paths = [f"/page{n}" for n in range(8)]
    with haproxy(tmp_path, ACTION, load=load) as server:
        plain = [server.get(path) for path in paths]
    with haproxy(tmp_path, ACTION, under_run(), load=load) as server:
        assert [server.get(path) for path in paths] == plain
    assert plain[0].startswith("200 ")
    assert "slow_hash" in hottest(server.profile)
    total = dict(server.profile.rows("select function, total_cpu_ns from functions"))
    assert total["lua.tag"] >= total["slow_hash"]


def test_calls_in_a_worker_of_haproxy_are_exact_beside_its_own_hook(tmp_path):
    with haproxy(tmp_path, ACTION, under_run("--record", "calls,alloc"), options=["-W"]) as server:
        assert all(server.get("/").startswith("200 ") for _ in range(4))
    calls = dict(server.profile.rows("select function, calls from functions"))
    assert (calls["lua.tag"], calls["slow_hash"], calls["Fetches:*"]) == (4, 4, 4)
    assert server.profile.rows("select * from losses") == []


@pytest.mark.parametrize("features", ["samples", "calls"])
def test_haproxy_still_stops_an_action_that_runs_too_long(tmp_path, features):
    endless = """core.register_action("tag", {"http-req"}, function(txn)
        while true do table.sort({3, 2, 1}, function(a, b) return a < b end) end end)"""
    with haproxy(tmp_path, endless, under_run("--record", features), timeout="50ms") as server:
        assert server.get("/") == "200 "
    assert "execution timeout" in (tmp_path / "log").read_text()


def test_a_busted_test_is_named_by_its_description(tmp_path):
    (tmp_path / "cart_spec.lua").write_text(
        """describe("a cart", function()
            it("adds up prices", function() assert(true) end)
            it([[is empty]], function() string.gsub("a", "a", function() end) end)
        end)"""
    )
    profile = record(tmp_path, [LUAS["5.1"], "/usr/bin/busted", "cart_spec.lua"], "--record=calls")
    names = profile.rows("select function from functions where file like '%cart_spec.lua'")
    assert {name for (name,) in names} == {
        "(main chunk)",
        'describe "a cart"',
        'it "adds up prices"',
        'it "is empty"',
        "(anonymous 2)",
    }
