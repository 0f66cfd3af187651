import re

import pytest
from exports.consumers import FORMATS, READERS, ROW_PER_STACK, export, exported
from exports.crafted import MS, Function, Node, craft

MANY = 100_000
HOSTILE = [
    b"bad \xff\xfe utf8",
    b"quo\"te's\\",
    b"tab\there",
    b"new\nline\r",
    b"fn=(1) x\ncalls=9 9",
    b"semi;colon",
    b"\x1b[31mred\x07",
    b"</script><b>",
    b"Array<T>#[](a, b)",
    b"%s%n",
    b"ends in 12",
    b"(7) number",
    "smile\U0001f600".encode(),
    "naïve\u202e".encode(),
]


@pytest.fixture(scope="module")
def deep_and_wide(tmp_path_factory):
    """One stack of 100,000 frames, each a function of its own."""
    nodes = [Node(n, Function(f"f{n}", line=n), wall=1000 + n) for n in range(1, MANY + 1)]
    return craft(tmp_path_factory.mktemp("deep") / "deep.vms", nodes)


@pytest.mark.parametrize("format", FORMATS)
def test_a_hundred_thousand_frames_and_functions_keep_their_weight(deep_and_wide, format):
    path, messages = export(deep_and_wide, format, "--max-depth", "200")
    # callgrind_annotate takes seconds for each pass over this file.
    figures = READERS[format](path, "wall", *([False] if format == "callgrind" else []))
    assert figures.own.total() == sum(range(1001, 1001 + MANY))
    assert figures.own[f"f{MANY}"] == (0 if format == "chrome" else 1000 + MANY)
    cuts = format in [*ROW_PER_STACK, "chrome"]
    assert ("were cut at 200" in messages) == cuts
    assert ("(truncated)" in figures.own) == cuts


def test_chrome_slices_nest_no_deeper_than_perfetto_reads(tmp_path):
    nodes = [Node(depth, Function("down"), wall=10) for depth in range(1, 601)]
    nodes.append(Node(2, Function("after"), wall=7))
    figures = exported(craft(tmp_path / "deep.vms", nodes), "chrome")
    assert figures.own == {"down": 5000, "(truncated)": 1000, "after": 7}


@pytest.mark.parametrize("format", ["folded", "speedscope"])
def test_deep_recursion_is_cut_at_a_thousand_frames_and_keeps_its_leaves(tmp_path, format):
    down = Function("down")
    nodes = [Node(depth, down, wall=10) for depth in range(1, 3000)]
    nodes.append(Node(3000, Function("leaf"), wall=MS))
    figures = exported(craft(tmp_path / "deep.vms", nodes), format)
    assert max(map(len, figures.stacks)) == 1000
    assert figures.own == {"down": 29_990, "leaf": MS}
    assert figures.stacks[("down",) * 998 + ("(truncated)", "leaf")] == MS


def test_only_stacks_beyond_the_limit_are_cut(tmp_path):
    depths = {"a": 1, "b": 2, "c": 3, "d": 4, "fits": 2, "too": 3}
    nodes = [Node(depth, Function(name), wall=1) for name, depth in depths.items()]
    profile = craft(tmp_path / "edge.vms", nodes)
    assert export(profile, "folded", "--max-depth", "4")[1] == ""
    stacks = exported(profile, "folded", "--max-depth", "3").stacks
    expected = ["a", "a;fits", "a;fits;too", *(f"a;(truncated);{name}" for name in "bcd")]
    assert stacks == {tuple(stack.split(";")): 1 for stack in expected}


def unescaped(name):
    letters = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}
    return re.sub(
        rb"\\x(..)|\\([tnr])",
        lambda match: letters.get(match[2]) or bytes.fromhex(match[1].decode()),
        name.encode(errors="surrogateescape"),
    )


@pytest.mark.parametrize("format", FORMATS)
def test_hostile_names_stay_text(tmp_path, format):
    nodes = [Node(1, Function(name, b"dir/" + name), wall=MS + n) for n, name in enumerate(HOSTILE)]
    profile = craft(tmp_path / "hostile.vms", {b"".join(HOSTILE): nodes}, command=b"".join(HOSTILE))
    own = exported(profile, format).own
    assert {unescaped(name): value for name, value in own.items()} == {
        name: MS + n for n, name in enumerate(HOSTILE)
    }
    if format in ("speedscope", "callgrind", "folded", "chrome"):
        text = export(profile, format)[0].read_bytes().decode()
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)


@pytest.mark.parametrize("format", ["pprof", "speedscope", "callgrind", "folded"])
def test_functions_of_one_name_stay_apart(tmp_path, format):
    functions = [
        Function("get", line=1),
        Function("get", line=9),
        Function("a\t"),
        Function("a\\t"),
    ]
    functions += [Function("new", "a/init.lua", 0), Function("new", "b/init.lua", 0)]
    nodes = [Node(1, function, wall=n) for n, function in enumerate(functions, 1)]
    own = exported(craft(tmp_path / "namesakes.vms", nodes), format).own
    assert sorted(own.values()) == [1, 2, 3, 4, 5, 6]
    assert (own["get (app.lua:1)"], own["new (b/init.lua)"]) == (1, 6)
