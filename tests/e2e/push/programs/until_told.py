"""Works a little at a time, until its input ends."""

import select
import sys

while not select.select([sys.stdin], [], [], 0.05)[0]:
    sum(range(200000))
