"""Akita and its frames the slow, obvious way: float64, whole windows, plain strings."""

import itertools
import math

import numpy as np

from contactbench.models.akita import weights
from contactbench.perturbations.genome import encode, one_hot

COMPLEMENT = str.maketrans("ACGT", "TGCA")


class PlainAkita:
    def __init__(self, path, geometry):
        self.tensors, self.geometry = weights.read_tensors(path), geometry

    def block(self, x, number, dilation=1):
        kernel = self.tensors[list(weights.convolution_shapes())[number], "kernel"]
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
        for number in range(11):
            x = self.block(x, number).reshape(len(x) // 2, 2, -1).max(axis=1)
        return x

    def head(self, x):
        for k, dilation in enumerate([1, 2, 3, 5, 9, 16, 29, 50]):
            x = x + self.block(self.block(x, 11 + 2 * k, dilation), 12 + 2 * k)
        x = np.maximum(self.block(x, 27), 0)
        distance = np.abs(np.subtract.outer(range(len(x)), range(len(x))))
        y = self.block(np.dstack([(x[:, None] + x[None]) / 2, distance]), 28)
        y = (y + y.swapaxes(0, 1)) / 2
        for k, dilation in enumerate([1, 2, 3, 5, 9, 16]):
            y = y + self.block(self.block(y, 29 + 2 * k, dilation), 30 + 2 * k)
            y = (y + y.swapaxes(0, 1)) / 2
        maps = y @ self.tensors["dense", "kernel"] + self.tensors["dense", "bias"]
        maps[(distance < 2) | (distance >= self.geometry.n_bins)] = np.nan
        return maps

    def predict(self, chromosome, window):
        """[cell type, pixel]"""
        size, n, crop = self.geometry.window_bp, self.geometry.window_bins, self.geometry.crop_bins
        position, deleted, inserted = window.edit or (window.start, 0, "")
        left = chromosome[window.start : position] + inserted
        if window.frame == "shifted":
            text = (left + chromosome[position + deleted :])[:size].ljust(size, "N")
            maps, sources = self.head(self.tower(text)), list(range(n))
        else:
            text = left + chromosome[position + deleted : window.start + size]
            growth = (len(inserted) - deleted) / 2048
            added = int(math.copysign(math.floor(abs(growth) + 0.5), growth))
            x, length = (position - window.start) / 2048, (n + added) * 2048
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
                sources = [np.bincount(bases // 2048).argmax() for bases in places.reshape(n, -1)]
        maps = np.pad(maps, [(0, 1), (0, 1), (0, 0)], constant_values=np.nan)
        cropped = np.array(sources[crop : n - crop])
        rows, columns = np.triu_indices(len(cropped), 2)
        return maps[cropped[rows], cropped[columns]].T
