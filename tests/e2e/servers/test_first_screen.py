"""Rails under puma and Django under gunicorn, under load and with default settings."""

import re

import pytest
from harness import vmscope
from servers.serving import DJANGO, RAILS, record_under_load

# The server, its actions as the summary names them, and the call that makes each query.
APPLICATIONS = {
    "rails": (RAILS, "PostsController#", "Post::GeneratedAssociationMethods#author"),
    "django": (DJANGO, "", "ForwardManyToOneDescriptor.__get__"),
}


@pytest.fixture(scope="module", params=APPLICATIONS)
def served(request, tmp_path_factory):
    server, prefix, query = APPLICATIONS[request.param]
    profile = record_under_load(tmp_path_factory.mktemp(request.param), server, rounds=40)
    return profile, server, prefix, query


def table(text, caption):
    """The rows of the table under a caption, each a list of cells."""
    [paragraph] = [each for each in text.split("\n\n") if each.startswith(caption)]
    return [re.split(r" {2,}", line.strip()) for line in paragraph.splitlines()[2:]]


def query(profile, sql, *options):
    return vmscope("query", profile.path, sql, *options).stdout.split()


def test_the_first_rows_name_the_slow_action_its_line_and_its_call(served):
    profile, server, prefix, call = served
    text = (profile.path.parent / "log").read_text()
    first, *others = table(text, "Your code")
    line = server.line_of("a query for each post")
    assert (first[2], first[3], first[5]) == (prefix + "index", f"{server.program}:{line}", call)
    places = {row[2]: row[3] for row in others}
    assert places[prefix + "distinct"] == f"{server.program}:{server.line_of('quadratic')}"
    assert {name.removeprefix(prefix) for name in places} <= {"tags", "distinct", "remote", "ping"}


def test_the_master_is_idle_and_a_wait_in_a_request_is_not(served):
    profile, server, prefix, _ = served
    text = profile.report("--limit", "0")
    assert re.search(r"^Idle: .* did little else", text, re.MULTILINE)
    [remote] = [row for row in table(text, "Your code") if row[2] == prefix + "remote"]
    assert remote[3] == f"{server.program}:{server.line_of('upstream')}" and "sleep" in remote[5]
    waits = "select|join|Queue#pop"
    assert not re.search(waits, table(text, "All code")[0][4])
    assert re.search(waits, profile.report("--view", "flat", "--idle", "--limit", "10"))


@pytest.mark.statistical(only_bounds=True)
def test_sql_keeps_idle_time_and_gives_the_summarys_share_without_it(served):
    profile, _, prefix, _ = served
    assert profile.value("select sum(time_ns) from states where state = 'idle'") > 0
    everything = "select sum(self_ns) from functions where function != '(profiler)'"
    [whole] = query(profile, everything, "--no-idle", "--stage", "steady")
    action = f"select total_ns from functions where function = '{prefix}index'"
    [total] = query(profile, action, "--stage", "steady")
    assert table(profile.report(), "Your code")[0][0] == f"{int(total) / int(whole):.1%}"


def test_loading_the_application_is_start_up_and_its_requests_are_not(served):
    profile, server, prefix, _ = served
    assert re.search(r"^Start-up: ", profile.report(), re.MULTILINE)
    own = f"select replace(function, ' ', '_') from functions where file like '%{server.program}'"
    startup, steady = (query(profile, own, "--stage", stage) for stage in ("startup", "steady"))
    assert startup and prefix + "index" in steady
    assert not set(startup) & set(steady)


def test_the_tree_has_the_action_near_its_top_under_all_workers(served):
    profile, _, prefix, _ = served
    rows = profile.report("--view", "tree", "--stage", "steady").splitlines()[2:]
    assert re.search(r"\d threads ", rows[0])
    assert any(f" {prefix}index " in row for row in rows[:8])
    apart = profile.report("--view", "tree", "--stage", "steady", "--per-thread", "--unfold")
    assert " of pid " in apart and "(+" not in apart


def test_threads_and_processes_keep_their_ids_under_a_filter(served):
    profile = served[0]
    last = profile.value("select max(id) from processes")
    sql = f"select id, process, os_thread from threads where process = {last}"
    assert query(profile, sql, "--process", last) == query(profile, sql) != []
    thread = query(profile, sql)[0]
    chosen = ("--process", last, "--thread", thread)
    assert query(profile, "select distinct thread from nodes", *chosen) == [thread]
