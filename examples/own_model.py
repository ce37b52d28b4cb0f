"""A model of your own: contactbench run --model examples/own_model.py --genome ... --out ...

This one needs only NumPy. Bins of like GC content meet more often, as compartments do, and each
core CTCF motif insulates its two sides. docs/models.md shows PyTorch and basenji models too.
"""

import numpy as np

import contactbench as cb

CORE = np.array(["ACGT".index(base) for base in "AGGGGGC"])


class Compartments:
    name = "compartment model"
    geometry = cb.Geometry(window_bp=200_000, bin_bp=2_000, crop_bins=10)

    def __call__(self, one_hot):
        """[sequence, base, ACGT] to [sequence, bin, bin] of ln(observed/expected)."""
        return np.stack([self._map(sequence) for sequence in one_hot])

    def _map(self, sequence):
        geometry = self.geometry
        gc = (sequence[:, 1] + sequence[:, 2]).reshape(-1, geometry.bin_bp).mean(axis=1)
        compartment = np.tanh(30 * (gc - gc.mean()))

        is_core = np.ones(len(sequence) - len(CORE) + 1, bool)
        for offset, letter in enumerate(CORE):
            is_core &= sequence[offset:, letter][: len(is_core)] > 0
        barriers = np.bincount(np.flatnonzero(is_core) // geometry.bin_bp, minlength=len(gc))
        between = np.abs(np.subtract.outer(barriers.cumsum(), barriers.cumsum()))

        contacts = np.outer(compartment, compartment) + np.exp(-between) - 0.3
        kept = slice(geometry.crop_bins, geometry.crop_bins + geometry.n_bins)
        return contacts[kept, kept]


model = Compartments()
