import re

import pytest


def outcomes(output):
    return re.findall(r"^(test\w* \(\S+\))(?:\n.*)? \.\.\. (ok|FAIL|ERROR|skipped)", output, re.M)


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.pythons("3.11")
@pytest.mark.parametrize("suite", ["test_json", "test_generators", "test_threading"])
@pytest.mark.parametrize("features", ["calls,samples,gc,locks,live", "native,live"])
def test_cpythons_own_tests_end_as_they_do_unprofiled(python, suite, features):
    arguments = ["-m", "unittest", "-v", f"test.{suite}"]
    plain = python.run(*arguments, status=None)
    profile = python.record(arguments, "--record", features, status=plain.returncode)
    assert len(outcomes(plain.stderr)) > 10
    assert outcomes(profile.run.stderr) == outcomes(plain.stderr)
    assert profile.run.stderr.splitlines()[-1] == plain.stderr.splitlines()[-1]
    assert profile.of("TestCase.run", "total_ns") > 0
