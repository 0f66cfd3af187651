"""Coroutines and requests in nginx and Neovim."""

import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, Profile, execute
from nginx_server import serve

APP = """
local vmscope, app = require "vmscope", {}
local function burn(seconds)
  local stop = os.clock() + seconds
  while os.clock() < stop do for _ = 1, 20000 do end end -- blocks
end
jit.off(burn)
local function fetch()
  local socket = ngx.socket.tcp()
  assert(socket:connect("127.0.0.1", PORT))
  socket:send("GET /upstream HTTP/1.0\\r\\n\\r\\n")
  local answer = socket:receive("*a") -- receives
  return answer
end
function app.slow()
  fetch() -- fetches
  ngx.update_time()
  ngx.print(ngx.now() - ngx.req.start_time())
end
function app.block()
  burn(0.04)
  ngx.print("done")
end
local function rows()
  for i = 1, 2 do
    ngx.sleep(0.01)
    burn(0.01)
    coroutine.yield(i)
  end
end
local function helper() ngx.sleep(0.02) burn(0.02) end
local function forgotten() ngx.sleep(30) end
function app.nested()
  for _ in coroutine.wrap(rows) do end -- iterates
  ngx.thread.kill(ngx.thread.spawn(forgotten))
  local thread = ngx.thread.spawn(helper)
  ngx.thread.wait(thread) -- joins
  vmscope.region("inner", function() ngx.sleep(0.01) ngx.print("done") ngx.exit(200) end)
end
function app.fail() coroutine.wrap(function() ngx.sleep(0.001) error("planted") end)() end
function app.admit() ngx.exit(ngx.OK) end
function app.log() burn(0.02) end
local function background() ngx.sleep(0.001) burn(0.02) end
function app.later() ngx.timer.at(0, background) ngx.sleep(0.05) ngx.print("done") end
local function filtering() burn(0.02) end
local function after_sending() burn(0.02) end
function app.filter() vmscope.region("filter", filtering) end
function app.send() ngx.print("done") ngx.flush(true) after_sending() end
function app.mostly_fast()
  if ngx.var.arg_n == "77" then
    ngx.sleep(0.5) -- rare
  end
  ngx.print("done")
end
return app
"""

LOCATIONS = r"""
    location /upstream { content_by_lua_block { ngx.sleep(0.1) ngx.print("hello") } }
    location /slow { access_by_lua_block { app.admit() } content_by_lua_block { app.slow() } }
    location ~ ^/block/\d+ { content_by_lua_block { app.block() } }
    location /nested { content_by_lua_block { app.nested() } }
    location /fail { content_by_lua_block { app.fail() } }
    location /later { content_by_lua_block { app.later() } }
    location /moved { content_by_lua_block { ngx.exec("/generation") } }
    location /outer { content_by_lua_block { ngx.print(ngx.location.capture("/upstream").body) } }
    location /proxy {
      access_by_lua_block { app.admit() }
      proxy_pass http://127.0.0.1:PORT/upstream;
      log_by_lua_block { app.log() }
    }
    location /filtered {
      content_by_lua_block { app.send() }
      header_filter_by_lua_block { app.filter() }
    }
    location /mostly { content_by_lua_block { app.mostly_fast() } }
    location /generation { content_by_lua_block { ngx.print(ngx.worker.pid()) } }
"""


def line(marker, source=APP):
    [number] = [n for n, text in enumerate(source.split("\n"), 1) if text.endswith(f"-- {marker}")]
    return number


def load(folder, paths, options="", workers=1):
    (folder / "app.lua").write_text(APP)
    with serve(folder, LOCATIONS, options, workers) as server, ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(server.get, paths))
    return Profile(folder / "nginx.vms"), answers


def callers(profile, function, column):
    """The functions and regions that are above `function` wherever it has some of `column`."""
    rows = profile.rows(f"""
        with recursive up(id) as (
            select n.parent from nodes n join functions f on f.id = n.function_id
            where function = '{function}' and n.{column} > 0
            union select parent from nodes join up using (id))
        select distinct function from up join nodes n using (id)
        join functions f on f.id = n.function_id
    """)
    return {name for (name,) in rows}


def locations_in(names):
    return {name for name in names if name.startswith("location")}


def awaited_at(profile, marker):
    return profile.value(
        f"select sum(await_ns) from lines where file like '%app.lua' and site_line = {line(marker)}"
    )


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("options", ["", "record = 'calls'", "record = 'live,gc'"])
def test_requests_are_regions_with_their_own_work_and_waiting(tmp_path, options):
    names = ("slow", "block", "nested", "fail", "later", "moved", "outer", "proxy")
    paths = [f"/{name}/{number}" for number in range(4) for name in names]
    profile, answers = load(tmp_path, paths, options, workers=2)
    assert [status for status, _ in answers] == [500 if "fail" in path else 200 for path in paths]
    assert (tmp_path / "error.log").read_text().count("[error]") == 4
    assert dict(profile.rows("select name, count from regions")) == {
        **{f"location /{name}": 4 for name in (*names, "generation") if name != "block"},
        r"location ^/block/\\d+": 4,
        "location /upstream": 8,
        "inner": 4,
    }

    assert awaited_at(profile, "fetches") >= awaited_at(profile, "receives") > 4 * 50e6
    assert profile.of("socket:receive", "self_await_ns") == awaited_at(profile, "receives")
    assert locations_in(callers(profile, "fetch", "await_ns")) == {"location /slow"}
    assert locations_in(callers(profile, "app.log", "total_cpu_ns")) == {"location /proxy"}
    assert locations_in(callers(profile, "helper", "total_cpu_ns")) == {"location /nested"}
    assert profile.of("background", "total_cpu_ns")
    assert locations_in(callers(profile, "background", "total_cpu_ns")) == set()

    for column in ("await_ns", "total_cpu_ns"):
        assert {"app.nested", "location /nested"} <= callers(profile, "rows", column)
    assert awaited_at(profile, "iterates") > 8 * 5e6
    assert "ngx.thread.wait" in callers(profile, "helper", "await_ns")
    # These two were never resumed, and their requests went on.
    proxied = profile.value("select total_ns from regions where name = 'location /proxy'")
    assert profile.of("app.admit", "await_ns") < proxied / 2
    assert profile.of("forgotten", "await_ns") < profile.of("app.nested", "await_ns")
    assert profile.value("select count(*) from losses where what like '%match%'") == 0


@pytest.mark.statistical
def test_the_summary_names_the_line_that_awaits_and_the_one_that_blocks(tmp_path):
    paths = [f"/{name}/{number}" for number in range(12) for name in ("slow", "block")]
    profile, answers = load(tmp_path, paths)
    summary = profile.report()
    assert f"app.lua:{line('receives')}" in summary
    assert f"app.lua:{line('blocks')}" in summary
    own = statistics.mean(float(body) for _, body in answers[::2])
    reported = profile.value("select total_ns / count from regions where name = 'location /slow'")
    assert reported == pytest.approx(own * 1e9, rel=0.1)


@pytest.mark.statistical(only_bounds=True)
def test_a_filter_that_runs_under_a_handler_is_in_its_request(tmp_path):
    profile, _ = load(tmp_path, ["/filtered"] * 3)
    assert {"location /filtered", "filter"} <= callers(profile, "filtering", "total_cpu_ns")
    assert "location /filtered" in callers(profile, "after_sending", "total_cpu_ns")
    assert "filter" not in callers(profile, "after_sending", "total_cpu_ns")


def test_the_slowest_request_shows_the_rare_path(tmp_path):
    profile, _ = load(tmp_path, [f"/mostly?n={number}" for number in range(100)])
    assert profile.rows(
        "select site_line, state from instance_parts p join instances i on i.id = p.instance "
        "where rank = 1 order by time_ns desc limit 1"
    ) == [(line("rare"), "await")]


def test_workers_of_another_user_and_a_reload_go_on_in_the_same_profile(tmp_path):
    (tmp_path / "app.lua").write_text(APP)
    with serve(tmp_path, LOCATIONS, "", user="nobody nogroup") as server:
        answers = [server.get("/generation")]
        server.process.send_signal(signal.SIGHUP)
        while answers[-1] == answers[0] and not (tmp_path / "error.log").read_text():
            time.sleep(0.02)
            answers.append(server.get("/generation"))
    assert (tmp_path / "error.log").read_text() == ""
    assert [path.name for path in tmp_path.glob("*.vms")] == ["nginx.vms"]
    assert Profile(tmp_path / "nginx.vms").value("select count from regions") == len(answers)


PLUGIN = """
local resume, vmscope = coroutine.resume, require "vmscope"
vmscope.start {output = "nvim.vms"}
local function pause(milliseconds)
  local task = coroutine.running()
  vim.loop.update_time()
  vim.defer_fn(function() assert(resume(task)) end, milliseconds)
  coroutine.yield()
end
local function reindent()
  local stop = os.clock() + 0.1
  while os.clock() < stop do vim.api.nvim_buf_set_lines(0, 0, -1, false, {"a", "b"}) end
end
local function format()
  pause(50) -- pauses
  reindent()
end
local done = false
coroutine.wrap(function() vmscope.region("format", format) done = true end)()
assert(vim.wait(30000, function() return done end, 5))
"""


@pytest.mark.statistical(only_bounds=True)
def test_a_neovim_plugin_awaits_in_its_region(tmp_path):
    (tmp_path / "plugin.lua").write_text(PLUGIN)
    env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/luajit/2.1/?.so", "XDG_CACHE_HOME": str(tmp_path)}
    command = ("nvim", "--headless", "--clean", "-n", "-c", "luafile plugin.lua", "-c", "qa!")
    assert execute(*command, cwd=tmp_path, env=env).stderr == ""
    profile = Profile(tmp_path / "nvim.vms")
    [(where, time)] = profile.rows(
        "select site_line, await_ns from lines where function = 'format' and await_ns > 0"
    )
    assert where == line("pauses", PLUGIN) and time > 48e6
    assert profile.rows("select name, count, await_ns from regions") == [("format", 1, time)]
    assert "reindent" in callers(profile, "vim.api.nvim_buf_set_lines", "total_cpu_ns")
