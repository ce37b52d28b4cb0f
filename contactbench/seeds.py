"""Random numbers that depend only on the seed and on what they are for."""

import zlib

import numpy as np


def seeded(seed: int, purpose: str) -> np.random.Generator:
    """A generator of its own for each purpose, so that one draw never moves another."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
