"""The guide's worked example, on Debian's LuaJIT."""

import re

from harness import LUAJITS, record

LUACHECK = ["/usr/bin/luacheck", "--no-config", "--no-cache", "-qqq", "/usr/share/lua/5.1/pl"]


def compiler_work(profile):
    return profile.value("""
        select (select sum(count) from compilations) +
               (select sum(count) from deopts where kind = 'abort')""")


def test_the_jit_view_says_how_to_stop_luacheck_recompiling(tmp_path):
    def check(*flags, name):
        return record(tmp_path, [LUAJITS["debian"], *flags, *LUACHECK], name=name, status=1)

    def advice(profile):
        first_line = profile.report("--view", "jit").split("\n")[0]
        return re.findall(r"^Start here: compiling .* raise (-O\w+)", first_line.replace("(", " "))

    before = check(name="before.vms")
    assert advice(before) == ["-Omaxmcode"]
    after = check("-Omaxmcode=65536", "-Omaxtrace=20000", name="after.vms")
    assert after.run.stdout == before.run.stdout
    assert advice(after) == []
    assert compiler_work(after) < compiler_work(before) / 2
    assert before.value("select sum(count) from deopts where kind = 'one'") == before.value(
        "select value from counters where grp = 'deopt' and name = 'deoptimisations'"
    )
