"""Writes the sampled profile of a server with an idle master and two workers, from a fixed seed.

It has some of all that a filter chooses by: processes, threads, regions, libraries, states and
start-up, over four updates of half a second. Its requests also await, and stall their loops.
With TYPES it has type sites, tiers, phases, counters and freed objects too.
"""

import random

from exports.crafted import MS, NATIVE, PHASE, REGION, Function, chunks

CALLS, SAMPLES, ALLOC, LIVE, GC, JIT, TYPES, LOCKS = (1 << bit for bit in range(8))
USUAL = CALLS | SAMPLES | ALLOC | LIVE | GC | JIT | LOCKS
HAS_STATES, CALLS_DISTORT, HAS_TIERS = 1 << 17, 1 << 8, 1 << 1
INTERPRETED, COMPILED = 0, 3
RUNNING, GLOBAL_LOCK, LOCK, BLOCKED, _, IDLE = range(6)
EXIT, PEAK, TIMER = range(3)
SERVICE = 1
UPDATE = 500 * MS

SERVE = Function("serve", "/gems/server.rb", 1)
QUERY = Function("query", "/gems/orm/base.rb", 10)
READ = Function("read", "", 0, NATIVE)
INDEX, SHOW = Function("GET /index", "", 0, REGION), Function("GET /show", "", 0, REGION)
REQUIRE, BOOT = Function("require", "", 0, NATIVE), Function("boot", "/app/boot.rb", 1)
LIST = Function("list", "/app/orders/base.rb", 10)
WALK = Function("walk", "/app/orders/base.rb", 100)
RENDER = Function("render", "/app/views/base.rb", 1)
BLOCK = Function("block in list", "/app/orders/base.rb", 14)
COLLECTOR = Function("(gc)", "", 0, PHASE)
FUNCTIONS = [SERVE, QUERY, READ, INDEX, SHOW, LIST, WALK, RENDER, REQUIRE, BOOT, BLOCK, COLLECTOR]
IDS = {each: id for id, each in enumerate(FUNCTIONS, 16)}
LABELS = {"String": 16, "Array": 17, "cache": 18, "guard": 19}

# Each frame is a function and its line.
WAITING = [(SERVE, 3), (READ, 0)]
LOADING = [(BOOT, 2), (REQUIRE, 0), (QUERY, 11)]
STACKS = [
    [(SERVE, 5), (INDEX, 0), (LIST, 11)],
    [(SERVE, 5), (INDEX, 0), (LIST, 12), (QUERY, 14)],
    [(SERVE, 5), (INDEX, 0), (LIST, 12), (QUERY, 15), (READ, 0)],
    [(SERVE, 5), (INDEX, 0), (LIST, 13), (QUERY, 16), (RENDER, 2)],
    [(SERVE, 5), (SHOW, 0), (WALK, 101)],
    [(SERVE, 5), (SHOW, 0), (WALK, 102), (WALK, 102), (WALK, 103), (READ, 0)],
    [(SERVE, 5), (SHOW, 0), (INDEX, 0), (RENDER, 3)],
    [(SERVE, 6), (RENDER, 2)],
    [(SERVE, 5), (INDEX, 0), (LIST, 14), (QUERY, 16), (BLOCK, 15)],
    [(BOOT, 2)],
]


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


def with_steps(rows, *columns):
    """Replaces some columns by their differences from the row before."""
    for before, row in zip([[0] * 13, *rows], rows, strict=False):
        yield [zigzag(each - before[i]) if i in columns else each for i, each in enumerate(row)]


def lay_out(stacks):
    """The rows of nodes and of places, and the node and place of each stack."""
    nodes, places, ends = {}, {}, []
    for stack in stacks:
        node = place = 0
        for function, line in stack:
            node = nodes.setdefault((node, IDS[function]), len(nodes) + 1)
            if line:
                place = places.setdefault((place, node, line), len(places) + 1)
        ends.append((node, place, next(line for _, line in reversed(stack) if line)))
    node_rows = [(id - parent, fn) for (parent, fn), id in nodes.items()]
    place_rows = [(id - parent, node, line) for (parent, node, line), id in places.items()]
    return node_rows, list(with_steps(place_rows, 1)), ends


NODES, PLACES, [AT_REST, AT_START, *AT_WORK] = lay_out([WAITING, LOADING, *STACKS])


def bucket_of(ns):
    return (ns.bit_length() - 1) << 4 | (ns >> (ns.bit_length() - 5) & 15)


def requests(chance, thread, start):
    """The details, slow instances and samples of one update's requests, and the time they take."""
    details, instances, samples, now = [], [], [], start // MS
    for serial, (region, stack) in enumerate([(INDEX, 1), (SHOW, 4)], now + 10 * thread):
        node, place, _ = AT_WORK[stack]
        own = NODES.index(next(row for row in NODES if row[1] == IDS[region])) + 1
        work, wait = chance.randint(11, 20), chance.randint(20 * MS, 40 * MS)
        slow = work * MS + wait
        instances.append(
            (serial, IDS[region], thread, own, now * MS, slow, 1, thread, node, place, 1, wait)
        )
        now += work
        samples.append((now, node, place, work * MS, 0, work, RUNNING, 0, 0, 0, serial))
        details.append((5, node, 40, wait + 39 * MS, 0, 0, 0, 0, 0, 0, 0, place))
        for count, ns in (1, slow), (30, chance.randint(2 * MS, 4 * MS)), (9, 9 * MS):
            details.append((6, own, count, count * ns, bucket_of(ns), 0, 0, IDS[region]))
    return details, instances, samples, now


def thread_update(chance, thread, start, is_busy, features):
    details, instances, samples, now = (
        requests(chance, thread, start) if is_busy else ([], [], [], start // MS)
    )
    stalls = [(thread, start, samples[0][3], thread, IDS[SERVE])] if samples else []
    while now < (start + UPDATE) // MS:
        state = chance.choice([RUNNING] * 6 + [GLOBAL_LOCK] * 2 + [LOCK, BLOCKED, IDLE])
        state = state if is_busy else IDLE if thread == 1 else RUNNING
        node, place, line = AT_REST if not is_busy or state == IDLE else chance.choice(AT_WORK)
        if is_busy and state == RUNNING and now < 200:
            node, place, line = AT_START
        length = min(chance.randint(1, 3 if state == RUNNING else 25), (start + UPDATE) // MS - now)
        now += length
        cpu = length * MS if state == RUNNING else 0
        holder = 3 - thread if state == GLOBAL_LOCK else 0
        is_detailed = features & TYPES and is_busy and state == RUNNING
        tier = COMPILED if is_detailed and now % 3 else INTERPRETED
        phase = IDS[COLLECTOR] if is_detailed and now % 7 == 0 else 0
        samples.append(
            (now, node, place, cpu, length * MS - cpu, length, state, tier, phase, holder, 0)
        )
        unused = [0] * 5
        if is_busy and state == RUNNING:
            type = LABELS[chance.choice(["String", "Array"])]
            details.append((2, node, 10 * length, 4000 * length, line, type, *unused, place))
            details.append((17, node, 10, 0, line, LABELS["guard"]))
        elif state == LOCK:
            details.append((3, node, 10, length * MS, 0, LABELS["cache"], *unused, place))
    if features & CALLS:
        yield 11, [(thread,), *((1, 10 * chance.randint(1, 9)) for _ in NODES)]
    yield 26, [(thread,), *with_steps(samples, 0, 1, 2, 3, 5, 10)]
    yield 12, [(thread,), *with_steps(details, 1)]
    yield 28, instances
    yield 29, stalls


def tallies(number, update):
    """What a process counts in one update, with no thread or call path."""
    size = 100 * number * (update + 1)
    yield 16, [(size, "jit", "exits", "Side exits", "count"), (40, "jit", "code", "Code", "bytes")]
    yield 17, [(0, 4, "probes"), (update, size), (3, 20)]
    yield 14, [(update + 1, LABELS["String"], 1 + update % 3, size, 40 * size)] * number


def sites(number):
    """A site of `list` is stable in each worker, but not over both."""
    yield 18, [(1, LABELS["String"], 0, 0), (2, LABELS["Array"], 0, 0)]
    functions = (LIST, WALK, QUERY, BOOT) if number else ()
    yield (
        19,
        [
            (
                slot,
                0,
                IDS[each],
                each.line,
                LABELS["cache"],
                0,
                number if each == LIST else 1,
                100 * slot,
            )
            for slot, each in enumerate(functions, 1)
        ],
    )


def process(chance, number, features, flags):
    is_worker = number > 0
    threads = [1, 2]
    about = 1, 100 + number, 1, 0, 0, 1, features, features, flags, 1000, 0, UPDATE
    yield 2, [(*about, "Test", "worker" if is_worker else "master", "/app")]
    yield 3, [("library", "/gems")]
    yield 5, [(id, each.kind, each.line, each.name, each.file) for each, id in IDS.items()]
    yield 6, [(id, text) for text, id in LABELS.items()]
    yield 8, [(1, 0, 1, 0, 0, "pool"), (2, 0, 2, 0, 0, "", 0 if is_worker else SERVICE)]
    for thread in threads:
        yield 10, [(thread, 1), *NODES]
        yield 25, [(thread, 1), *PLACES]
    for update in range(4):
        start, end = update * UPDATE, (update + 1) * UPDATE
        yield 9, [(start, end, number * 100 * MS, 10**7 + update + 1, 0, 500)]
        for thread in threads:
            yield from thread_update(chance, thread, start, is_worker, features)
        if features & TYPES:
            yield from tallies(number, update)
        figures = [number * MS + 1, MS + update + 1, 0, 5001]
        yield 13, [(update + 1, 1, update % 2, 0, start + 205 * MS, *figures)] * is_worker
        rows = [
            (
                thread,
                node,
                line,
                LABELS["String"],
                0,
                update + 1,
                1000 * node * update * number,
                place,
            )
            for thread in threads
            for node, place, line in AT_WORK[:5]
        ]
        unknown = (0, 0, 0, LABELS["Array"], 0, 1, 777)
        reason = PEAK if update == 3 else TIMER
        yield 15, [(update + 1, reason, end - MS), unknown, *(rows if is_worker else [])]
    if features & TYPES:
        yield from sites(number)
    yield 24, [(4 * UPDATE,)]


def craft_server(path, features=USUAL, flags=0):
    chance = random.Random(1)
    parts = list(chunks(1, [(1, [(1, 0, "server")])], version=2))
    for number in range(3):
        parts += chunks(10 + number, process(chance, number, features, flags | HAS_STATES), 2)
    path.write_bytes(b"".join(parts))
    return path
