"""Trains model.py, prints its loss curve, and leaves a checkpoint and a plot in PFC_OUT."""

import json
import math
import os
import random
from pathlib import Path

import model

STEPS, EXAMPLES_PER_STEP = 40, 1500


def example(rng):
    label, along = rng.choice([-1, 1]), rng.uniform(0.15, 1)
    angle, radius = 7 * along, 2 * along * label
    return radius * math.cos(angle) + rng.gauss(0, 0.05), radius * math.sin(angle) + rng.gauss(0, 0.05), label


# Every training meets the same validation points, and starts from a fresh seed, so that luck cannot pass for a gain.
fixed = random.Random(1)
validation = [example(fixed) for _ in range(400)]
rng = random.Random(os.environ.get("PFC_SEED"))
units = model.create(rng)
for step in range(1, STEPS + 1):
    for _ in range(EXAMPLES_PER_STEP):
        model.learn(units, *example(rng), (step - 1) / STEPS)
    errors = [model.predict(units, x, y) - label for x, y, label in validation]
    print(f"METRIC step={step} loss={sum(error * error for error in errors) / len(errors):.6f}")

out = Path(os.environ.get("PFC_OUT", "."))
(out / "checkpoint.json").write_text(json.dumps(units))
dots = "".join(
    f'<circle cx="{x:.2f}" cy="{y:.2f}" r=".04" fill="{"teal" if model.predict(units, x, y) > 0 else "orange"}"/>'
    for x, y, _ in validation
)
(out / "guesses.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-2.2 -2.2 4.4 4.4" width="300">{dots}</svg>')
