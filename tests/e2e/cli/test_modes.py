"""Each mode that `doctor` lists for a runtime records, and leaves the program's output alone."""

import re

import pytest
from cli.every_runtime import RUNTIMES
from harness import execute, record, vmscope

# Recursion, errors, coroutines, threads and garbage, for long enough to be sampled.
BUSY = {
    "lua": """
local function down(n) if n == 0 then error({}) end return 1 + down(n - 1) end
local total = 0
for round = 1, 300 do
    pcall(down, 20)
    local words = coroutine.wrap(function() for i = 1, 20 do coroutine.yield(("w"):rep(i)) end end)
    for word in words do total = total + #(word .. round) end
end
print(total)
""",
    "rb": """
def down(n) = n.zero? ? raise("bottom") : 1 + down(n - 1)
lock, total = Mutex.new, 0
Array.new(3) do
  Thread.new do
    100.times do |round|
      down(20) rescue nil
      words = (1..20).lazy.map { "w" * _1 }.to_enum
      loop { word = words.next; lock.synchronize { total += "#{word}#{round}".size } }
    end
  end
end.each(&:join)
GC.start
puts total
""",
    "py": """
import contextlib, gc, threading
def down(n): return 1 + down(n - 1) if n else 1 / 0
lock, sizes = threading.Lock(), []
def work():
    for round in range(300):
        with contextlib.suppress(ZeroDivisionError): down(20)
        for word in ("w" * i for i in range(20)):
            with lock: sizes.append(len(f"{word}{round}"))
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
gc.collect()
print(sum(sizes))
""",
}


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_mode_records_and_changes_no_output(tmp_path, runtime):
    command = RUNTIMES[runtime].program(tmp_path, **BUSY)
    listing = vmscope("doctor", command[0]).stdout
    supported = set(re.findall(r"\w+", listing.split("can record:")[1].split("by default")[0]))
    assert {"calls", "samples", "alloc", "trace"} <= supported
    expected = execute(*command).stdout
    for mode in (None, {"calls"}, supported - {"calls", "types", "trace"}, supported):
        options = ["--record", ",".join(mode)] if mode else []
        profile = record(tmp_path, command, "--quiet", *options)
        assert (profile.run.stdout, profile.run.stderr) == (expected, ""), mode
        assert profile.value("select count(*) from nodes") > 0, mode
