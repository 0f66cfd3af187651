from harness import ROOT, execute, record
from lua_runtimes import STOCK, by_function, on

WORKLOADS = ROOT / "bench/workloads"
LUACHECK = [WORKLOADS / "luacheck.lua", "/usr/share/lua/5.1/pl/lexer.lua"]
CALLS = ("--record", "calls")
DKJSON = [WORKLOADS / "dkjson.lua", "1"]

# Counts calls with Lua's own debug library, in the same run as the profiler.
COUNTER = """
    local counts, getinfo = {}, debug.getinfo
    debug.sethook(function()
      local info = getinfo(2, "S")
      local key = info.source:sub(2) .. "\\t" .. info.linedefined
      if info.what ~= "C" then counts[key] = (counts[key] or 0) + 1 end
    end, "c")
    assert(loadfile(arg[1]))(arg[2])
    debug.sethook()
    for key, count in pairs(counts) do print(key, count) end
"""


@on(*STOCK, "5.2", "5.1-public", "5.4-public")
def test_call_counts_equal_an_independent_counters(lua):
    expected = {}
    for line in lua.run(COUNTER, DKJSON).stdout.splitlines():
        file, defined, count = line.split("\t")
        expected[file, int(defined)] = int(count)
    profile = record(lua.folder, [lua.executable, *DKJSON], *CALLS, env=lua.env())
    rows = profile.rows(
        "select file, coalesce(line, 0), sum(calls) from functions where kind = 'script' "
        "group by 1, 2"
    )
    assert sum(expected.values()) > 20_000
    assert {(file, line): calls for file, line, calls in rows} == expected


@on("5.1", "5.2", "5.3", "5.4")
def test_luacheck_is_unchanged_with_everything_on(lua):
    command = [lua.executable, *LUACHECK]
    plain = execute(*command, status=None)
    features = ("--record", "calls,samples,live,gc,types")
    profile = record(lua.folder, command, *features, status=plain.returncode)
    assert "Total:" in plain.stdout and profile.run.stdout == plain.stdout
    assert profile.of("lexer.next_token") > 500
    assert profile.rows("select * from losses") == []
    assert (
        profile.rows("select function from functions where function like '%0x%' and calls > 50")
        == []
    )


def test_a_recorder_out_of_room_keeps_counts_and_states_the_loss(tmp_path):
    command = ["/usr/bin/lua5.4", *DKJSON]
    whole = record(tmp_path, command, *CALLS, name="whole.vms")
    cramped = record(tmp_path, command, *CALLS, "--max-nodes", "20")
    assert by_function(cramped)["scanvalue"] == by_function(whole)["scanvalue"] > 1000
    assert cramped.value("select sum(count) from losses") > 0


def test_only_records_inside_the_chosen_part_of_luacheck(tmp_path):
    command = ["/usr/bin/luacheck", LUACHECK[1]]
    whole = record(tmp_path, command, *CALLS, status=None, name="whole.vms")
    part = record(tmp_path, command, *CALLS, "--only", "parser.parse", status=None)
    assert part.of("parser.parse") == 1
    assert part.of("lexer.next_token") == whole.of("lexer.next_token") > 500
    assert whole.of("stage.run") > 0 and not part.of("stage.run")


@on("5.1", "5.4")
def test_the_growth_view_ranks_a_leak_planted_in_luacheck_first(lua):
    profile = lua.record("""
        package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
        local luacheck, vmscope = require "luacheck", require "vmscope"
        local source = io.open(arg[1]):read("*a")
        local history = {}
        local function check(times)
          for _ = 1, times do
            local report = luacheck.check_strings{source}
            history[#history + 1] = source .. report.warnings .. #history -- the leak
          end
          collectgarbage() collectgarbage()
          vmscope.census()
        end
        check(2)
        check(6)
    """, "calls,live", arguments=LUACHECK[1:])  # fmt: skip
    report = profile.report("--view", "growth")
    first_place = next(word for word in report.split() if ".lua:" in word)
    assert first_place == f"main.lua:{lua.line_of('the leak')}"
