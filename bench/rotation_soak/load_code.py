"""Loads code, and waits in it for a line, until there is none. Each time the code is new to the VM,
and its functions call each other in a new order. With "fresh", their names are new too."""

import random
import sys

FUNCTIONS = 12
fresh_names = sys.argv[1] == "fresh"

for load in range(sys.maxsize):
    names = [f"step_{load if fresh_names else 0}_{i}" for i in range(FUNCTIONS)]
    source = "\n".join(f"def {name}(rest):\n    return rest[0](rest[1:])" for name in names)
    module: dict[str, object] = {}
    exec(compile(source, f"plugin_{load % 20}.py", "exec"), module)
    # The module and its functions are a cycle, which would wait for a full collection.
    chain = [module.pop(name) for name in random.sample(names, FUNCTIONS)]
    first = chain[0]
    assert callable(first)
    if not first([*chain[1:], lambda _: sys.stdin.readline()]):
        break
