import gc
import threading


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def fail(depth):
    if depth == 0:
        raise ValueError("planned")
    fail(depth - 1)


def produce():
    for i in range(20):
        yield [fib(i % 5)]


fib(12)
for _ in range(5):
    try:
        fail(4)
    except ValueError:
        pass
items = sorted(produce(), key=lambda item: -item[0])
thread = threading.Thread(target=lambda: [str(i) * 50 for i in range(10)])
thread.start()
thread.join()
gc.collect()
