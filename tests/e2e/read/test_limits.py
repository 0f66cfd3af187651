import os
import resource
import subprocess

from harness import VMSCOPE, vmscope


def within(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def test_too_many_nodes_are_refused_before_any_is_built(written):
    path = written("claim", "51").path
    result = vmscope("report", path, status=1, preexec_fn=within(150))
    assert result.stderr == f"vmscope: {path} is past the limit of 50 million nodes\n"


def test_a_profile_too_large_for_the_memory_cap_is_refused(written):
    path = written("nodes", "1000000").path
    [line] = vmscope("report", path, status=1, preexec_fn=within(150)).stderr.splitlines()
    assert "is too large for the" in line


def test_a_report_takes_at_most_300_bytes_per_node(written):
    nodes = 1_000_000
    path = written("nodes", str(nodes)).path
    with subprocess.Popen([VMSCOPE, "report", path], stdout=subprocess.DEVNULL) as report:
        _, status, usage = os.wait4(report.pid, 0)
    assert status == 0
    assert usage.ru_maxrss * 1024 <= 300 * nodes
