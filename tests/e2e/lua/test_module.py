import pytest
from lua_runtimes import call_paths, on


def test_controls_out_of_order_give_clear_results(any_lua):
    lines = any_lua.run("""
        local vmscope = require "vmscope"
        print(vmscope.stop())
        vmscope.start{record = "calls"}
        print(pcall(vmscope.start))
        print(vmscope.resume())
        print(vmscope.pause(), vmscope.status())
        print(vmscope.pause())
        print(vmscope.stop(), vmscope.status())
        print(vmscope.stop())
        print(vmscope.start(), vmscope.status())
    """).stdout.splitlines()
    assert lines[0] == "nil\tnothing is being recorded"
    assert lines[1].startswith("false") and "already" in lines[1]
    assert lines[2].startswith("nil") and "not paused" in lines[2]
    assert lines[3] == "true\tpaused"
    assert lines[4].startswith("nil") and "already paused" in lines[4]
    assert lines[5:] == ["true\toff", "nil\tthe recording has already stopped", "true\trecording"]


@on("5.4")
@pytest.mark.parametrize(
    "options, named",
    [
        ("{colour = 1}", "colour"),
        ("{rate = 'fast'}", "fast"),
        ("{record = {'calls', 'locks'}}", "samples"),
        ("{only = print}", "only"),
        ("{'calls'}", "strings"),
        ("{output = 'missing/out.vms'}", "missing/out.vms"),
    ],
)
def test_a_wrong_option_is_named(lua, options, named):
    assert named in lua.run(f"require('vmscope').start{options}", status=1).stderr


def test_results_count_only_while_recording_and_can_be_reset(any_lua):
    output = any_lua.run("""
        local vmscope = require "vmscope"
        local function work() end
        local function repeatedly(n) for _ = 1, n do work() end end
        local function show(options)
          for _, row in ipairs(vmscope.results(options)) do
            if row.name == "work" then
              print(row.calls, row.file, row.line, row.kind, row.samples)
            end
          end
        end
        vmscope.start{record = "calls"}
        repeatedly(10)
        vmscope.pause() repeatedly(100) vmscope.resume()
        show{reset = true}
        repeatedly(5)
        vmscope.stop() repeatedly(100)
        show()
        assert(vmscope.save("saved.vms"))
    """).stdout
    assert output == "10\tmain.lua\t2\tscript\tnil\n5\tmain.lua\t2\tscript\tnil\n"
    assert any_lua.saved().of("work") == 15


def test_a_second_recording_starts_afresh(any_lua):
    any_lua.run("""
        local vmscope = require "vmscope"
        local function work() end
        local resume = coroutine.wrap(function() while true do work() coroutine.yield() end end)
        for _, features in ipairs{"calls,live", "samples", "calls"} do
          vmscope.start{record = features, output = "saved.vms"}
          resume() resume()
          vmscope.stop()
          assert(debug.gethook() == nil)
        end
    """)
    assert any_lua.saved().of("work") == 2


def test_a_program_with_profiling_calls_runs_without_the_profiler(any_lua):
    output = any_lua.run("""
        local vmscope = require "vmscope"
        vmscope.begin_region("a") vmscope.end_region("a") vmscope.mark("b") vmscope.census()
        print(vmscope.region("c", math.max, 1, 2), vmscope.results())
    """).stdout
    assert output == "2\tnil\tnothing is being recorded\n"


def test_regions_are_frames_and_end_with_errors(any_lua):
    paths = call_paths(
        any_lua.record("""
            local vmscope = require "vmscope"
            local function work(fail) if fail then error("x") end return 1, 2 end
            local function handle()
              vmscope.begin_region("parse") work() vmscope.end_region("parse")
              assert(select("#", vmscope.region("render", work)) == 2)
              assert(not pcall(vmscope.region, "failing", work, true))
              work()
            end
            handle()
        """)
    )
    works = {path for path in paths if path.endswith("work")}
    assert works == {
        "handle/parse/work",
        "handle/render/work",
        "handle/pcall/failing/work",
        "handle/work",
    }


def test_a_paused_run_waits_for_the_program(any_lua):
    profile = any_lua.record("""
        local function work() end
        work()
        require("vmscope").resume()
        work()
    """, "calls", "--paused")  # fmt: skip
    assert profile.of("work") == 1


def test_a_finaliser_may_stop_the_recording(any_lua):
    profile = any_lua.record("""
        local function stop() print(require("vmscope").stop()) end
        if newproxy then getmetatable(newproxy(true)).__gc = stop
        else setmetatable({}, {__gc = stop}) end
        collectgarbage()
        for _ = 1, 10000 do local _ = {} end
    """, "calls,samples,live,gc")  # fmt: skip
    assert profile.run.stdout == "true\n"
