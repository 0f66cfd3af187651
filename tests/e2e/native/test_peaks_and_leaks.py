"""Real programs whose memory is nearly all in buffers."""

import json
import re
from pathlib import Path

import pytest
from harness import DEPS, execute, record
from native.memory_support import AT_EXIT, RUNTIMES, Runtime, named

PANDAS = Runtime("py", DEPS / "pandas/bin/python")
FRAMES = Path(__file__).parent / "programs/frames_peak.py"
AT_PEAK = "census = (select id from censuses where reason = 'peak')"
PRODUCTION = ["--record=samples,live", "--alloc-rate=512K"]

READ_MEMRAY = """
import json, memray
reader = memray.FileReader("memray.bin")
top = max(reader.get_high_watermark_allocation_records(), key=lambda record: record.size)
print(json.dumps([reader.metadata.peak_memory, top.stack_trace()[0][2]]))
"""


def test_the_peak_of_a_pandas_job_is_that_of_memray_and_at_its_line(tmp_path):
    execute(PANDAS.executable, "-m", "memray", "run", "-qo", "memray.bin", FRAMES, cwd=tmp_path)
    peak, line = json.loads(execute(PANDAS.executable, "-c", READ_MEMRAY, cwd=tmp_path).stdout)
    profile = record(tmp_path, [PANDAS.executable, FRAMES], *PRODUCTION)
    assert profile.value(f"select sum(bytes) from live where {AT_PEAK}") == pytest.approx(
        peak, rel=0.05
    )
    largest = f"select site_line, type, count, bytes from live where {AT_PEAK} order by 4 desc"
    [(top_line, kind, count, size)] = profile.rows(largest + " limit 1")
    assert (top_line, kind, count) == (line, "numpy.ndarray", 2)
    assert size == pytest.approx(400e6, rel=0.01)
    assert "# peak" in FRAMES.read_text().splitlines()[line - 1]
    assert re.search(r"Peak heap:\s+~4\d\d MB recorded.*unexplained", profile.report())


def test_an_array_is_one_object_with_its_data_however_numpy_allocates_it(tmp_path):
    source = """
        import numpy
        empty = [numpy.empty(100_000) for _ in range(10)]
        zeros = [numpy.zeros(100_000) for _ in range(10)]
        grown = numpy.empty(1000); grown.resize(1_000_000, refcheck=False)"""
    profile = PANDAS.record(tmp_path, source, "--record=samples,live", "--holders")
    arrays = "type = 'numpy.ndarray' and file like '%/app.py'"
    assert profile.rows(
        f"select site_line, sum(count), sum(bytes) / 100000 from live where {AT_EXIT} and {arrays} "
        "group by 1"
    ) == [(2, 10, 80), (3, 10, 80), (4, 1, 80)]
    assert profile.rows(f"select chain from holders where {arrays} and site_line = 3") == [
        ("__main__ (module) -> zeros (list) -> [item] (ndarray)",)
    ]


@pytest.mark.parametrize("name", named("ruby"))
def test_sampling_finds_a_leak_of_ruby_strings_in_every_run(name, tmp_path):
    source = """
        KEPT = []
        def leak = KEPT << ("x" * 100_000)
        def churn = 200.times { Object.new }
        1000.times { leak; churn }"""
    leaked = f"select sum(bytes) from live where {AT_EXIT} and type = 'String' and site_line = 2"
    for _ in range(10):
        profile = RUNTIMES[name].record(
            tmp_path, source, *PRODUCTION, env={"RUBYOPT": "--disable-gems"}
        )
        assert profile.value(leaked) == pytest.approx(100e6, rel=0.15)


@pytest.mark.parametrize("name", named("ruby"))
def test_a_ruby_buffer_adds_bytes_to_its_type_and_no_count(name, tmp_path):
    source = """
        $text, $list = +"", []; piece = "x" * 1000
        $strings = Array.new(100) { piece * 10 }
        $arrays = Array.new(100) { Array.new(1250) }
        1000.times { $text << piece }
        125_000.times { $list << 1 }
        $huge = piece * 50_000"""
    profile = RUNTIMES[name].record(tmp_path, source, "--record=samples,live")
    rows = profile.rows(
        f"select site_line, type, sum(count), sum(bytes) / 1000000 from live where {AT_EXIT} "
        "and file like '%/app.rb' group by 1, 2 having sum(bytes) > 500000"
    )
    assert rows == [
        (2, "String", 100, 1),
        (3, "Array", 101, 1),
        (4, "String", 0, 1),
        (5, "Array", 0, 1),
        (6, "String", 1, 50),
    ]
    made = "select sum(count), sum(bytes) / 1000000 from allocations where file like '%/app.rb'"
    assert profile.rows(f"{made} and type = 'String' and site_line = 2") == [(100, 1)]
