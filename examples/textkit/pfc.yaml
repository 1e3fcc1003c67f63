setup: make
setup_incremental: true
check: ./run check
same: ./run same
eval: hyperfine -N --runs 3 -L job words,repeats,sort './run {job}'
goal: min
guards: ["*.time_ns <= main+10%"]
paths: [src]
budget: { duration: 30m, cost: 10 }
