"""Times kernel.py in another process, and checks every result that it timed. Usage: bench.py numpy|cuda"""

import os
import statistics
import sys
import time

import numpy

import devices

WIDTH = 64
# The centre and the spread of the points. A shortcut that suits one of these fails on another.
CLOUDS = [(0, 1), (1000, 1), (0, 0.001), (-5, 300)]
TOLERANCE = 1e-4


def serve(name, shared, pipe):
    """The kernel's process. It cannot reach the clock or the reference, and what it prints is not read as a score."""
    os.dup2(2, 1)
    from kernel import distances

    device = devices.named(name)
    while pipe.recv():
        distances(*map(device.view, shared))
        device.wait()
        pipe.send_bytes(b"")


def reference(x, y):
    centre = x.mean(0, dtype="float64")
    x, y = x - centre, y - centre
    return (x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T


def timed_call(device, shared, pipe, points):
    x, y, out = map(device.view, shared)
    fresh = [device.put(one) for one in points]
    result = device.put(numpy.full(out.shape, numpy.nan))
    out[:] = result
    device.wait()

    # The clock runs from before the inputs can be seen until the result is copied, so no work can hide outside it.
    started = time.perf_counter()
    x[:], y[:] = fresh
    device.wait()
    pipe.send(True)
    pipe.recv_bytes()
    result[:] = out
    device.wait()
    took = time.perf_counter() - started

    if not all(numpy.array_equal(device.get(now), before) for now, before in zip((x, y), points)):
        sys.exit("The kernel changed its inputs.")
    expected = reference(*points)
    # Each element must be close. Written this way round, NaN fails.
    if not (abs(device.get(result) - expected) <= TOLERANCE * expected).all():
        sys.exit("The kernel's result is wrong.")
    return took


def main(name):
    device = devices.named(name)
    size = device.size
    shared = [device.shared(shape) for shape in [(size, WIDTH), (size, WIDTH), (size, size)]]
    pipe, other_end = device.processes.Pipe()
    server = device.processes.Process(target=serve, args=(name, shared, other_end), daemon=True)
    server.start()
    other_end.close()
    # The points do not come from PFC_SEED, since the kernel could read that and work ahead.
    rng = numpy.random.default_rng()
    clouds = [rng.normal(*cloud, (2, size, WIDTH)).astype("float32") for cloud in CLOUDS * 4]
    try:
        times = [timed_call(device, shared, pipe, points) for points in clouds]
    finally:
        server.kill()
    # The first round may compile the kernel.
    print(f"time {1000 * statistics.mean(times[len(CLOUDS):]):.4f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
