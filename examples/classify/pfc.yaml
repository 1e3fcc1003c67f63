eval: python3 evaluate.py
goal: max
metric: 'accuracy: ([\d.]+)'
paths: [model.py]
link: [data]
budget:
  duration: 30m
  cost: 10
