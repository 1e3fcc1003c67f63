eval: python3 -u train.py
primary: loss
goal: min
# Stop a training whose best loss so far is three times main's at the same step. The seed alone can double it.
give_up: [loss > main+200%]
paths: [model.py]
budget: { duration: 30m, cost: 10 }
