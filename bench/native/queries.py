"""Work in SQLite, which calls malloc often and without the global lock."""

import sqlite3

with sqlite3.connect(":memory:") as database:
    database.execute("create table items (id integer primary key, kind integer, name text)")
    database.execute("create index by_kind on items (kind)")
    for number in range(40_000):
        database.execute(f"insert into items values ({number}, {number % 2000}, 'item {number}')")
    for kind in range(8000):
        database.execute(f"select group_concat(name) from items where kind = {kind}").fetchall()
