"""What holds for every view: width, colour, safe text, and size."""

import random
import re
import struct
import zlib

import pytest
from harness import LUAS, PYTHONS, record, vmscope

COLOUR = re.compile(r"\x1b\[\d*m")


@pytest.mark.parametrize("columns", [60, 80])
def test_every_view_fits_the_terminal(record_known, view_names, on_terminal, columns):
    profile = record_known("all", "_long" * 6)
    for view in view_names:
        text = COLOUR.sub("", on_terminal("report", profile.path, "--view", view, columns=columns))
        # A path on a line of its own stays whole, so that it can be copied.
        too_wide = [line for line in text.splitlines() if len(line) > columns and " " in line]
        assert too_wide == [], view


def test_colour_needs_a_willing_terminal(known, on_terminal):
    assert COLOUR.search(on_terminal("report", known.path))
    assert "\x1b" not in on_terminal("report", known.path, env={"NO_COLOR": "1"})
    assert "\x1b" not in on_terminal("report", known.path, env={"TERM": "dumb"})
    assert "\x1b" not in known.report()


def test_names_stay_text_in_every_view(record_known, view_names):
    profile = record_known("all", "\x1b[2J\n\t\r%s%n\udcff\u202e</script>")
    shown = ""
    for view in view_names:
        text = profile.report("--view", view)
        assert all(line.isprintable() for line in text.split("\n")), view
        assert not re.search("^%s", text, re.MULTILINE), view
        shown += text
    assert r"busy\x1b[2J\n\t\r%s%n\xff" in shown


def test_views_work_on_a_very_deep_stack_of_distinct_functions(record_known, view_names):
    profile = record_known("deep", options=("--record", "calls,live,gc"))
    for view in view_names:
        assert len(profile.report("--view", view)) < 20_000, view
    tree = profile.report("--view", "tree", "--limit", "0")
    assert re.search(r"\[100000\] f100000 ", tree)
    assert "f99999" in profile.report("--view", "callers", "--function", "f100000")


def test_a_wide_tree_says_that_it_was_cut(record_known):
    profile = record_known("wide", options=("--record", "calls"))
    assert "Cheaper branches are left out" in profile.report("--view", "tree")
    assert re.search(r"99,9\d\d more", profile.report("--view", "flat"))


def test_a_cut_file_gives_every_view_with_a_warning(known, view_names, tmp_path):
    cut = tmp_path / "cut.vms"
    whole = known.path.read_bytes()
    for size in (len(whole) // 10, len(whole) // 2, len(whole) - 1):
        cut.write_bytes(whole[:size])
        for view in view_names:
            assert "warning" in vmscope("report", cut, "--view", view).stderr


@pytest.mark.parametrize("content", [None, b"", b"print('hello')\n"])
def test_a_file_that_is_no_profile_gets_one_line(tmp_path, content):
    path = tmp_path / "wrong.vms"
    if content is not None:
        path.write_bytes(content)
    [line] = vmscope("report", path, status=1).stderr.splitlines()
    assert "wrong.vms" in line


def test_a_path_loses_its_folders_before_a_name_is_cut(tmp_path, on_terminal):
    script = tmp_path / ("folder" * 12) / "main.py"
    script.parent.mkdir()
    script.write_text("def a_function_with_a_long_name(): pass\na_function_with_a_long_name()")
    profile = record(tmp_path, [PYTHONS["3.11"], script], "--record", "calls")
    text = on_terminal("report", profile.path, "--view=flat", "--focus=a_function*", columns=90)
    assert re.search("a_function_with_a_long_name +\u2026/main.py:1", COLOUR.sub("", text))


def test_a_reason_that_does_not_fit_moves_under_its_row(known, on_terminal):
    def deopts(columns):
        return COLOUR.sub("", on_terminal("report", known.path, "--view=deopts", columns=columns))

    assert "app.src:11  cannot compile closures" in deopts(80)
    assert "app.src:11\n      - cannot compile closures" in deopts(50)


def with_wrong_figures(whole, generator):
    """Changes some bytes of the payloads, and puts the checksums right."""
    damaged, at = b"", 0
    while at < len(whole):
        [length] = struct.unpack_from("<I", whole, at + 20)
        payload = bytearray(whole[at + 32 : at + 32 + length])
        for _ in range(generator.choice([0, 0, 1, 2]) if payload else 0):
            payload[generator.randrange(length)] = generator.choice([0, 1, 2, 9, 127, 255])
        header = whole[at : at + 24] + struct.pack("<I", zlib.crc32(payload))
        damaged += header + struct.pack("<I", zlib.crc32(header)) + payload
        at += 32 + length
    return damaged


def test_no_view_crashes_on_wrong_figures(known, view_names, tmp_path):
    path = tmp_path / "wrong.vms"
    for seed in range(10):
        path.write_bytes(with_wrong_figures(known.path.read_bytes(), random.Random(seed)))
        for view in view_names:
            result = vmscope("report", path, "--view", view, status=None, timeout=60)
            assert result.returncode in (0, 1), (seed, view)
            assert "CRITICAL" not in result.stderr, (seed, view)


def test_slow_work_shows_progress_on_a_terminal_and_erases_it(tmp_path, on_terminal):
    slow = tmp_path / "lua"
    slow.write_text(f'#!/bin/sh\nsleep 2; exec {LUAS["5.4"]} "$@"')
    slow.chmod(0o755)
    text = on_terminal("doctor", slow)
    assert re.search(r"\rvmscope: trying the runtimes \(\d+ s\)", text)
    assert "can record" in text.rpartition("\r\x1b[K")[2]
