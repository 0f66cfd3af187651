"""Loads code and runs it, a few times in each stretch, and waits in between. Each time it is new to
the VM, and its functions call each other in a new order. With "fresh", their names are new too."""

import random
import sys
import time

seconds, stretch, fresh_names = float(sys.argv[1]), float(sys.argv[2]), sys.argv[3] == "fresh"
LOADS_IN_A_STRETCH, FUNCTIONS = 10, 12

end = time.monotonic() + seconds
for load in range(sys.maxsize):
    if time.monotonic() > end:
        break
    names = [f"step_{load if fresh_names else 0}_{i}" for i in range(FUNCTIONS)]
    source = "\n".join(f"def {name}(rest):\n    return rest[0](rest[1:])" for name in names)
    module: dict[str, object] = {}
    exec(compile(source, f"plugin_{load % 20}.py", "exec"), module)
    # The module and its functions are a cycle, which would wait for a full collection.
    chain = [module.pop(name) for name in random.sample(names, FUNCTIONS)]
    first = chain[0]
    assert callable(first)
    first([*chain[1:], lambda _: time.sleep(stretch / LOADS_IN_A_STRETCH)])
