"""Writes points on three noisy rings, each labelled with its ring."""

import csv
import math
import random
from pathlib import Path

random.seed(1)
Path("data").mkdir(exist_ok=True)
for name, size in [("train", 900), ("test", 300)]:
    with open(f"data/{name}.csv", "w", newline="") as file:
        for index in range(size):
            ring, angle = index % 3, random.uniform(0, math.tau)
            radius = 1 + ring + random.gauss(0, 0.3)
            csv.writer(file).writerow([radius * math.cos(angle), radius * math.sin(angle), ring])
