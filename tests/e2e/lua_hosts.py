"""Runs Debian's Redis and HAProxy, each on a Unix socket in a folder of the test's own."""

import contextlib
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import DEPS, VMSCOPE, Profile

HOSTS = DEPS / "lua-hosts/usr"
PATIENCE = 120

SCRIPT = """local function slow(n)
    local h = 0 for i = 1, n do h = (h * 31 + i) % 1000003 end return h
end
redis.call("set", "key", 1)
return slow(tonumber(ARGV[1]))"""

LIBRARY = """#!lua name=shop
local function crunch(n) local h = 0 for i = 1, n do h = (h * 31 + i) % 1000003 end return h end
redis.register_function("price", function(keys, arguments)
    redis.call("get", "key")
    return crunch(tonumber(arguments[1]))
end)"""

ACTION = """local function slow_hash(text)
    local h = #text
    for i = 1, 600000 do h = (h * 31 + i) % 1000003 end
    return h
end
core.register_action("tag", {"http-req"}, function(txn)
    local path = txn.sf:path()
    txn:set_var("txn.tag", slow_hash(path) .. path:upper())
end)"""

HAPROXY_CONFIGURATION = """
global
    nbthread 2
    maxconn 64
    tune.lua.session-timeout {timeout}
    {load} app.lua
defaults
    mode http
    timeout client 120s
    timeout connect 120s
    timeout server 120s
frontend web
    bind unix@{folder}/socket
    http-request lua.tag
    http-request return status 200 content-type text/plain lf-string "%[var(txn.tag)]"
"""


@dataclass
class Host:
    process: subprocess.Popen[bytes]
    folder: Path

    @property
    def profile(self) -> Profile:
        return Profile(self.folder / "profile.vms")

    def connect(self) -> socket.socket:
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(PATIENCE)
        try:
            client.connect(f"{self.folder}/socket")
        except OSError:
            client.close()
            raise
        return client

    def send(self, *words: object) -> socket.socket:
        """Sends Redis a command, and gives the connection that its reply will come on."""
        client = self.connect()
        parts = [str(word).encode() for word in words]
        client.sendall(
            b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)
        )
        return client

    def ask(self, *words: object) -> str:
        return reply_on(self.send(*words))

    def get(self, path: str) -> str:
        """HAProxy's status and body."""
        with self.connect() as client, client.makefile("rb") as stream:
            client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            head, _, body = stream.read().decode().partition("\r\n\r\n")
        return f"{head.split()[1]} {body}"


def reply_on(client: socket.socket) -> str:
    """A reply of Redis that is no list."""
    with client, client.makefile("rb") as stream:
        line = stream.readline()
        is_bulk = line.startswith(b"$") and not line.startswith(b"$-")
        return (stream.read(int(line[1:])) if is_bulk else line.rstrip()).decode()


def under_run(*options: str) -> list[str]:
    return [str(VMSCOPE), "run", "-q", "-o", "profile.vms", *options, "--"]


@contextlib.contextmanager
def _serve(folder: Path, command: Sequence[str]) -> Iterator[Host]:
    (folder / "socket").unlink(missing_ok=True)
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        host = Host(process, folder)
        try:
            while True:
                if process.poll() is not None:
                    raise RuntimeError((folder / "log").read_text())
                with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                    host.connect().close()
                    break
                time.sleep(0.01)
            yield host
        finally:
            process.send_signal(signal.SIGTERM)
    if process.returncode not in (0, -signal.SIGTERM, 128 + signal.SIGTERM):
        raise RuntimeError(f"exited with {process.returncode}\n{(folder / 'log').read_text()}")


def redis(
    folder: Path, before: Sequence[str] = (), busy_ms: int = 100000
) -> contextlib.AbstractContextManager[Host]:
    """`before` is a command that runs the server."""
    options = f"--port 0 --unixsocket socket --busy-reply-threshold {busy_ms} --hz 100 --save"
    return _serve(folder, [*before, f"{HOSTS}/bin/redis-server", *options.split(), ""])


def haproxy(
    folder: Path,
    source: str,
    before: Sequence[str] = (),
    load: str = "lua-load",
    timeout: str = "100s",
    options: Sequence[str] = (),
) -> contextlib.AbstractContextManager[Host]:
    """Runs the action `tag` of `source` for each request, and replies with `txn.tag`."""
    (folder / "app.lua").write_text(source)
    (folder / "haproxy.cfg").write_text(
        HAPROXY_CONFIGURATION.format(load=load, timeout=timeout, folder=folder)
    )
    return _serve(folder, [*before, f"{HOSTS}/sbin/haproxy", "-db", *options, "-f", "haproxy.cfg"])
