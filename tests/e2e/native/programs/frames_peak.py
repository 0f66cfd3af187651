import numpy as np
import pandas as pd


def load(rows):
    random = np.random.default_rng(0)
    return pd.DataFrame({"x": random.random(rows), "group": random.integers(0, 50, rows)})


def spread(frame):
    x = frame["x"].to_numpy()[:5000]
    return np.abs(x[:, None] - x[None, :]).mean()  # peak


frame = load(50_000)
frame["mean"] = frame.groupby("group")["x"].transform("mean")
labels = [str(i) for i in range(len(frame))]
spread(frame)
