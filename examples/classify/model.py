from statistics import mean


def fit(rows):
    """Takes (x, y, label) rows, and returns a function from x and y to a label."""
    labels = sorted({label for _, _, label in rows})
    centres = {label: [mean(row[axis] for row in rows if row[2] == label) for axis in (0, 1)] for label in labels}
    return lambda x, y: min(labels, key=lambda label: (x - centres[label][0]) ** 2 + (y - centres[label][1]) ** 2)
