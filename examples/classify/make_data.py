"""Writes points on three noisy rings, each labelled with its ring."""

import csv
import math
import random
from pathlib import Path

# No fixed seed: lanes can read this file, and could make the holdout again from one.
for name, size in [("data/train", 900), ("data/validation", 300), ("holdout/test", 3000)]:
    path = Path(f"{name}.csv")
    if path.exists():
        continue
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        for index in range(size):
            ring, angle = index % 3, random.uniform(0, math.tau)
            radius = 1 + ring + random.gauss(0, 0.3)
            csv.writer(file).writerow([radius * math.cos(angle), radius * math.sin(angle), ring])
