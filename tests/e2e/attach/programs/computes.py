"""Never waits, and spends most of its time in malloc. Prints its count of wrong results."""

import math
import select
import zlib


def compute():
    blocks = [bytearray(size) for size in range(600, 60_000, 97)]
    return zlib.crc32(blocks[-1]), math.fsum(math.sin(number) for number in range(2000))


expected, wrong = compute(), 0
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    wrong += compute() != expected
print(wrong, flush=True)
