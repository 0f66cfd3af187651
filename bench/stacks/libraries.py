"""Takes turns between the interpreter, NumPy, zlib and SQLite."""

import random
import sqlite3
import sys
import zlib

import numpy


def main(rounds: int) -> None:
    chance = random.Random(0)
    text = " ".join(str(chance.random()) for _ in range(20_000)).encode()
    numbers = numpy.random.default_rng(0).random(300_000)
    database = sqlite3.connect(":memory:")
    database.execute("create table t (key, value)")
    database.executemany("insert into t values (?, ?)", ((n % 97, n) for n in range(40_000)))
    for _ in range(rounds):
        sum(n * n % 7 for n in range(200_000))
        numpy.sort(numpy.sin(numbers) * numbers).cumsum()
        zlib.compress(text)
        database.execute("select key, avg(value) from t group by key").fetchall()


main(int(sys.argv[1]))
