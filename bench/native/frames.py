"""Everyday work on a table with pandas and NumPy."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
ROWS = 200_000
for _ in range(1):
    frame = pd.DataFrame({"a": random.random(ROWS), "group": random.integers(0, 500, ROWS)})
    frame["mean"] = frame.groupby("group")["a"].transform("mean")
    frame["label"] = frame["group"].astype(str)
    frame.merge(frame.groupby("label")["a"].describe(), on="label").sort_values("a")
    frame[:10_000].apply(lambda row: row["a"] * row["mean"], axis=1)
