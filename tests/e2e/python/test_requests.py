"""Requests are regions, named by route."""

import statistics
from collections import defaultdict
from pathlib import Path

import pytest
from harness import DEPS
from servers.serving import Server, load, serving

every_mode = pytest.mark.parametrize("features", [None, "calls", "calls,live,trace"])


def shop(loop):
    command = [DEPS / "python-servers/bin/python", "-m", "uvicorn", "--uds", "socket"]
    program = Path(__file__).parent / "programs/shop.py"
    return Server(program, (*command, "--no-access-log", "--loop", loop, "shop:app"))


def counts(profile):
    return dict(profile.rows("select name, count from regions"))


@pytest.fixture(scope="module", params=["asyncio", "uvloop"])
def loaded_shop(request, tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("shop"), shop(request.param)
    with serving(folder, server) as profile:
        load(folder, [f"/{kind}/{n}" for n in range(12) for kind in ("stock", "invoice")], 1, 4)
        load(folder, ["/report"], 8)
    return server, profile


def test_each_route_has_the_count_that_was_sent(loaded_shop):
    assert counts(loaded_shop[1]) == {
        "GET /ping": 1,
        "GET /stock/{item}": 12,
        "GET /invoice/{number}": 12,
        "GET /report": 8,
    }


def test_the_summary_names_the_line_that_awaits_and_the_line_that_blocks(loaded_shop):
    server, profile = loaded_shop
    summary = profile.report()
    for marker in ("the slow upstream", "blocks the loop"):
        assert f"shop.py:{server.line_of(marker)}" in summary
    assert "GET /stock/{item}" in summary


def test_latencies_are_those_that_the_application_measures(loaded_shop):
    profile, measured = loaded_shop[1], defaultdict(list)
    for line in (profile.path.parent / "latencies").read_text().splitlines():
        measured[line.split()[0]].append(int(line.split()[1]))
    for kind in ("stock", "invoice"):
        [found] = profile.rows(f"select total_ns, p50_ns from regions where name like '%{kind}%'")
        truth = sum(measured[kind]), statistics.median_low(measured[kind])
        assert found == pytest.approx(truth, rel=0.1)


@pytest.mark.statistical(only_bounds=True)
def test_an_endpoint_that_runs_in_a_thread_has_its_cpu_time(loaded_shop):
    assert loaded_shop[1].value("select cpu_ns from regions where name = 'GET /report'") > 0.1e9


@pytest.mark.statistical
def test_the_slowest_requests_show_the_path_that_one_in_a_hundred_takes(tmp_path):
    with serving(tmp_path, shop("uvloop")) as profile:
        load(tmp_path, ["/price"], 300, clients=1)
    assert profile.rows(
        "select rank, state from instances join instance_parts on instance = instances.id"
        " where function = 'refill_cache' and time_ns > 5e7 order by 1, 2"
    ) == [(rank, state) for rank in (1, 2, 3) for state in ("await", "blocked")]
    assert "refill_cache" in profile.report("--view", "regions")


CALL_WSGI = """
        import io
        def get(path, method="GET"):
            environment = {"REQUEST_METHOD": method, "PATH_INFO": path, "wsgi.input": io.BytesIO(),
                           "SERVER_NAME": "localhost", "SERVER_PORT": "80",
                           "wsgi.url_scheme": "http", "wsgi.errors": io.StringIO()}
            list(application(environment, lambda status, *rest: print(status)))
"""
CALL_ASGI = """
        import asyncio
        async def ask(path, method):
            messages = asyncio.Queue()
            messages.put_nowait({"type": "http.request"})
            async def send(message): print(message.get("status"))
            scope = {"type": "http", "method": method, "path": path, "headers": [],
                     "query_string": b"", "server": ("localhost", 80)}
            try: await application(scope, messages.get, send)
            except KeyError: print("raised")
        def get(path, method="GET"): asyncio.run(ask(path, method))
"""
REQUESTS = """
        for n in range(3): get(f"/orders/{n}"), get(f"/missing/{n}")
        get("/orders/1", "POST"), get("/broken"), get("/missing", "MADE-UP")
"""
DJANGO = """
        import time
        from django.conf import settings
        from django.http import HttpResponse
        from django.urls import include, path, re_path
        def only_sync(get_response): return lambda request: get_response(request)
        def order(request, number): return HttpResponse(time.sleep(0.03))
        def broken(request): raise KeyError
        urlpatterns = [path("orders/", include([path("<int:number>", order)])),
                       re_path("^broken$", broken)]
        settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test",
                           MIDDLEWARE=["__main__.only_sync"])
"""
FLASK = """
        import flask, time
        application = flask.Flask(__name__)
        @application.route("/orders/<int:number>", methods=["GET", "POST"])
        def order(number): return str(time.sleep(0.03))
        @application.route("/broken")
        def broken(): raise KeyError
"""
STARLETTE = """
        import time
        from starlette.applications import Starlette
        from starlette.responses import Response
        from starlette.routing import Mount, Route
        def order(request): return Response(time.sleep(0.03))
        async def broken(request): raise KeyError
        orders = Starlette(routes=[Route("/{number}", order, methods=["GET", "POST"])])
        application = Starlette(routes=[Mount("/orders", orders), Route("/broken", broken)])
"""


def check_routes(python, features, source, route):
    script = python.script(source + REQUESTS)
    profile = python.record([script], *(["--record", features] if features else []))
    assert counts(profile) == {
        f"GET {route}": 3,
        f"POST {route}": 1,
        "GET /broken": 1,
        "GET (no route)": 3,
        "OTHER (no route)": 1,
    }
    assert profile.of(f"GET {route}", "total_ns") > 0.045e9
    assert profile.losses == []
    assert features or profile.run.stdout == python.run(script).stdout


@pytest.mark.pythons("3.11", "3.13+servers")
@pytest.mark.parametrize("features", [None, "calls"])
@pytest.mark.parametrize(
    "protocol, client", [("wsgi", CALL_WSGI), ("asgi", CALL_ASGI)], ids=["wsgi", "asgi"]
)
def test_djangos_routes(python, features, protocol, client):
    start = f"""
        from django.core.{protocol} import get_{protocol}_application
        application = get_{protocol}_application()
    """
    check_routes(python, features, DJANGO + start.rstrip(" ") + client, "/orders/<int:number>")


@pytest.mark.pythons("3.13+servers")
def test_flasks_routes(python):
    check_routes(python, None, FLASK + CALL_WSGI, "/orders/<int:number>")


@pytest.mark.pythons("3.13+servers")
@every_mode
def test_starlettes_routes(python, features):
    check_routes(python, features, STARLETTE + CALL_ASGI, "/orders/{number}")


@pytest.mark.pythons("3.13+servers")
def test_observed_methods_pass_for_the_frameworks_own(python):
    script = python.script("""
        import copy, functools, inspect, pickle, traceback, weakref
        from unittest import mock
        from starlette.routing import Route
        from werkzeug.routing import Map
        handle = Route.handle
        print(*map(inspect.iscoroutinefunction, [handle, Route("/", id).handle]))
        print(inspect.isfunction(handle), inspect.signature(handle), len(inspect.getsource(handle)))
        print(copy.deepcopy(handle) is pickle.loads(pickle.dumps(handle)) is weakref.ref(handle)())
        print(functools.wraps(handle)(lambda: 0).__qualname__, handle.__module__, handle.__doc__)
        with mock.patch.object(Route, "handle", autospec=True): print(callable(Route.handle))
        try: Map([]).bind("localhost").match("/")
        except Exception as error:
            print([f.name for f in traceback.extract_tb(error.__traceback__)])
    """)
    assert python.record([script]).run.stdout == python.run(script).stdout
