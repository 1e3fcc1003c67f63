"""All that differs between the two forms. `shared` makes an array that two processes see."""

import multiprocessing

import numpy


class Numpy:
    size = 256
    processes = multiprocessing.get_context("spawn")

    def shared(self, shape):
        return self.processes.RawArray("f", shape[0] * shape[1]), shape

    def view(self, shared):
        return numpy.frombuffer(shared[0], "float32").reshape(shared[1])

    def put(self, array):
        return array.astype("float32")

    def get(self, array):
        return array

    def wait(self):
        pass


class Torch:
    size = 2048

    def __init__(self, device):
        import torch.multiprocessing

        self.torch, self.device = torch, device
        self.processes = torch.multiprocessing.get_context("spawn")

    def shared(self, shape):
        return self.torch.empty(shape, device=self.device).share_memory_()

    def view(self, shared):
        return shared

    def put(self, array):
        return self.torch.tensor(array, dtype=self.torch.float32, device=self.device)

    def get(self, tensor):
        return tensor.cpu().numpy()

    def wait(self):
        """Waits for every stream of the device."""
        if self.device != "cpu":
            self.torch.cuda.synchronize()


def named(name):
    return Numpy() if name == "numpy" else Torch(name)
