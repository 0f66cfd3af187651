"""Nearly all of its memory is NumPy's. The labels are a decoy."""

import time

import numpy as np

labels = [str(number) for number in range(80_000)]
points = np.random.default_rng(0).random(4000)
distances = np.abs(points[:, None] - points[None, :])
for _ in range(15):
    distances.mean()
    time.sleep(0.1)
