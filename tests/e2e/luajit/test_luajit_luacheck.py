"""The guide's worked example, on Debian's LuaJIT."""

import re

import pytest
from harness import LUAJITS, execute, record

LUACHECK = ["/usr/bin/luacheck", "--no-config", "--no-cache", "-qqq", "/usr/share/lua/5.1/pl"]


def compiler_work(profile):
    return profile.value("""
        select (select sum(count) from compilations) +
               (select sum(count) from deopts where kind = 'abort')""")


def check(folder, *flags, name):
    return record(folder, [LUAJITS["debian"], *flags, *LUACHECK], name=name, status=1)


def advice(profile):
    first_line = profile.report("--view", "jit").split("\n")[0]
    return re.findall(r"^Start here: compiling .* raise (-O\w+)", first_line.replace("(", " "))


@pytest.mark.statistical
def test_the_jit_view_says_how_to_stop_luacheck_recompiling(tmp_path):
    before = check(tmp_path, name="before.vms")
    assert advice(before) == ["-Omaxmcode"]
    after = check(tmp_path, "-Omaxmcode=65536", "-Omaxtrace=20000", name="after.vms")
    assert advice(after) == []
    assert compiler_work(after) < compiler_work(before) / 2


def test_luacheck_says_the_same_and_every_exit_is_counted(tmp_path):
    profile = check(tmp_path, name="profile.vms")
    assert profile.run.stdout == execute(LUAJITS["debian"], "-joff", *LUACHECK, status=1).stdout
    assert profile.value("select sum(count) from deopts where kind = 'one'") == profile.value(
        "select value from counters where grp = 'deopt' and name = 'deoptimisations'"
    )
