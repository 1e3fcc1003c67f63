"""Prints what the kernel does with shapes that the benchmark never uses. Usage: same.py numpy|cuda"""

import os
import sys

import numpy

import devices
from kernel import distances

device = devices.named(sys.argv[1])
rng = numpy.random.default_rng(int(os.environ.get("PFC_SEED", 0)))
rows, columns, width = rng.integers(2, 70, 3) + [0, 0, 16]
for n, m, x_width, y_width in [(rows, columns, width, width), (1, 1, 129, 129), (0, 3, 16, 16), (2, 2, 16, 1)]:
    x, y, out = map(device.put, [rng.normal(size=(n, x_width)), rng.normal(size=(m, y_width)), numpy.zeros((n, m))])
    try:
        distances(x, y, out)
        for row in device.get(out):
            print(*(f"{value:.8g}" for value in row))
    except ValueError as error:
        print("ValueError:", error)
