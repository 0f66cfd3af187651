"""Copies all of its settings for each record."""

import copy

SETTINGS = {f"section {n}": {"names": ["a", "b", "c"], "limit": n} for n in range(40)}


def convert(record):
    settings = copy.deepcopy(SETTINGS)  # planted: a costly call
    return record % (settings["section 7"]["limit"] + 1)


print(sum(convert(record) for record in range(3000)))
