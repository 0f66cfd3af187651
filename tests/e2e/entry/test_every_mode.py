"""All that `doctor` lists can be recorded at once. scripts/sanitize runs this too."""

import re
from pathlib import Path

import pytest
from harness import JAVAS, RAKU, record, vmscope


def check_all_modes(folder, command, title, output):
    heading, listing = vmscope("doctor", command[0]).stdout.split("can record:")
    assert title in heading
    supported = re.findall(r"\w+", listing.split("by default")[0])
    assert {"samples", "alloc", "gc", "jit"} <= set(supported)
    profile = record(folder, command, "--quiet", "--record", ",".join(supported))
    assert (profile.run.stdout, profile.run.stderr) == (output, "")
    assert profile.value("select sum(count) from allocations") > 0


@pytest.mark.parametrize("version", JAVAS)
def test_every_mode_of_a_jvm_leaves_its_output_alone(tmp_path, compiled, version):
    command = [JAVAS[version], "-cp", compiled.path.parent, "Busy"]
    check_all_modes(tmp_path, command, f"HotSpot {version}", "27777000\n")


def test_every_mode_of_moarvm_leaves_its_output_alone(tmp_path):
    command = [RAKU, Path(__file__).parent / "programs/busy.raku"]
    check_all_modes(tmp_path, command, "MoarVM", "44400\n")
