"""Akita and its frames the slow, obvious way: float64, whole windows, plain strings."""

import itertools
import math

import h5py
import numpy as np

from contactbench.models.akita import weights
from contactbench.perturbations.genome import encode, one_hot

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def write_random_weights(path, architecture):
    """A weights-only file, scaled so that no layer dies out or blows up."""
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for (layer, name), shape in weights.tensor_shapes(architecture).items():
            if name == "kernel":
                values = rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape)
                if layer == "conv2d" and architecture.has_distance_channel:
                    values[:, :, -1] /= 100  # the distance channel runs to hundreds
            elif name in ("gamma", "moving_variance"):
                values = rng.uniform(0.7, 1.3, shape)
            else:
                values = rng.normal(0, 0.1, shape)
            file[f"{layer}/{layer}/{name}:0"] = values.astype("f4")


class PlainAkita:
    def __init__(self, path, network):
        self.tensors = weights.read_tensors(path, network)
        self.architecture, self.geometry = network.architecture, network.geometry

    def block(self, x, number, dilation=1):
        kernel = self.tensors[list(weights.convolution_shapes(self.architecture))[number], "kernel"]
        taps, sides = kernel.shape[:-2], x.shape[:-1]
        padded = np.pad(np.maximum(x, 0), [(k // 2 * dilation,) * 2 for k in taps] + [(0, 0)])
        total = 0
        for tap in itertools.product(*map(range, taps)):
            seen = [slice(k * dilation, k * dilation + n) for k, n in zip(tap, sides, strict=True)]
            total = total + padded[tuple(seen)] @ kernel[tap].astype(float)
        norm = weights.numbered("batch_normalization", number)
        gamma, beta, mean, variance = (self.tensors[norm, name] for name in weights.NORM_TENSORS)
        return gamma * (total - mean) / np.sqrt(variance + 0.001) + beta

    def tower(self, text):
        x = one_hot(encode(text)).astype(float)
        for number in range(self.architecture.tower_layers):
            x = self.block(x, number).reshape(len(x) // 2, 2, -1).max(axis=1)
        return x

    def head(self, x):
        sizes = self.architecture
        numbers = itertools.count(sizes.tower_layers)
        for dilation in sizes.dilations_1d:
            x = x + self.block(self.block(x, next(numbers), dilation), next(numbers))
        x = np.maximum(self.block(x, next(numbers)), 0)
        distance = np.abs(np.subtract.outer(range(len(x)), range(len(x))))
        y = (x[:, None] + x[None]) / 2
        y = self.block(np.dstack([y, distance]) if sizes.has_distance_channel else y, next(numbers))
        y = (y + y.swapaxes(0, 1)) / 2
        for dilation in sizes.dilations_2d:
            y = y + self.block(self.block(y, next(numbers), dilation), next(numbers))
            y = (y + y.swapaxes(0, 1)) / 2
        last = sizes.output_layer
        maps = y @ self.tensors[last, "kernel"] + self.tensors[last, "bias"]
        maps[(distance < sizes.first_diagonal) | (distance >= self.geometry.n_bins)] = np.nan
        return maps

    def predict(self, chromosome, window):
        """[cell type, pixel]"""
        size, n, crop = self.geometry.window_bp, self.geometry.window_bins, self.geometry.crop_bins
        bin_bp = self.geometry.bin_bp
        position, deleted, inserted = window.edit or (window.start, 0, "")
        left = chromosome[window.start : position] + inserted
        if window.frame == "shifted":
            text = (left + chromosome[position + deleted :])[:size].ljust(size, "N")
            maps, sources = self.head(self.tower(text)), list(range(n))
        else:
            text = left + chromosome[position + deleted : window.start + size]
            growth = (len(inserted) - deleted) / bin_bp
            added = int(math.copysign(math.floor(abs(growth) + 0.5), growth))
            x, length = (position - window.start) / bin_bp, (n + added) * bin_bp
            kept = math.floor(x + 0.5) if added < 0 else math.floor(x) + 1
            from_start = self.tower(text[:length].ljust(length, "N"))
            from_end = self.tower(text[-length:].rjust(length, "N"))
            maps = self.head(np.concatenate([from_start[:kept], from_end[kept:]]))
            sources = list(range(n + added))
            sources[kept : kept + max(added, 0)] = [-1] * -added
            old = chromosome[position : position + deleted]
            if inserted and inserted[::-1].translate(COMPLEMENT) == old:
                places, first = np.arange(size), position - window.start
                places[first : first + deleted] = places[first : first + deleted][::-1]
                sources = [np.bincount(bases // bin_bp).argmax() for bases in places.reshape(n, -1)]
        maps = np.pad(maps, [(0, 1), (0, 1), (0, 0)], constant_values=np.nan)
        cropped = np.array(sources[crop : n - crop])
        rows, columns = np.triu_indices(len(cropped), self.geometry.first_diagonal)
        return maps[cropped[rows], cropped[columns]].T
