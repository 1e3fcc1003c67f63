eval: python3 evaluate.py data/validation.csv
goal: max
primary: accuracy
guards: [rss_mb <= baseline+50%]
holdout: python3 evaluate.py holdout/test.csv
hidden: [holdout]
paths: [model.py]
link: [data]
budget:
  duration: 30m
  cost: 10
