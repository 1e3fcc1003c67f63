# The CPU form, which needs only NumPy. For a GPU: pfc run -c gpu.yaml
eval: python3 bench.py numpy
goal: min
same: python3 same.py numpy
same_tolerance: 0.01%
paths: [kernel.py]
min_improvement: 1%
budget: { duration: 30m, cost: 10 }
