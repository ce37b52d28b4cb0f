"""Fixtures that make Hi-C files and run commands on them."""

import shlex

import cooler
import numpy as np
import pandas as pd
import pytest

from contactbench.harness.cli import main

BIN_BP = 10_000


@pytest.fixture
def run(capsys):
    """Run a command line; returns its exit status and what it said."""

    def run(*arguments):
        words = shlex.split(arguments[0]) + [str(argument) for argument in arguments[1:]]
        try:
            main(words)
        except SystemExit as stop:
            return stop.code, capsys.readouterr().err
        return 0, capsys.readouterr().err

    return run


@pytest.fixture(scope="session")
def make_counts():
    """Poisson reads on a decay, with domains that depend on `layout` alone."""

    def make_counts(n_bins=150, reads=300, layout=0, seed=0):
        domain = np.cumsum(np.random.default_rng(layout).random(n_bins) < 0.08)
        bins = np.arange(n_bins)
        rate = reads / (1 + abs(bins - bins[:, None])) * (1 + 2 * (domain == domain[:, None]))
        upper = np.triu(np.random.default_rng(seed).poisson(rate))
        return upper + np.triu(upper, 1).T

    return make_counts


@pytest.fixture(scope="session")
def write_cool():
    """A cooler of {chromosome: counts}, written by cooler itself, with these columns of weights."""

    def write_cool(path, chroms, trans=(), **columns):
        sizes = pd.Series({name: len(counts) * BIN_BP for name, counts in chroms.items()})
        bins = cooler.binnify(sizes, BIN_BP).assign(**(columns or {"weight": 0.03}))
        rows, offset = list(trans), 0
        for counts in chroms.values():
            i, j = np.nonzero(np.triu(counts))
            rows += zip(i + offset, j + offset, counts[i, j], strict=True)
            offset += len(counts)
        pixels = pd.DataFrame(sorted(rows), columns=["bin1_id", "bin2_id", "count"])
        cooler.create_cooler(
            str(path), bins, pixels, ordered=True, dtypes={"count": pixels["count"].dtype}
        )
        return path

    return write_cool


@pytest.fixture(scope="session")
def chess_data(data):
    return data / "chess"
