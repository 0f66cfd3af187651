"""The rules for idleness, against the servers and pools that they name."""

import re
import shutil
import time

import pytest
from harness import PYTHONS, record, vmscope
from servers.serving import PROGRAMS, Server, load, serving

PYTHON = PYTHONS["3.11"]
GUNICORN = ("/usr/bin/gunicorn", "--bind=unix:socket", "waiter")
UVICORN = (PYTHON, "-m", "uvicorn", "--lifespan=off", "--uds=socket", "waiter:asgi")
PYTHON_SERVERS = {
    "gunicorn-gthread": (*GUNICORN, "--threads=3"),
    "gunicorn-gevent": (*GUNICORN, "--worker-class=gevent"),
    "uvicorn": (*UVICORN, "--loop=asyncio"),
    "uvicorn-workers": (*UVICORN, "--workers=2"),
    "waitress": ("/usr/bin/waitress-serve", "--unix-socket=socket", "waiter:application"),
    "socketserver": (PYTHON, "waiter.py", "socketserver"),
    "runserver": (PYTHON, "waiter.py", "runserver", "PORT"),
}
RUBY_SERVERS = {
    "puma": ("/usr/bin/puma", "-b", "unix://socket", "waiter.ru"),
    "unicorn": ("/usr/bin/unicorn", "-l", "unix:socket", "waiter.ru"),
    "webrick": ("/usr/bin/rackup", "-s", "webrick", "-o", "127.0.0.1", "-p", "PORT", "waiter.ru"),
}
SERVERS = {name: Server("waiter.py", command) for name, command in PYTHON_SERVERS.items()} | {
    name: Server("waiter.ru", command) for name, command in RUBY_SERVERS.items()
}
REST = 1.5


def waits(profile):
    """Seconds by function, of the waits after start-up that reports count."""
    sql = """select function, sum(time_ns) / 1e9 from states
             where state in ('blocked', 'lock') group by 1"""
    rows = vmscope("query", profile.path, sql, "--no-idle", "--stage", "steady").stdout
    pairs = (row.split("\t") for row in rows.splitlines())
    return {name.removeprefix("#<Rack::Builder>."): float(seconds) for name, seconds in pairs}


@pytest.mark.statistical
@pytest.mark.parametrize("name", SERVERS)
def test_a_server_at_rest_is_idle_and_a_request_that_waits_is_not(tmp_path, name):
    with serving(tmp_path, SERVERS[name]) as profile:
        load(tmp_path, ["/remote"], 3, clients=1)
        time.sleep(REST)
    counted = waits(profile)
    assert profile.value("select sum(time_ns) from states where state = 'idle'") > REST * 0.9e9
    # Under gevent, a sleep suspends a task and no thread.
    if name != "gunicorn-gevent":
        assert counted.pop("answer") > 0.25
    assert max(counted.values(), default=0) < REST / 2, counted


@pytest.mark.statistical
@pytest.mark.parametrize("pool", ["threads", "processes", "pool"])
def test_only_the_worker_counts_while_a_pool_runs_one_job(tmp_path, pool):
    shutil.copy(PROGRAMS / "waiter.py", tmp_path)
    counted = waits(record(tmp_path, [PYTHON, "waiter.py", pool]))
    assert counted.pop("answer") > 0.25
    assert max(counted.values(), default=0) < 0.2, counted


def test_xdist_is_idle_while_it_waits_for_tests_and_for_its_workers_to_end(tmp_path):
    (tmp_path / "test_one.py").write_text("def test_nothing(): pass")
    command = [PYTHON, "-m", "pytest", "-pxdist.plugin", "-n1"]
    profile = record(tmp_path, command, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    def waits_of_execnet(state):
        options = "-f", "folded", "-o", "-", "--state", state
        stacks = vmscope("export", profile.path, *options).stdout
        return re.findall(r"(?:terminate|Channel.receive).*(?:Condition.wait|waitpid)", stacks)

    assert waits_of_execnet("idle")
    assert waits_of_execnet("blocked") == []
