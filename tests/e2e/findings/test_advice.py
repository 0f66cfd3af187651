"""What a finding suggests exists on its runtime, and works when pasted."""

import re

import pytest
from harness import LUAJITS, LUAS, PYTHONS, RUBIES, record

# Each keeps many small objects, and then makes garbage. The advice goes in place of {}.
LUA = """{}
local kept = {{}} for i = 1, 200000 do kept[i] = {{i}} end
for i = 1, 3000000 do kept[i % 200000 + 1] = {{i}} end"""
RUBY = "{}kept = Array.new(20_000) {{ [] }}; 6_000_000.times {{ |i| kept[i % 20_000] = [i] }}"
PYTHON = "import gc; {}\nkept = [[number] for number in range(1_500_000)]"
SETTING = r"collectgarbage\(.*\d\)|gc\.set_threshold\(\d+\)|RUBY_GC\w+=\d+"


@pytest.mark.statistical
@pytest.mark.parametrize(
    "runtime, option, program",
    [
        *[(LUAS[version], "-e", LUA) for version in ("5.1", "5.4", "5.5")],
        (LUAJITS["debian"], "-e", LUA),
        (RUBIES["4.0"], "-e", RUBY),
        (PYTHONS["3.11"], "-c", PYTHON),
    ],
    ids=["lua5.1", "lua5.4", "lua5.5", "luajit", "ruby", "python"],
)
def test_the_setting_for_the_collector_makes_it_run_less(tmp_path, runtime, option, program):
    def run(code="", env=None):
        command = [runtime, option, program.format(code)]
        return record(tmp_path, command, "--record", "samples,gc", env=env)

    before = run()
    collections = before.value("select count(*) from gcs")
    advice = before.rows("select advice from findings where rule = 'collector-share'")
    assert advice, before.report()
    [setting] = re.findall(SETTING, advice[0][0])
    after = run(env=dict([setting.split("=")])) if "=" in setting else run(setting)
    assert after.value("select count(*) from gcs") < 0.7 * collections


@pytest.mark.statistical
def test_the_options_for_a_growing_process_lead_to_the_line(tmp_path):
    program = (
        "import time; kept = []\n"
        "for _ in range(300):\n"
        "    kept.append(b'x' * (300_000 + len(kept)))\n"
        "    time.sleep(0.02)"
    )
    command, sql = [PYTHONS["3.13"], "-c", program], "select {} from findings where rule = '{}'"
    advice = record(tmp_path, command).value(sql.format("advice", "heap-growth"))
    options = advice[advice.index("--record") :].removesuffix(".").split()
    assert record(tmp_path, command, *options).value(sql.format("site_line", "heap-growth")) == 3
