"""Threads and tasks that wait in many ways. Says "ready" once all have started."""

import asyncio
import os
import queue
import socket
import threading

first, second, bare = threading.Lock(), threading.Lock(), threading.Lock()
reentrant = threading.RLock()
both_hold = threading.Barrier(2)


def cross(mine, theirs):
    with mine:
        both_hold.wait()
        with theirs:
            pass


def once_held_bare():
    with bare:
        pass
    threading.Event().wait()


def take(lock):
    lock.acquire()


async def cross_tasks(mine, theirs):
    async with mine:
        await asyncio.sleep(0)
        async with theirs:
            pass


async def nap():
    await asyncio.sleep(3600)


async def idle():
    await nap()


async def follow(task):
    await task


async def serve():
    one, other = asyncio.Lock(), asyncio.Lock()
    left = asyncio.create_task(cross_tasks(one, other), name="task-left")
    right = asyncio.create_task(cross_tasks(other, one), name="task-right")
    idlers = [asyncio.create_task(idle()) for _ in range(50)]
    follower = asyncio.create_task(follow(left), name="follower")
    finished = asyncio.create_task(asyncio.sleep(0), name="finished")
    await finished
    print("ready", flush=True)
    await asyncio.gather(right, follower, *idlers)


def start(name, function, *arguments):
    thread = threading.Thread(name=name, target=function, args=arguments)
    thread.start()
    return thread


listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
left = start("left", cross, first, second)
start("right", cross, second, first)
start("former", once_held_bare)
bare.acquire()
reentrant.acquire()
start("bare", take, bare)
start("reentrant", take, reentrant)
start("consumer", queue.Queue().get)
start("client", client.recv, 1)
start("näme\x1b[2J", os.read, 0, 1)
start("loop", asyncio.run, serve())
left.join()
