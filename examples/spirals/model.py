"""A network with one hidden layer, trained by plain gradient descent."""

import math

HIDDEN = 16
LEARNING_RATE = 0.02


def create(rng):
    """Each hidden unit is [weight of x, weight of y, bias, weight towards the output]."""
    return [[rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 0.1)] for _ in range(HIDDEN)]


def predict(units, x, y):
    return sum(out * math.tanh(wx * x + wy * y + bias) for wx, wy, bias, out in units)


def learn(units, x, y, label, done):
    """`done` is the share of the training that is over. The steps shrink as it grows."""
    change = LEARNING_RATE * (1 - done) * (label - predict(units, x, y))
    for unit in units:
        active = math.tanh(unit[0] * x + unit[1] * y + unit[2])
        inner = change * unit[3] * (1 - active * active)
        unit[:] = unit[0] + inner * x, unit[1] + inner * y, unit[2] + inner, unit[3] + change * active
