"""`python -m vmscope`, and the plugin for pytest."""

import pytest
from harness import BUILD, Profile

pytestmark = pytest.mark.pythons("3.11")

MODULE = {"PYTHONPATH": str(BUILD / "lib/vmscope/python"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
PYTEST = ("-m", "pytest", "-p", "vmscope.pytest_plugin")


def test_the_module_profiles_a_script_and_is_the_command(python):
    python.script("import sys, time\ntime.sleep(0.1)\nprint(sys.argv[1:])\nsys.exit(3)")
    run = python.run("-m", "vmscope", "app.py", "--help", env=MODULE, status=3)
    assert run.stdout == "['--help']\n"
    assert "time.sleep" in python.run("-m", "vmscope", "report", "vmscope.vms", env=MODULE).stdout


@pytest.mark.parametrize("features", ["samples", "calls"])
def test_each_test_is_a_region_that_holds_its_work(python, features):
    source = """
        import time

        def nap():
            time.sleep(0.1)

        def test_slow():
            nap()

        def test_wrong():
            assert 1 == 2
        """
    python.script(source, "test_app.py")
    run = python.run(
        *PYTEST, "--vmscope=t.vms", f"--vmscope-record={features}", env=MODULE, status=1
    )
    assert "1 failed, 1 passed" in run.stdout and "run_in_region" not in run.stdout
    profile = Profile(python.folder / "t.vms")
    names = profile.rows("select name from regions order by 1")
    assert names == [("test_app.py::test_slow",), ("test_app.py::test_wrong",)]
    assert "nap" in profile.report("--region", "*test_slow", "--view", "tree")
