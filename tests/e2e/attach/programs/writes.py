"""Writes large blocks to a pipe. Prints how many writes were short, and whether all data came."""

import os
import select
import subprocess

block = bytes(range(256)) * 8192
reader = subprocess.Popen(["wc", "-c"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
short = total = 0
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    written = os.write(reader.stdin.fileno(), block)
    short += written != len(block)
    total += written
    sum(range(20_000))
print(short, int(reader.communicate()[0]) == total, flush=True)
