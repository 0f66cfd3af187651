import re

import pytest
from harness import ROOT, VMSCOPE, execute, vmscope

PLACE = "function file line"
FIGURES = "calls self_ns total_ns self_cpu_ns total_cpu_ns raw_self_ns samples"
RELEASED_COLUMNS = {
    "meta": "key value",
    "processes": "id pid parent command runtime start_ns ended_cleanly",
    "threads": "id process name parent",
    "functions": f"id {PLACE} kind {FIGURES}",
    "nodes": f"id parent thread function_id depth {FIGURES} first_ns",
    "lines": f"{PLACE} site_line self_ns samples",
    "timeline": "process start_ns duration_ns cpu_ns rss_bytes heap_bytes",
    "edges": "caller_id callee_id calls total_ns",
    "tiers": f"{PLACE} tier entries self_ns",
    "allocations": f"node {PLACE} site_line type tier count bytes replaced estimated",
    "gcs": "seq thread start_ns duration_ns is_full estimated triggered cleared_bytes"
    " retained_bytes promoted_bytes promoted_outside_bytes old_roots stolen_roots",
    "frees": "gc type age count bytes",
    "censuses": "id process time_ns reason",
    "live": f"census node {PLACE} site_line type mutable count bytes",
    "phases": "name parent count self_ns total_ns",
    "locks": f"node {PLACE} lock waits wait_ns",
    "deopts": f"node {PLACE} site_line kind reason count",
    "counters": "grp name description unit value",
    "histograms": "name bucket count",
    "sites": f"id {PLACE} site_line operand state observations",
    "site_types": "site type shape flags count",
    "site_targets": "site target count",
    "events": "time_ns thread kind function detail",
    "losses": "what count",
}


def schema(profile):
    columns = {}
    for table, column in profile.rows(
        "select t.name, c.name from sqlite_master t, pragma_table_info(t.name) c"
    ):
        columns.setdefault(table, []).append(column)
    return columns


def test_released_columns_come_first_and_in_order(written):
    actual = schema(written("full"))
    for table, columns in RELEASED_COLUMNS.items():
        assert actual[table][: len(columns.split())] == columns.split()


def test_the_manual_lists_every_table_and_column(written):
    manual = (ROOT / "docs/tables.md").read_text().replace("*place*", PLACE.replace(" ", ", "))
    rows = re.findall(r"^\| `(\w+)` \| [^|]+ \| ([\w, ]+) \|$", manual, re.MULTILINE)
    assert {table: columns.split(", ") for table, columns in rows} == schema(written("full"))


def test_rows_are_tab_separated_with_a_header_on_request(written):
    path = written("full").path
    sql = "SELECT function, file, calls FROM Functions WHERE kind = 'native'"
    assert vmscope("query", path, sql).stdout == "native\tNULL\t200010\n"
    headed = vmscope("query", "--header", path, sql + " AND 0")
    assert (headed.stdout, headed.stderr) == ("function\tfile\tcalls\n", "")


def test_statements_run_in_turn_and_see_joined_tables(written):
    assert written("full").rows(
        "create view v as select count(*) from threads join processes using (id);"
        " select * from v; select 2; -- done"
    ) == [(2,), (2,)]


def test_filters_apply_to_the_tables(written):
    path = written("full").path
    sql = "select function from functions where calls"
    assert vmscope("query", path, sql, "--thread", "worker").stdout == "b\n"


def test_a_name_stays_one_field_of_plain_text(written):
    profile = written("named", b"a\tb\nc\x1b[31m\\'\"\xff\xc3\xa9;--")
    assert profile.rows("select function from functions where calls") == [
        (r"a\tb\nc\x1b[31m\\'" + r'"\xffé;--',)
    ]


@pytest.mark.parametrize(
    ("sql", "mistake"),
    [
        ("selct 1", 'near "selct": syntax error'),
        ("select cals from functions", "no such column: cals"),
        ("select * from function", "no such table: function; the tables are meta, processes"),
        (" ", "the SQL is empty"),
    ],
)
def test_bad_sql_names_the_mistake(written, sql, mistake):
    result = vmscope("query", written("full").path, sql, status=2)
    assert mistake in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(None, "No such file"), (b"", "is empty"), (b"print(1)\n", "is not a vmscope profile")],
)
def test_a_file_that_is_no_profile_gets_a_one_line_error(tmp_path, contents, cause):
    path = tmp_path / "prófile one.vms"
    if contents is not None:
        path.write_bytes(contents)
    [line] = vmscope("query", path, "select 1", status=1).stderr.splitlines()
    assert cause in line
    assert path.name in line


def test_a_folder_gets_a_one_line_error(tmp_path):
    [line] = vmscope("query", tmp_path, "select 1", status=1).stderr.splitlines()
    assert "Is a directory" in line


def test_a_cut_file_gives_its_rows_and_a_warning(written):
    path = written("full").path
    path.write_bytes(path.read_bytes()[:-7])
    result = vmscope("query", path, "select ended_cleanly from processes")
    assert result.stdout == "1\n0\n"
    assert "cut short" in result.stderr


def test_sql_may_open_with_a_comment(written):
    sql = "-- threads = rows\r\nselect count(*) from threads"
    assert vmscope("query", written("full").path, sql).stdout == "3\n"


def test_a_profile_can_come_through_a_pipe(written):
    script = 'cat "$1" | "$0" query /dev/stdin "select count(*) from threads"'
    assert execute("sh", "-c", script, VMSCOPE, written("full").path).stdout == "3\n"
