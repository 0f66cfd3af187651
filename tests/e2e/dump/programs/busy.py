"""Threads and tasks come and go, and contend for two locks without ever deadlocking."""

import asyncio
import threading

first, second = threading.RLock(), threading.RLock()


def descend(depth):
    return sum(descend(depth - 1) for _ in range(2)) if depth else 1


def work():
    while True:
        for lock in first, second:
            with lock:
                descend(5)


async def churn():
    while True:
        await asyncio.gather(*(asyncio.sleep(0) for _ in range(20)))
        await asyncio.to_thread(descend, 3)
        threading.Thread(target=descend, args=(3,)).start()


for _ in range(2):
    threading.Thread(target=work).start()
print("ready", flush=True)
asyncio.run(churn())
