"""Prices orders on two threads, and keeps a ledger of some of them."""

import gc
import threading
import time

import vmscope

SAMPLES = [1, "one", b"one", 1.5, [], {}]
LEDGER = []
LOCK = threading.Lock()


def make_order(number):
    return {"number": number, "item": f"item {number % 500}"}


def price(order):
    total = 0
    while total < order["number"] % 7 * 40:
        total += 1
    return total


def describe(value):
    return type(value)


def keep(order):
    with LOCK:
        LEDGER.append(order)
        if order["number"] % 200 == 0:
            time.sleep(0.002)


def settle(numbers):
    for number in numbers:
        order = make_order(number)
        order["total"] = price(order)
        order["note"] = describe(SAMPLES[number % len(SAMPLES)])
        if number % 10 == 0:
            keep(order)


for _ in range(3):
    workers = [threading.Thread(target=settle, args=[range(2000)]) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    gc.collect()
    vmscope.census()
