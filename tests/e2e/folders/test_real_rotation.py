import pytest
from harness import LUAS, Profile, record

PROGRAM = """
local kept = {}
local function keep() for i = 1, 100 do kept[#kept + 1] = {} end end
for _ = 1, 12 do
  keep()
  collectgarbage()
  os.execute("sleep 0.2")
end
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotation")
    (folder / "app.lua").write_text(PROGRAM)
    options = "--rotate", "1", "--label", "env=test", "--record", "calls,live,gc"
    return record(folder, [LUAS["5.4"], "app.lua"], *options, name="profiles")


def test_the_folder_is_the_sum_of_its_files(whole):
    files = [Profile(path) for path in whole.path.glob("*.vms")]
    assert len(files) > 1
    assert whole.of("keep") == 12
    for sql in "select total(raw_self_ns) from functions", "select count(*) from gcs":
        assert whole.value(sql) == sum(file.value(sql) for file in files)
    assert whole.value("select count(*) - count(distinct seq) from gcs") == 0


def test_it_holds_one_process_with_one_peak(whole):
    assert whole.rows("select name from threads where kind = 'program'") == [("main",)]
    assert whole.value("select duration_ns from processes") >= 2.4e9
    assert whole.value("select count(*) from censuses where reason = 'peak'") == 1
    assert whole.rows("select * from labels") == [(0, "env", "test")]
    assert "summed over all" not in whole.report()
