"""Writes a folder as rotation does, with every figure known."""

from datetime import UTC, datetime

from exports.crafted import ALLOC, MS, SAMPLES, chunks

SECOND = 1000 * MS
MINUTE = 60 * SECOND
LIVE = 8
PEAK, TIMER = 1, 2


def moment(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) * SECOND


def name_of(start, run=1):
    stamp = datetime.fromtimestamp(start // SECOND, UTC).strftime("%Y%m%dT%H%M%SZ")
    return f"vmscope-{stamp}-{run:016x}.vms"


def write_minute(folder, start, number, function, peak=100, run=1, is_child=False):
    """Minute `number` of a process, all in `function`. It ends with `number` + 1 bytes live."""
    first = run << 32 | is_child << 24
    fn = 16 + number  # No two streams agree on an id.
    features = SAMPLES | ALLOC | LIVE
    ids = (run, 90, 40 + run, run << 32) if is_child else (run, 40 + run, 1, 0)
    header = *ids, start, start // 7 + number - is_child, features, features, 0, 1000, 0, 0
    contents = [
        (2, [(*header, "Test", "serve", "/", "1", first if number else 0)]),
        (3, [("label.env", "prod")]),
        (4, [(0, 0, "A note.")]),
        (5, [(fn, 0, 1, function, f"{function}.lua")]),
        (8, [(1, 0, 40 + run, 0, 0, "main")]),
        (9, [(0, MINUTE, MINUTE, 1000 * peak + 1, 0, 60_000, 0)]),
        (10, [(1, 1), (1, fn)]),
        (26, [(1,), (2 * 60_000, 2, 0, 2 * MINUTE, 0, 2 * 60_000)]),
        (13, [(1, 1, 0, 0, SECOND, MS + 1)]),
        (15, [(1, PEAK, SECOND), (1, 1, 1, 0, 0, 1, peak)]),
        (15, [(2, TIMER, MINUTE - 1), (1, 1, 1, 0, 0, 1, number + 1)]),
        (30, [(SECOND,), (1, 1, 1, 0, 0, 1, number + 1, 0, "cache")]),
        (24, [(MINUTE, 0)]),
    ]
    path = folder / name_of(start, run)
    whole = [*chunks(run, [(1, [(run, start, "serve")])], 2), *chunks(first + number, contents, 2)]
    with path.open("ab") as file:
        file.write(b"".join(whole))
    return path
