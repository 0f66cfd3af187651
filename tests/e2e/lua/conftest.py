import pytest
from lua_runtimes import EVERY_LUA, PUBLIC_API, RUNTIMES, STOCK, Lua


def _lua(request, tmp_path):
    name, _, route = request.param.partition("-")
    extra_env = PUBLIC_API if route == "public" else {}
    return Lua(name, tmp_path, *RUNTIMES[name], extra_env=extra_env)


@pytest.fixture(params=STOCK)
def lua(request, tmp_path):
    """Each stock Lua. A name such as "5.4-public" keeps the adapter to the public API."""
    return _lua(request, tmp_path)


@pytest.fixture(params=EVERY_LUA)
def any_lua(request, tmp_path):
    """Each runtime that shares the Lua module and its function names."""
    return _lua(request, tmp_path)


@pytest.fixture(params=[*EVERY_LUA, *(f"{version}-public" for version in STOCK)])
def any_route(request, tmp_path):
    """Those, and each stock Lua again through its public API alone."""
    return _lua(request, tmp_path)
