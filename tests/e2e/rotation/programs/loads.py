"""Answers each line from inside a function, and waits there for the next. The line "old" picks a
function from the start, an empty one ends the program, and any other names a new function."""

import sys


def answer():
    print("ready", flush=True)
    return sys.stdin.readline().strip()


def old():
    return answer()


name = "old"
while name:
    module = {"answer": answer, "old": old}
    if name != "old":
        exec(f"def {name}(): return answer()", module)
    name = module.pop(name)()
