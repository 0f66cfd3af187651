"""--push through a proxy. libcurl takes any name under .localhost for the loopback interface, while
the command takes it for another machine, so nothing here can reach one."""

import select
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import LUAS, execute, vmscope
from pyroscope_stand_in import StandIn

HOST = "pyroscope.localhost"
SPIN = "local stop = os.clock() + 0.05 while os.clock() < stop do end"


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.seen += self.raw_requestline + bytes(self.headers)
        self.send_response(self.server.status)
        self.end_headers()
        if self.server.status != 200:
            return
        with socket.create_connection(self.server.target) as upstream:
            other = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                self.server.seen += data
                other[source].sendall(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def proxy_to(target):
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.target, proxy.status, proxy.seen = target.server_address, 200, b""
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@pytest.fixture
def setting(tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    execute(
        *"openssl req -x509 -newkey ed25519 -nodes -subj /CN=stand-in -addext".split(),
        *(f"subjectAltName=DNS:{HOST},IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )

    def push(host):
        url = f"https://{host}:{server.server_port}"
        options = "-o", tmp_path / "out", "--push", url, "--push-ca", certificate
        variables = dict.fromkeys(("no_proxy", "NO_PROXY"), "") | {
            "https_proxy": f"http://127.0.0.1:{proxy.server_port}",
            "VMSCOPE_PUSH_CREDENTIALS": "hunter2",
        }
        return vmscope("run", *options, "--", LUAS["5.4"], "-e", SPIN, env=variables).stderr

    with StandIn().listen(certificate, key) as server, proxy_to(server) as proxy:
        server.authorization = "Bearer hunter2"
        yield server, proxy, push


def test_profiles_wait_for_a_proxy_that_refuses_and_it_never_sees_the_credentials(setting):
    server, proxy, push = setting
    proxy.status = 407
    assert "407" in push(HOST) and not server.requests
    proxy.status = 200
    push(HOST)
    assert len({pushed.start_ns for pushed in server.accepted}) == 2
    assert f"CONNECT {HOST}:".encode() in proxy.seen and b"hunter2" not in proxy.seen


def test_this_machine_is_reached_without_the_proxy(setting):
    server, proxy, push = setting
    push("127.0.0.1")
    assert server.accepted and not proxy.seen
