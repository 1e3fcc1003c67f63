eval: python3 -u train.py
primary: loss
goal: min
# Stop a training whose best loss so far is half as high again as main's at the same step.
give_up: [loss > main+50%]
paths: [model.py]
budget: { duration: 30m, cost: 10 }
