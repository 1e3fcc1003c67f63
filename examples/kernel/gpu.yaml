# The GPU form, which needs PyTorch and NumPy.
eval: python3 bench.py cuda
goal: min
same: python3 same.py cuda
same_tolerance: 0.01%
devices: [0]
paths: [kernel.py]
min_improvement: 1%
budget: { duration: 30m, cost: 10 }
