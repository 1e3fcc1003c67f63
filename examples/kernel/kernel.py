def distances(x, y, out):
    """Sets out[i, j] to the squared distance between the rows x[i] and y[j].

    All three are float32: NumPy arrays in the CPU form, and PyTorch tensors in the GPU form.
    """
    if x.shape[1] != y.shape[1]:
        raise ValueError("the rows of x and y differ in length")
    for row in range(len(x)):
        out[row] = ((x[row] - y) ** 2).sum(1)
