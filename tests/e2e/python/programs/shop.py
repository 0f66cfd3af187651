"""A FastAPI application with planted faults. It writes what it measures itself to `latencies`."""

import asyncio
import itertools
import time

from fastapi import FastAPI

app = FastAPI()
visits = itertools.count(1)


@app.middleware("http")
async def route_in_another_task(request, call_next):
    return await call_next(request)


@app.add_middleware
def measure(inner):
    async def measured(scope, receive, send):
        start = time.monotonic_ns()
        await inner(scope, receive, send)
        took = time.monotonic_ns() - start
        with open("latencies", "a") as log:
            print(scope.get("path", "/-").split("/")[1], took, file=log)

    return measured


@app.get("/ping")
async def ping():
    return "pong"


@app.get("/stock/{item}")
async def stock(item: int):
    await asyncio.sleep(0.15)  # the slow upstream
    return item


@app.get("/invoice/{number}")
async def invoice(number: int):
    time.sleep(0.06)  # blocks the loop
    return number


@app.get("/report")
def report():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        sum(range(2000))


async def refill_cache():
    await asyncio.sleep(0.3)
    time.sleep(0.1)


@app.get("/price")
async def price():
    if next(visits) % 100 == 0:
        await refill_cache()
