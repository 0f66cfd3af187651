"""What holds a leak."""

import pytest
from native.memory_support import RUNTIMES

# Line 3 leaks under a key that is data, and line 4 through an object's field.
LEAKS = {
    "py": """
        class Queue: pass
        CACHE, queue = {}, Queue(); queue.waiting = []
        for i in range(2000): CACHE["sec" + "ret%d" % i] = bytes(1000)
        for i in range(2000): queue.waiting.append(bytes(1000))""",
    "rb": """
        module App; CACHE = {}; end
        class Line; attr_reader :waiting; def initialize = @waiting = []; end; $queue = Line.new
        2000.times { |i| App::CACHE["sec" + "ret#{i}"] = "x" * 1000 }
        2000.times { $queue.waiting << "x" * 1000 }""",
    "lua": """
        CACHE = {}; local queue = {waiting = {}}
        function enqueue(item) queue.waiting[#queue.waiting + 1] = item end
        for i = 1, 2000 do CACHE["sec" .. "ret" .. i] = ("x"):rep(1000) .. i end
        for i = 1, 2000 do enqueue(("y"):rep(1000) .. i) end""",
}
CHAINS = {
    "py": [
        "__main__ (module) -> CACHE (dict) -> [item] (bytes)",
        "__main__ (module) -> queue (Queue) -> waiting (list) -> [item] (bytes)",
    ],
    "rb": [
        "Object (Class) -> App (Module) -> CACHE (Hash) -> [item] (String)",
        "$queue (Line) -> @waiting (Array) -> [item] (String)",
    ],
    "lua": [
        "_G (table) -> CACHE (table) -> [item] (string)",
        "_G (table) -> enqueue (function) -> queue (table) -> waiting (table) -> [item] (string)",
    ],
}


def main_holder(profile, line):
    [row] = profile.rows(
        "select chain, sum(bytes) from holders where file like '%/app.%' "
        f"and site_line = {line} group by 1 order by 2 desc limit 1"
    )
    return row


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_chain_leads_from_a_root_to_the_leak_and_has_no_value(name, tmp_path):
    runtime = RUNTIMES[name]
    profile = runtime.record(tmp_path, LEAKS[runtime.language], "--holders")
    for line, expected in enumerate(CHAINS[runtime.language], 3):
        chain, size = main_holder(profile, line)
        assert (chain, size) == (expected, pytest.approx(2.08e6, rel=0.15))
    assert b"secret" not in profile.path.read_bytes()
    for view in ("holders", "growth"):
        assert f"held by {CHAINS[runtime.language][0]}" in profile.report("--view", view)


def test_nothing_is_searched_unless_asked_for(tmp_path):
    profile = RUNTIMES["python-3.13"].record(tmp_path, LEAKS["py"], "--record=live")
    assert profile.value("select count(*) from holders") == 0
    assert "--holders" in profile.report("--view", "holders")


LINKED_LIST = """
    def main(head=None):
        import vmscope, os
        for i in range(5000): head = (head, i)
        vmscope.census(); os._exit(0)
    main()"""


def test_a_census_finds_a_long_list_that_a_local_variable_holds(tmp_path):
    profile = RUNTIMES["python-3.13"].record(tmp_path, LINKED_LIST, "--holders")
    assert main_holder(profile, 3)[0] == "local head (tuple) -> [item] (tuple) -> ..."


UNTIL_SEARCHED = {
    "py": """
        import os, time
        KEPT = [bytes(1000) for _ in range(1000)]
        while b"KEPT" not in open("profile.vms", "rb").read(): time.sleep(0.05)
        os.kill(os.getpid(), 9)""",
    "rb": """
        size = 1000
        KEPT = Array.new(1000) { "x" * size }
        sleep 0.05 until File.binread("profile.vms").include?("KEPT")
        Process.kill(:KILL, $$)""",
}


@pytest.mark.parametrize("name", ["python-3.13", "ruby-4.0"])
def test_a_census_on_the_timer_is_followed_by_a_search(name, tmp_path):
    runtime = RUNTIMES[name]
    source = UNTIL_SEARCHED[runtime.language]
    profile = runtime.record(tmp_path, source, "--holders", "--census=0.3", status=None, timeout=60)
    assert "KEPT" in main_holder(profile, 2)[0]
