import sys
import time


class Kept:
    __slots__ = ()


def churn():
    total = 0
    for i in range(2000):
        total = (total * 31 + i) % 1000003  # the hot line
    return total


def heavy():
    stop = time.thread_time() + 0.3
    while time.thread_time() < stop:
        churn()


def light():
    stop = time.thread_time() + 0.1
    while time.thread_time() < stop:
        churn()


def nap():
    time.sleep(0.2)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def make_one():
    return Kept()  # the kept object


if sys.argv[1] == "time":
    heavy()
    nap()
    light()
else:
    fibonacci(15)
    kept = [make_one() for _ in range(3000)]
print("done")
