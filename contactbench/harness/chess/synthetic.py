"""`chess synthetic`: one synthetic map as files that the other commands read."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from contactbench.errors import InputError
from contactbench.harness.chess.outputs import File, reserve
from contactbench.harness.chess.tables import write_rows
from contactbench.harness.running.console import say
from contactbench.maps import pack
from contactbench.models.synthetic.domains import BIN_BP, MOST_BINS
from contactbench.models.synthetic.trials import (
    SMALLEST_QUERY_BINS,
    Condition,
    SyntheticMaps,
    observe,
)
from contactbench.scoring.chess.alignment import MIN_BINS


def require_range(option: str, values: Iterable[float], low: float, high: float) -> None:
    for value in values:
        if not low <= value <= high:
            allowed = f"at least {low:g}" if high == np.inf else f"from {low:.3g} to {high:,g}"
            raise InputError(f"--{option} is {value}; it must be {allowed}.")


def write_synthetic(
    out: File,
    *,
    bins: int = 100,
    depth: int = 1_500_000,
    noise: float = 0.0,
    factor: float = 1.0,
    layout: int = 0,
    seed: int = 0,
) -> None:
    """OUT.sparse holds the balanced map and OUT.bed its bins, on a chromosome `synthetic`."""
    require_range("bins", [bins], MIN_BINS, MOST_BINS)
    require_range("factor", [factor], SMALLEST_QUERY_BINS / bins, MOST_BINS / bins)
    require_range("noise", [noise], 0, 1)
    for option, value in (("depth", depth), ("layout", layout), ("seed", seed)):
        require_range(option, [value], 0, np.inf)
    matrix_file, bin_file = Path(f"{out}.sparse"), Path(f"{out}.bed")
    reserve(matrix_file.parent, [matrix_file, bin_file])
    condition = Condition(bins, depth, noise, factor, transform="balanced")
    random = np.random.default_rng([seed, layout])
    contacts, reached = observe(SyntheticMaps(0, 0, 0), layout, condition, True, random)
    pixels = zip(*np.triu_indices(len(contacts)), pack(contacts).tolist(), strict=True)
    write_rows(matrix_file, pixels)
    edges = (("synthetic", k * BIN_BP, (k + 1) * BIN_BP) for k in range(len(contacts)))
    write_rows(bin_file, edges)
    say(f"result: {len(contacts)} bins at {reached:,.0f} reads per Mb.")
