"""Writes profiles whose every figure is known, as docs/format.md describes them."""

import random
import struct
import zlib
from typing import NamedTuple

CALLS, SAMPLES, ALLOC, JIT = 1, 2, 4, 32
SCRIPT, NATIVE, PHASE, REGION = range(4)
MS = 1_000_000


class Function(NamedTuple):
    name: str | bytes
    file: str | bytes = "app.lua"
    line: int = 1
    kind: int = SCRIPT


class Node(NamedTuple):
    """A thread is a list of these in depth-first order. Depths start at 1."""

    depth: int
    function: Function
    calls: int = 1
    wall: int = 0
    cpu: int = 0
    allocs: int = 0
    bytes: int = 0
    deopts: int = 0


def varint(value):
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(encoded) + bytes([value])


def field(value):
    if isinstance(value, int):
        return varint(value)
    text = value.encode() if isinstance(value, str) else value
    return varint(len(text)) + text


def chunks(stream, contents, version=1):
    for sequence, (type, rows) in enumerate(contents):
        payload = b"".join(field(b"".join(map(field, row))) for row in rows)
        numbers = type, version, stream, sequence, len(payload), zlib.crc32(payload)
        header = struct.pack("<4sHHQIII", b"\x89VMS", *numbers)
        yield header + struct.pack("<I", zlib.crc32(header)) + payload


def tree_chunks(thread, nodes, ids):
    latest, shape, details = {0: 0}, [], []
    for number, node in enumerate(nodes, 1):
        shape.append((number - latest[node.depth - 1], ids[node.function]))
        latest[node.depth] = number
        details += [(2, number, node.allocs, node.bytes)] if node.allocs else []
        details += [(17, number, node.deopts)] if node.deopts else []
    steps = zip([(0, 0), *details], details, strict=False)
    yield 10, [(thread, 1), *shape]
    yield 11, [(thread,), *((1, node.calls, node.wall, node.cpu) for node in nodes)]
    yield 12, [(thread,), *((row[0], 2 * (row[1] - last[1]), *row[2:]) for last, row in steps)]


def craft(path, threads, features=CALLS | ALLOC | JIT, alloc_rate=0, call_ps=0, command="app"):
    """`threads` maps names to nodes, or is the nodes of "main". Ticks are a millisecond apart."""
    threads = threads if isinstance(threads, dict) else {"main": threads}
    used = dict.fromkeys(node.function for nodes in threads.values() for node in nodes)
    ids = {function: number for number, function in enumerate(used, 16)}
    wall = max(sum(node.wall for node in nodes) for nodes in threads.values())
    run, stream = (random.Random(str(path) + salt).getrandbits(63) for salt in "rs")
    contents = [
        (2, [(run, 9, 1, 0, 0, 1, features, features, 0, 1000, alloc_rate, 0, "Test", command)]),
        (5, [(id, f.kind, f.line, f.name, f.file) for f, id in ids.items()]),
        (8, [(id, 0, id, 0, 0, name) for id, name in enumerate(threads, 1)]),
        (9, [(0, wall, wall, 0, 0, wall // MS, 0, call_ps + 1, call_ps + 1, 1)]),
    ]
    for id, nodes in enumerate(threads.values(), 1):
        contents += tree_chunks(id, nodes, ids)
    contents.append((24, [(wall,)]))
    path.write_bytes(
        b"".join([*chunks(run, [(1, [(run, 0, command)])]), *chunks(stream, contents)])
    )
    return path
