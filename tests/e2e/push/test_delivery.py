"""A server that is down, slow or unwilling costs no profile, and never harms the program."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import LUAS, PYTHONS, VMSCOPE, execute, vmscope
from pyroscope_stand_in import DISCONNECT, HANG, StandIn

SPIN = "local stop = os.clock() + 0.05 while os.clock() < stop do end"
BRIEF = (LUAS["5.4"], "-e", f"{SPIN} print('done') os.exit(3, true)")
SERVICE = (PYTHONS["3.11"], Path(__file__).parent / "programs/until_told.py")
VARIABLE = "VMSCOPE_PUSH_CREDENTIALS"


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


def run_briefly(folder, url, *options, **more):
    run = vmscope("run", "-o", folder, "--push", url, *options, "--", *BRIEF, status=3, **more)
    assert run.stdout == "done\n"
    return run.stderr


@contextmanager
def service(folder, url, *options):
    """Its messages are in `folder`/log, and its profiles in `folder`/out."""
    command = [VMSCOPE, "run", "-o", folder / "out", "--rotate", "1", "--push", url, *options]
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(
            [*command, "--", *SERVICE], stdin=subprocess.PIPE, stderr=log, start_new_session=True
        ) as run,
    ):
        yield run


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def waiting(folder):
    return sorted(folder.glob(".vmscope-push/*"))


def stretches(server):
    return [pushed.start_ns for pushed in server.accepted if pushed.labels["__name__"] == "wall"]


def test_failures_are_retried_with_backoff_and_reported_once(server, tmp_path):
    server.faults = [DISCONNECT, (503, "no ingesters")]
    with service(tmp_path, server.listen().url):
        wait_until(lambda: server.accepted)
    (first, _, body), (second, _, again), (third, _, _) = server.requests[:3]
    assert body == again and second - first >= 0.5 and third - second >= 1
    assert stretches(server) == sorted(set(stretches(server)))
    assert len(stretches(server)) >= len(list(tmp_path.glob("out/*.vms"))) - 1 >= 1
    log = (tmp_path / "log").read_text()
    assert log.count("profiles wait on disk") == log.count("takes profiles again") == 1
    assert not waiting(tmp_path / "out")


def test_a_rate_limit_is_obeyed_and_keep_loses_nothing(server, tmp_path):
    server.faults = [(429, "push rate limit exceeded", {"Retry-After": 2})]
    written = set()

    def three_have_arrived():
        written.update(tmp_path.glob("out/*.vms"))
        return len(stretches(server)) >= 3

    with service(tmp_path, server.listen().url, "--keep", "1"):
        wait_until(three_have_arrived)
    assert server.requests[1][0] - server.requests[0][0] >= 2
    assert server.requests[1][2] == server.requests[0][2]
    # The last stretch may be too short for a sample.
    assert len(stretches(server)) >= len(written) - 1
    assert len(list(tmp_path.glob("out/*.vms"))) == 1
    assert "HTTP 429: push rate limit exceeded" in (tmp_path / "log").read_text()


def test_the_next_run_sends_what_waits_but_only_to_the_same_tenant(server, tmp_path):
    messages = run_briefly(tmp_path, server.url)
    assert "cannot reach" in messages and "for the next run: 2" in messages
    assert {path.stat().st_mode & 0o777 for path in waiting(tmp_path)} == {0o600}
    run_briefly(tmp_path, server.listen().url, "--push-tenant", "other")
    assert [headers["X-Scope-OrgID"] for _, headers, _ in server.requests] == ["other"] * 2
    run_briefly(tmp_path, server.url)
    assert len(set(stretches(server))) == 3 and not waiting(tmp_path)


def test_a_full_queue_drops_its_oldest(server, tmp_path):
    run_briefly(tmp_path, server.url, "--push-queue", "8K")
    oldest = waiting(tmp_path)
    for path in oldest:
        path.rename(path.with_name(path.name.replace("vmscope-2", "vmscope-1")))
    messages = run_briefly(tmp_path, server.url, "--push-queue", "8K")
    assert "dropped from the full queue: 2" in messages
    assert [path.name[:9] for path in waiting(tmp_path)] == ["vmscope-2"] * 2


def test_a_server_that_hangs_does_not_keep_the_command(server, tmp_path):
    server.lasting_fault = HANG
    assert "for the next run: 2" in run_briefly(tmp_path, server.listen().url)
    assert len(server.requests) == 1 and len(waiting(tmp_path)) == 2


def test_a_refusal_is_reported_once_and_not_retried(server, tmp_path):
    server.faults = [(400, f"labels '{name}' are\x1b too old by {len(name)}s") for name in "ab"]
    messages = run_briefly(tmp_path, server.listen().url)
    assert messages.count("too old") == 1 and "(HTTP 400): labels 'a' are\\x1b too" in messages
    assert "requests that the server refused: 2" in messages
    assert len(server.requests) == 2 and not waiting(tmp_path)


def test_a_redirection_is_not_followed(server, tmp_path):
    with StandIn().listen() as other:
        server.lasting_fault = (307, "moved", {"Location": other.url})
        assert "HTTP 307" in run_briefly(tmp_path, server.listen().url)
    assert not other.requests and waiting(tmp_path)


def test_a_signal_for_the_whole_group_leaves_time_for_the_last_profile(server, tmp_path):
    with service(tmp_path, server.listen().url) as run:
        wait_until(lambda: server.accepted)
        os.killpg(run.pid, signal.SIGTERM)
        assert run.wait() == -signal.SIGTERM
    assert len(stretches(server)) >= 2 and "push:" not in (tmp_path / "log").read_text()


def test_a_sender_that_dies_is_replaced(server, tmp_path):
    with service(tmp_path, server.listen().url) as run:
        wait_until(lambda: server.accepted)
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        [sender] = (n for n in children if Path(f"/proc/{n}/comm").read_text() == "vmscope-push\n")
        os.kill(int(sender), signal.SIGKILL)
        before = len(server.accepted)
        wait_until(lambda: len(server.accepted) > before + 2)
    assert run.returncode == 0


def test_the_certificate_and_its_name_are_verified(tmp_path):
    def push_to(name, *, is_trusted):
        certificate, key = tmp_path / "certificate", tmp_path / "key"
        execute(
            *"openssl req -x509 -newkey ed25519 -nodes -subj /CN=stand-in -addext".split(),
            *(f"subjectAltName={name}", "-keyout", key, "-out", certificate),
        )
        with StandIn().listen(certificate, key) as server:
            options = ("--push-ca", certificate) if is_trusted else ()
            messages = run_briefly(tmp_path / "out", server.url, *options)
        return bool(server.requests), "SSL" in messages

    assert push_to("IP:127.0.0.1", is_trusted=True) == (True, False)
    assert push_to("IP:127.0.0.1", is_trusted=False) == (False, True)
    assert push_to("DNS:stand-in", is_trusted=True) == (False, True)


def test_credentials_reach_the_server_and_nothing_else(server, tmp_path):
    server.authorization = "Basic bWU6aHVudGVyMg=="
    look = 'env; cat /proc/$PPID/environ /proc/$PPID/cmdline; exec "$@"'
    command = ("run", "-o", tmp_path, "--push", server.listen().url, "--", "sh", "-c", look, "sh")
    right = vmscope(*command, *BRIEF, env={VARIABLE: "me:hunter2"}, status=3)
    assert server.accepted and "PATH=" in right.stdout
    wrong = vmscope(*command, *BRIEF, env={VARIABLE: "hunter3"}, status=3)
    assert wrong.stderr.count("HTTP 401: who is Bearer ***?") == 1 and waiting(tmp_path)
    assert "hunter" not in right.stdout + right.stderr + wrong.stdout + wrong.stderr
    assert not any(b"hunter" in path.read_bytes() for path in tmp_path.rglob("*vmscope-2*"))


def test_a_file_of_credentials_is_read_again(server, tmp_path):
    server.authorization = "Bearer new"
    (tmp_path / "token").write_text("old\n")
    with service(tmp_path, server.listen().url, "--push-credentials", tmp_path / "token"):
        wait_until(lambda: server.requests)
        (tmp_path / "token").write_text("new\n")
        wait_until(lambda: server.accepted)
    assert server.requests[0][1]["Authorization"] == "Bearer old"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--push http://me:hunter2@{host}", "no credentials in its URL"),
        ("--push http://{host}/?key=hunter2", "has no query"),
        ("--push {host}", "starts with http"),
        ("--push-tenant a", "need --push"),
        ("--push http://{host} --push-tenant a/b", "--push-tenant takes"),
        ("--push http://{host} --push-queue 1X", "takes a size"),
        ("--push http://{host} --push-credentials missing", "regular file"),
        ("--push https://{host} --push-ca missing", "can be read"),
        ("--push http://{host} --label __name__=a", "the server's own"),
        ("--push http://{host} --label a.b=1 --label a_b=2", "same as another"),
        ("--push http://{host}" + "".join(f" --label a{n}=1" for n in range(25)), "at most 24"),
    ],
    ids=lambda text: text[:40],
)
def test_wrong_options_are_refused_before_the_program_starts(server, tmp_path, options, complaint):
    words = options.format(host=server.url.removeprefix("http://")).split()
    run = vmscope("run", *words, "--", *BRIEF, status=2, cwd=tmp_path)
    assert complaint in run.stderr and "hunter" not in run.stderr and not run.stdout


def test_the_command_itself_does_not_load_libcurl():
    needed = execute("readelf", "--dynamic", VMSCOPE).stdout
    assert "libc.so" in needed and "curl" not in needed
