import contextlib
import signal
import socket
import subprocess
import urllib.request

import pytest
from harness import VMSCOPE, Profile


@contextlib.contextmanager
def uwsgi(python, *options):
    """Yields its address. Debian's uWSGI embeds Debian's Python."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        descriptor = listener.fileno()
        command = [VMSCOPE, "run", "--quiet", "-o", "profile.vms", "--", "uwsgi", "--master"]
        command += ["--plugin", "python3", "--http-socket", f"fd://{descriptor}"]
        command += ["--wsgi-file", "app.py", "--die-on-term", "--logto", "log", *options]
        server = subprocess.Popen(
            command, cwd=python.folder, env=python.whole_environment(), pass_fds=[descriptor]
        )
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.send_signal(signal.SIGTERM)
            server.wait(60)


@pytest.mark.statistical
@pytest.mark.pythons("3.11")
@pytest.mark.parametrize("options", [[], ["--threads", "3"]], ids=["processes", "threads"])
def test_workers_that_uwsgi_forks_from_c_are_sampled(python, options):
    python.script("""
        from support import spin
        def work(): spin(0.02)
        def application(environment, start):
            work()
            start("200 OK", [("Content-Length", "2")])
            return [b"ok"]
    """)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with uwsgi(python, "--processes", "2", *options) as address:
        for _ in range(20):
            direct.open(address, timeout=60).close()
    profile = Profile(python.folder / "profile.vms")
    assert profile.of("work", "total_cpu_ns") == pytest.approx(0.4e9, rel=0.15)
