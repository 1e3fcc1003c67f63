"""Fits the model, and scores it on the file that is given."""

import csv
import json
import resource
import sys

from model import fit


def read(path):
    with open(path, newline="") as file:
        return [(float(x), float(y), int(label)) for x, y, label in csv.reader(file)]


predict, rows = fit(read("data/train.csv")), read(sys.argv[1])
right = sum(predict(x, y) == label for x, y, label in rows)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps({"accuracy": round(right / len(rows), 4), "rss_mb": round(peak, 1)}))
