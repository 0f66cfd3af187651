"""A FastAPI application. Its plain functions run on a pool of threads."""

import asyncio
import threading
import time

from fastapi import FastAPI

app = FastAPI()
stock_lock = threading.Lock()


@app.get("/ping")
def ping():
    return {"ok": True}


@app.get("/items")
async def items():
    await asyncio.sleep(0.002)
    return [{"id": number, "name": f"item {number}"} for number in range(20)]


@app.get("/price")
def price():
    total = 0
    for number in range(600_000):
        total += number * number % 7  # planted: script work on many threads
    return total


@app.get("/reserve")
def reserve():
    with stock_lock:  # planted: a lock that is held across a wait
        time.sleep(0.02)
    return {"ok": True}


@app.get("/quote")
async def quote():
    await asyncio.sleep(0.001)
    time.sleep(0.03)  # planted: a wait that does not yield
    return {"ok": True}
