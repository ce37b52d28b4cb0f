import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cooler
import numpy as np
import pandas as pd
import pytest

from contactbench.models.black_box import BlackBox
from contactbench.models.hic.reader import open_contacts
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Genome
from contactbench.perturbations.screen import Design
from contactbench.perturbations.simulated import random_dna
from contactbench.perturbations.sites import CONSENSUS, scan_genome
from contactbench.suite.drawing import draw_suite
from contactbench.suite.libraries import as_libraries
from contactbench.suite.making import make_pairs
from contactbench.suite.pair import Materials

BIN_BP = 10_000
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/own_model.py"


@pytest.fixture(scope="session")
def make_design():
    """Random DNA with a strong site, changed in its last three bases, every `every_bp`."""

    def make_design(length_bp, window_bp, every_bp):
        rng = np.random.default_rng(0)
        codes = random_dna(length_bp, rng)
        for start in range(every_bp, length_bp - 100, every_bp):
            codes[start : start + 16] = CONSENSUS[:16]
        genome = Genome({"chr1": codes})
        return Design(Eligibility(genome, ["chr1"]), scan_genome(genome, ["chr1"]), window_bp)

    return make_design


@pytest.fixture(scope="session")
def write_library():
    """A cooler of 330 bins, with domains that depend on `layout` alone, and bin 70 missing."""

    def write_library(path, layout=0, seed=0, n_diagonals=330, scale=1):
        bins = np.arange(330)
        domain = np.cumsum(np.random.default_rng(layout).random(330) < 0.08)
        distance = abs(bins - bins[:, None])
        rate = 200 / (1 + distance) * (1 + (domain == domain[:, None])) * (distance < n_diagonals)
        counts = np.triu(np.random.default_rng(seed).poisson(rate)) * scale
        i, j = np.nonzero(counts)
        table = cooler.binnify(pd.Series({"chr1": 330 * BIN_BP}), BIN_BP)
        table["weight"] = np.where(bins == 70, np.nan, 0.03)
        pixels = pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": counts[i, j]})
        cooler.create_cooler(str(path), table, pixels, ordered=True, dtypes={"count": counts.dtype})
        return path

    return write_library


@pytest.fixture(scope="session")
def samples(tmp_path_factory, write_library):
    """A user's own set, with only the four columns."""
    folder = tmp_path_factory.mktemp("libraries")
    rows = [
        [str(write_library(folder / f"{k}.cool", layout, seed=k)), "mine", condition, replicate]
        for k, (layout, condition, replicate) in enumerate(
            [(0, "wild", "1"), (0, "wild", "2"), (1, "mutant", "1")]
        )
    ]
    return pd.DataFrame(rows, [2, 3, 4], ["file", "set", "condition", "replicate"])


@pytest.fixture(scope="session")
def open_samples():
    return lambda table: as_libraries(table, [open_contacts(path) for path in table["file"]])


@pytest.fixture(scope="session")
def tiny(make_design, samples, open_samples):
    """A small suite on the example model, with all its pairs made."""
    model = BlackBox(runpy.run_path(str(EXAMPLE))["model"], "example")
    design = make_design(1_300_000, model.geometry.window_bp, 30_011)
    libraries = open_samples(samples)

    @cache
    def predicted_map(window):
        return next(model.predict(design.eligibility.genome, [window], [""]))[0]

    def draw(libraries=libraries, size=0.06, **options):
        return draw_suite(design, model.geometry, "remapped", libraries, size=size, **options)

    def materials(libraries=libraries):
        return Materials(predicted_map, model.geometry, libraries)

    pairs = draw().pairs
    made = list(make_pairs(pairs, materials()))
    return SimpleNamespace(
        pairs=pairs, made=made, draw=draw, materials=materials, geometry=model.geometry
    )
