"""Reads each export back with the tool that it is for, into self and total values by name."""

import json
import pstats
import re
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from pathlib import Path

import jsonschema
from harness import execute, vmscope


@dataclass
class Figures:
    own: Counter = field(default_factory=Counter)
    total: Counter = field(default_factory=Counter)
    calls: Counter = field(default_factory=Counter)
    stacks: Counter = field(default_factory=Counter)
    unit: str | None = None

    def add_stack(self, frames, value):
        self.stacks[tuple(frames)] += value
        self.own[frames[-1]] += value
        for name in set(frames):
            self.total[name] += value


def read_pprof(path, metric):
    figures = Figures()
    heading = execute("go", "tool", "pprof", "-raw", path).stdout.split("Samples:\n")[1]
    figures.unit = re.search(rf"(?:^| ){metric}/(\w+)", heading)[1]
    options = [f"-unit={figures.unit}", f"-sample_index={metric}", "-nodefraction=0"]
    top = execute("go", "tool", "pprof", "-top", *options, path)
    assert top.stderr in ("", "Main binary filename not available.\n")
    row = r"^ *(\d+)(?:ns|B)? +\S+% +\S+% +(\d+)(?:ns|B)? +\S+%  (.*)$"
    for own, total, name in re.findall(row, top.stdout, re.M):
        figures.own[name] += int(own)
        figures.total[name] += int(total)
    return figures


def event_name(metric):
    return metric.replace("-", "_") + (
        "_ns" if metric.endswith(("wall", "cpu", "time", "await")) else ""
    )


def read_callgrind(path, metric, with_totals=True):
    figures = Figures()
    event = event_name(metric)
    options = ["--auto=no", "--threshold=100", "--show-percs=no", f"--show={event}"]
    for inclusive, counter in [("no", figures.own), ("yes", figures.total)][: 1 + with_totals]:
        result = execute(
            "callgrind_annotate", *options, f"--sort={event}", f"--inclusive={inclusive}", path
        )
        assert result.stderr == ""
        head, rows = result.stdout.split("file:function\n")
        for value, name in re.findall(r"^ *([\d,]+) +[^:\n]*:(.*)$", rows, re.M):
            counter[name] += int(value.replace(",", ""))
    stated = re.search(r"([\d,]+) +PROGRAM TOTALS", head)[1]
    assert int(stated.replace(",", "")) == figures.own.total()
    return figures


def read_folded(path, metric):
    figures = Figures()
    for line in path.read_bytes().decode().split("\n")[:-1]:
        stack, value = line.rsplit(" ", 1)
        assert not re.search(r" [\d.]+$", stack), "that would read as a differential line"
        figures.add_stack(stack.split(";"), int(value))
    return figures


@cache
def speedscope_validator():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).parent / "speedscope", folder, dirs_exist_ok=True)
        execute("npm", "ci", "--prefer-offline", cwd=folder)
        schema = Path(folder, "node_modules/speedscope/dist/release/file-format-schema.json")
        return jsonschema.Draft7Validator(json.loads(schema.read_text()))


def read_speedscope(path, metric):
    assert not re.search(rb"(?<!\\)\\u[dD][89abAB]", path.read_bytes()), "Perfetto refuses these"
    document = json.loads(path.read_bytes())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    figures = Figures()
    for profile in document["profiles"]:
        figures.unit = profile["unit"]
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            figures.add_stack([names[frame] for frame in stack], weight)
        # The validator takes a minute for a million numbers.
        del profile["samples"][50:], profile["weights"][50:]
    del document["shared"]["frames"][500:-1]
    speedscope_validator().validate(document)
    return figures


PERFETTO_DEPTH = 512


def chrome_events(path):
    """The events, checked against the rules of the Trace Event Format, with times in ns."""
    document = json.loads(path.read_bytes(), parse_float=lambda text: int(Decimal(text) * 1000))
    assert document["displayTimeUnit"] in ("ms", "ns")
    needed = {"B": set(), "E": set(), "X": {"dur"}, "i": {"s"}, "C": {"args"}, "M": {"args"}}
    for event in document["traceEvents"]:
        assert event.keys() >= {"name", "pid", "tid", "ts"} | needed[event["ph"]]
        assert min(event["pid"], event["tid"], event["ts"], event.get("dur", 0)) >= 0
        assert event.get("s", "t") in ("g", "p", "t")
        if event["ph"] == "C":
            assert all(isinstance(value, int) for value in event["args"].values())
        if event["ph"] == "M":
            assert event["name"] in ("process_name", "thread_name") and "name" in event["args"]
    return document["traceEvents"]


def as_begins_and_ends(events):
    """The slices of one thread. Complete events must nest, like the other two."""
    ends = []
    for event in events:
        if event["ph"] == "X":
            while ends and ends[-1][2] <= event["ts"]:
                yield ends.pop()
            assert not ends or event["ts"] + event["dur"] <= ends[-1][2]
            ends.append(("E", event["name"], event["ts"] + event["dur"]))
        if event["ph"] in "BEX":
            yield event["ph"].replace("X", "B"), event["name"], event["ts"]
    yield from reversed(ends)


def perfetto_order(event):
    """Within one moment, ends come first, and then complete events, the longest first."""
    return event["ts"], event["ph"] != "E", -event.get("dur", 0)


def read_chrome(path, metric):
    figures = Figures()
    threads = {}
    for event in sorted(chrome_events(path), key=perfetto_order):
        threads.setdefault((event["pid"], event["tid"]), []).append(event)
    for events in threads.values():
        stack, active, now = [], Counter(), 0
        for phase, name, time in as_begins_and_ends(events):
            assert time >= now
            if stack:
                figures.own[stack[-1][0]] += time - now
            now = time
            active[name] += 1 if phase == "B" else -1
            if phase == "B":
                stack.append((name, time))
                figures.calls[name] += 1
                assert len(stack) < PERFETTO_DEPTH
            else:
                opened, start = stack.pop()
                assert opened == name
                figures.total[name] += 0 if active[name] else time - start
        assert not stack
    return figures


def read_pstats(path, metric):
    figures = Figures()
    for (_, _, name), (_, calls, own, total, _) in pstats.Stats(str(path)).stats.items():
        figures.own[name] += round(own * 1e9)
        figures.total[name] += round(total * 1e9)
        figures.calls[name] += calls
    return figures


def read_sqlite(path, metric):
    assert execute("sqlite3", path, "pragma integrity_check").stdout == "ok\n"
    query = "select function, self_ns, total_ns from functions where function != '(profiler)'"
    figures = Figures()
    for row in json.loads(execute("sqlite3", "-json", path, query).stdout):
        figures.own[row["function"]] += row["self_ns"] or 0
        figures.total[row["function"]] += row["total_ns"] or 0
    return figures


READERS = {
    "pprof": read_pprof,
    "speedscope": read_speedscope,
    "callgrind": read_callgrind,
    "folded": read_folded,
    "chrome": read_chrome,
    "pstats": read_pstats,
    "sqlite": read_sqlite,
}
FORMATS = list(READERS)
ANY_METRIC = ["pprof", "speedscope", "callgrind", "folded"]
ROW_PER_STACK = ["pprof", "speedscope", "folded"]


def export(profile, format, *options, **keywords):
    path = Path(f"{profile}.{format}")
    result = vmscope("export", profile, "--format", format, "-o", path, *options, **keywords)
    return path, result.stderr


def exported(profile, format, *options, metric=None):
    path, _ = export(profile, format, *options, *(["--metric", metric] if metric else []))
    figures = READERS[format](path, metric or "wall")
    figures.own, figures.total = +figures.own, +figures.total
    return figures
