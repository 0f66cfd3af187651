import json

import pytest
from dumping import PROGRAMS, assert_survives_tears, check_dump, functions, started
from harness import DEPS, RUBIES, execute

every_ruby = pytest.mark.parametrize("version", RUBIES)


def check_hung(dump):
    assert dump.deadlocks == [["left", "right"]]
    assert dump.wait("main") == ("a thread", ["left"])
    assert dump.wait("left") == ("Mutex", ["right"])
    assert dump.wait("monitor") == ("Monitor", ["main"])
    assert dump.wait("consumer") == ("an item of a Queue", [])
    assert "(TCP to 127.0.0.1:" in dump.named("client")["waits_for"]["what"]
    assert functions(dump.named("consumer"))[:2] == ["Thread::Queue#pop", "Bank::Account.consume"]
    assert functions(dump.named("left"))[1] == "block in Bank::Account#cross"
    [holder] = dump.inside("Object#hold_and_yield")
    assert (holder["kind"], holder["state"]) == ("fiber", "suspended")
    assert dump.wait("behind-fiber")[0] == "Mutex"
    assert dump.named("behind-fiber")["waits_for"]["stacks"] == [dump.stacks.index(holder)]
    [resumer] = dump.inside("Fiber#resume")
    assert dump.stacks[resumer["thread"]]["name"] == "nested"
    assert sum(each["kind"] == "fiber" for each in dump.stacks) == 2


@every_ruby
def test_threads_and_fibers_say_what_they_wait_for(version):
    with started(RUBIES[version], PROGRAMS / "hung.rb") as process:
        check_dump(process.pid, check_hung)
        assert_survives_tears(process.pid, rounds=12)


@every_ruby
def test_lines_are_those_of_ruby_itself_also_far_into_a_method(version, tmp_path):
    """Ruby indexes the lines of a long method in blocks."""
    calls = "".join(f"  at(n, {place})\n" for place in range(300))
    script = tmp_path / "long.rb"
    script.write_text(
        f"""require "json"
def at(n, place) = (sleep if n == place)
def long(n)\n{calls}end
places = [0, 5, 9, 40, 77, 150, 299]
threads = places.map {{ |n| Thread.new {{ long(n) }}.tap {{ _1.name = n.to_s }} }}
Thread.pass until threads.all?(&:stop?)
puts threads.to_h {{ [_1.name, _1.backtrace_locations.drop(1).map(&:lineno)] }}.to_json
$stdout.flush
sleep
"""
    )

    def check(dump):
        for name, lines in json.loads(process.greeting).items():
            assert [frame["line"] for frame in dump.named(name)["frames"][1:]] == lines

    with started(RUBIES[version], script) as process:
        check_dump(process.pid, check)


@every_ruby
def test_agrees_with_rbspy(version, tmp_path):
    """rbspy shows one thread, and needs to be told of a patch release that is newer than itself."""
    script = tmp_path / "stuck.rb"
    script.write_text(
        """class Shop
  def sell = [1].each { restock }
  def restock = $stdin.read
end
puts; $stdout.flush; Shop.new.sell"""
    )

    def check(dump):
        assert functions(dump.named("main"))[0] == "IO#read"

    with started(RUBIES[version], script) as process:
        dump = check_dump(process.pid, check)
        known = ["--force-version", "4.0.1"] if version == "4.0" else []
        peer = execute(DEPS / "rbspy/bin/rbspy", "snapshot", *known, "--pid", process.pid).stdout

    def plain(name):
        return name.replace("Shop#", "")

    theirs = [line.split(" - ") for line in reversed(peer.splitlines())]
    ours = dump.named("main")["frames"]
    assert len(ours) == len(theirs) == 6
    for frame, (name, place) in zip(ours, theirs, strict=True):
        if frame["file"] == str(script):
            assert plain(frame["function"]) == plain(name)
            assert place.endswith(f"stuck.rb:{frame['line']}")
        else:
            assert "stuck.rb" not in place


def test_fibers_under_a_scheduler_say_what_they_wait_for():
    def check(dump):
        [holder], [waiter], [reader] = (
            dump.inside(f"Object#{name}") for name in ("hold", "want", "listen")
        )
        assert holder["waits_for"]["what"] == "the end of a sleep"
        assert waiter["waits_for"]["stacks"] == [dump.stacks.index(holder)]
        assert reader["waits_for"]["what"] == "input or output"

    with started(RUBIES["3.1"], PROGRAMS / "scheduled.rb") as process:
        check_dump(process.pid, check)


@every_ruby
def test_a_thread_stuck_in_c_with_the_global_lock_is_named(version):
    program = """
        require "fiddle"
        pause = Fiddle::Function.new(Fiddle::Handle::DEFAULT["pause"], [], 0, need_gvl: true)
        Thread.new { loop { Thread.pass } }.name = "other"
        puts; $stdout.flush
        loop { pause.call }
    """

    def check(dump):
        assert dump.named("main")["holds_global_lock"]
        assert functions(dump.named("main"))[0] == "Fiddle::Function#call"
        assert dump.wait("other") == ("the global lock", ["main"])

    with started(RUBIES[version], "-e", program) as process:
        check_dump(process.pid, check)
