"""What the tests of getting into a process share."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, LUAJITS, LUAS, PYTHONS, RUBIES, VMSCOPE, execute

LUA_WORK = "function work() end for i = 1, 25 do work() end print('done')"
# Each calls `work` 25 times. Options of the runtime's go after the first word.
WORK = {
    "lua": [LUAS["5.4"], "-e", LUA_WORK],
    "luajit": [LUAJITS["debian"], "-e", LUA_WORK],
    "ruby": [RUBIES["3.1"], "-e", "def work; end; 25.times { work }; puts :done"],
    "python": [
        PYTHONS["3.11"],
        "-c",
        "def work(): pass\nfor _ in [0] * 25: work()\nprint('done')",
    ],
}
COUNT = ["--quiet", "--record=calls"]
AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "--preserve-env"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

LUA_HOST = """
    #include <lauxlib.h>
    #include <lualib.h>
    int main(void) {
        lua_State *L = luaL_newstate();
        OPEN;
        return luaL_dostring(L, "print('done')");
    }
"""


def compile_c(path, source, *flags, compiler="cc"):
    execute(compiler, "-x", "c", "-", "-x", "none", "-o", path, *flags, input=source)
    return path


def install(folder, *adapters):
    """A copy of the command with the loader, the scripts, and only the adapters named."""
    root = BUILD / "lib/vmscope"

    def others(parent, names):
        folders = {name: f"{Path(parent).name}/{name}" for name in names if name[0].isdigit()}
        return [name for name, adapter in folders.items() if adapter not in adapters]

    shutil.copytree(root, folder / "lib/vmscope", symlinks=True, ignore=others)
    return shutil.copy(VMSCOPE, folder)


@contextmanager
def public_folder():
    """One that other users can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)
