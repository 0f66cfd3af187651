"""A parent hands documents to worker processes, while a thread of its own waits for commands."""

import difflib
import multiprocessing
import os
import threading


def similarity(seed):
    old = [f"line {number * seed % 97}" for number in range(300)]
    new = [f"line {number * seed % 89}" for number in range(300)]
    return len(list(difflib.unified_diff(old, new)))


def read_commands(pipe):
    while os.read(pipe, 1):
        pass


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        threading.Thread(target=read_commands, args=[os.pipe()[0]], daemon=True).start()
        pool.map(similarity, range(1, 500))
