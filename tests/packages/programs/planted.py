"""Given a file, it records itself into that."""

import sys


def work():
    return bytes(100_000)


if sys.argv[1:]:
    import vmscope

    vmscope.start(sys.argv[1], record="calls")
for _ in range(25):
    work()
print("done")
