"""Threads that use all that the adapter keeps tables for, at once, and in known amounts."""

import asyncio
import contextvars
import gc
import queue
import threading

import vmscope

PARCELS_PER_ROUND = 50
SOURCE = """
class Plugin:
    def run(self): return sum(n for n in range(20))
Plugin().run()
"""
parcels = queue.SimpleQueue()
lock = threading.Lock()
table = {}


class Parcel:
    __slots__ = ("contents",)


def pack(number):
    parcel = Parcel()
    parcel.contents = [number] * 10
    return parcel


def post():
    """Most parcels die on another thread than the one that made them."""
    for number in range(PARCELS_PER_ROUND):
        parcels.put(pack(number if number % 2 else str(number)))
    for number in range(PARCELS_PER_ROUND):
        with lock:
            table[number] = len(parcels.get().contents)


def steps():
    with vmscope.region("generator"):
        yield 1
        yield 2


def job():
    return sorted(range(50), key=abs)


async def pause():
    await asyncio.sleep(0)


async def request():
    with vmscope.region("request"):
        doomed = asyncio.create_task(asyncio.sleep(100))
        await asyncio.gather(pause(), pause())
        doomed.cancel()
        helper = threading.Thread(target=contextvars.copy_context().run, args=[job])
        helper.start(), helper.join()


def one_round(number, loop):
    post()
    exec(SOURCE, {})
    list(steps())
    loop.run(request())
    if number % 8 == 0:
        gc.collect()


def work(rounds):
    with asyncio.Runner() as loop:
        for number in rounds():
            one_round(number, loop)


def start(count, rounds):
    threads = [threading.Thread(target=work, args=[rounds], name=f"w{n}") for n in range(count)]
    for thread in threads:
        thread.start()
    return threads
