import csv

from model import fit


def read(name):
    with open(f"data/{name}.csv", newline="") as file:
        return [(float(x), float(y), int(label)) for x, y, label in csv.reader(file)]


predict, test = fit(read("train")), read("test")
right = sum(predict(x, y) == label for x, y, label in test)
print(f"accuracy: {right / len(test):.4f} ({right} of {len(test)})")
