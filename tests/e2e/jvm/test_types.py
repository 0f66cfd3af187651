"""Receiver types, from the profiles that HotSpot keeps for its compilers."""

import pytest
from attaching import attached, running, traces_in, wait_until
from harness import JAVAS, vmscope
from java_programs import PROGRAMS, java_command, record_java

TYPES = ["--record", "samples,jit,types"]
# Each method keeps a frame of its own, so that its time is not mistaken for that of main.
FLAGS = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shapes::of*", "-Xbatch"]


@pytest.fixture(scope="module", params=JAVAS)
def profile(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    flags = [*FLAGS, "-Drounds=500000"]  # Findings need enough samples.
    return record_java(folder, request.param, "Shapes", flags=flags, options=TYPES)


def site_of(profile, method):
    """Its line's text, operand and state, and the share of each type and of the rest."""
    [(site, line, operand, state, total, other)] = profile.rows(
        "select id, site_line, operand, state, observations, other from sites "
        f"where function = 'Shapes.{method}'"
    )
    counts = dict(profile.rows(f"select type, count from site_types where site = {site}"))
    assert total == sum(counts.values()) + other > 1000
    shares = {name: count / total for name, count in (counts | {"other": other}).items() if count}
    text = (PROGRAMS / "Shapes.java").read_text().splitlines()[line - 1]
    return text.split("// ")[1], operand, state, shares


def test_a_call_with_one_type_is_monomorphic(profile):
    expected = "one type", "receiver of Shapes$Shape.area", "monomorphic", {"Shapes$Square": 1}
    assert site_of(profile, "ofOne") == expected


def test_a_call_with_two_types_has_the_share_of_each(profile):
    line, _, state, shares = site_of(profile, "ofTwo")
    assert (line, state) == ("two types", "polymorphic")
    assert shares == pytest.approx({"Shapes$Square": 2 / 3, "Shapes$Circle": 1 / 3}, abs=0.01)


def test_a_call_with_five_types_is_megamorphic_and_counts_the_rest(profile):
    line, _, state, shares = site_of(profile, "ofFive")
    assert (line, state) == ("five types", "megamorphic")
    assert sorted(shares.values()) == pytest.approx([0.2, 0.2, 0.6], abs=0.01)


def test_the_jit_view_and_the_findings_name_the_megamorphic_call(profile):
    assert "Megamorphic: Shapes.ofFive (Shapes.java:" in profile.report("--view", "jit")
    found = profile.rows("select function from findings where rule = 'megamorphic-site'")
    assert found == [("Shapes.ofFive",)]


@pytest.mark.parametrize("version", JAVAS)
def test_a_wider_profile_names_more_types(version, tmp_path):
    flags = [*FLAGS, "-XX:TypeProfileWidth=4"]
    profile = record_java(tmp_path, version, "Shapes", flags=flags, options=TYPES)
    *_, shares = site_of(profile, "ofFive")
    assert list(shares.values()) == pytest.approx([0.2] * 5, abs=0.01)


def test_a_vm_that_counts_no_receivers_says_so(tmp_path):
    flags = ["-XX:TieredStopAtLevel=1"]
    profile = record_java(tmp_path, "17", "Shapes", flags=flags, options=TYPES)
    assert "HotSpot has counted no receivers" in profile.run.stderr
    assert profile.rows("select * from sites") == []


def await_sites(profile):
    query = ["query", profile.path, "select id from sites"]
    wait_until(lambda: vmscope(*query, status=None).stdout, "the file has sites")


@pytest.mark.parametrize("version", JAVAS)
def test_each_attach_finds_the_types_that_were_counted_before_it(version, tmp_path):
    with running(*java_command(version, "Shapes", "wait", flags=FLAGS)) as program:
        totals = []
        for _ in range(2):
            with attached(tmp_path, program.pid, *TYPES, "--flush", "0.05") as profile:
                await_sites(profile)
            wait_until(lambda: "thread" not in traces_in(program.pid), "the agent has stopped")
            assert site_of(profile, "ofFive")[2] == "megamorphic"
            totals += profile.rows("select observations from sites where function like '%ofFive'")
            profile.path.unlink()
    assert totals[0] == totals[1]
