"""Runs Debian's nginx with its Lua module, on a port of the loopback interface."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, DEPS

NGINX = DEPS / "nginx/usr"

CONFIGURATION = """
load_module {root}/lib/nginx/modules/ndk_http_module.so;
load_module {root}/lib/nginx/modules/ngx_http_lua_module.so;
daemon off;
{user}
pid nginx.pid;
error_log error.log;
worker_processes {workers};
worker_rlimit_nofile 4096;
events {{ worker_connections 2048; }}
http {{
  access_log off;
  client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
  uwsgi_temp_path temporary; scgi_temp_path temporary;
  lua_package_path "{folder}/?.lua;{share}/lua/5.1/?.lua;{share}/luajit-2.1.0-beta3/?.lua";
  lua_package_cpath "{build}/lib/vmscope/luajit/2.1/?.so";
  init_by_lua_block {{ {start} PORT = {port} app = require "app" }}
  server {{
    listen 127.0.0.1:{port};
    {locations}
  }}
}}
"""


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    master: int

    def get(self, path: str) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serve(
    folder: Path,
    locations: str,
    options: str | None,
    workers: int = 1,
    user: str = "root",
    before: Sequence[str | Path] = (),
) -> Iterator[Server]:
    """Serves `folder`/app.lua. It records to nginx.vms there, unless `options` is None.

    Under root, workers become `user`. Another user may be unable to read the source, for its names.
    `before` is a command that runs nginx.
    """
    port = free_port()
    start = f'require("vmscope").start {{output = "{folder}/nginx.vms", {options}}}'
    (folder / "nginx.conf").write_text(
        CONFIGURATION.format(
            root=NGINX,
            share=NGINX / "share",
            build=BUILD,
            folder=folder,
            user=f"user {user};" if os.geteuid() == 0 else "",
            workers=workers,
            start="" if options is None else start,
            port=port,
            locations=locations.replace("PORT", str(port)),
        )
    )
    command = [f"{NGINX}/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]
    libraries = {
        "LD_LIBRARY_PATH": f"{NGINX}/lib/x86_64-linux-gnu",
        "LUA_PATH": f"{NGINX}/share/luajit-2.1.0-beta3/?.lua",
    }
    pid_file = folder / "nginx.pid"
    with subprocess.Popen([*before, *command], env=os.environ | libraries) as process:
        try:
            while not (pid_file.exists() and pid_file.read_text()):
                if process.poll() is not None:
                    raise RuntimeError((folder / "error.log").read_text())
                time.sleep(0.01)
            yield Server(process, port, int(pid_file.read_text()))
        finally:
            process.send_signal(signal.SIGTERM)
    if process.returncode:
        raise RuntimeError(f"nginx exited with {process.returncode}")
