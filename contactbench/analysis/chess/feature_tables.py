"""Tables of extracted features: reading their patches, and describing their clusters."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from contactbench.analysis.chess.clusters import Matrix, correlation_matrix, standardise
from contactbench.errors import InputError
from contactbench.text.cells import whole_numbers
from contactbench.text.lines import read_lines
from contactbench.text.tables import read_table

MAX_FEATURES = 10_000
_NO_SHAPE = "not known"
_ORIGINAL_COLUMNS = ["ID", "feature", "xmin", "xmax", "ymin", "ymax", "values"]


class FeatureTable(NamedTuple):
    """Features, indexed by line, with each one's patch of contacts in the same order.

    CHESS 0.3.8 stores its patches `turned` by 45 degrees.
    """

    rows: pd.DataFrame
    patches: list[Matrix]
    turned: bool

    def correlations(self, normalize: bool) -> Matrix:
        """The (features, features) peak cross-correlations; of patterns alone if `normalize`."""
        patches = [standardise(patch) for patch in self.patches] if normalize else self.patches
        # Read backwards, a turned patch flips sideways, an upright one about its other diagonal.
        mirrored = [patch[:, ::-1] if self.turned else patch[::-1, ::-1].T for patch in patches]
        return correlation_matrix(patches, mirrored)

    def describe_clusters(self) -> tuple[pd.DataFrame, dict[str, dict[str, Matrix]]]:
        """A row for each value of the column `cluster`, and its patches by name under a caption."""
        patch_on_line = dict(zip(self.rows.index, self.patches, strict=True))
        summary, patches = [], {}
        for number, members in self.rows.groupby("cluster"):
            shares = members["shape"].value_counts(normalize=True)
            shape, share = shares.index[0], shares.iloc[0]
            row = {"cluster": number, "n_features": len(members)}
            row |= {"shape": shape, "shape_share": share}
            for name in ("domain", "loop", "stripe"):
                row[f"n_{name}_like"] = int((members["shape"] == f"{name}-like").sum())
            summary.append(row)
            caption = f"Cluster {number}: {len(members)} of {len(self.rows)}"
            if shape != _NO_SHAPE:
                caption += f", {share:.0%} {shape}"
            names = members["feature"].items()
            patches[caption] = {str(name): patch_on_line[line] for line, name in names}
        return pd.DataFrame(summary), patches


def read_features(path: Path) -> FeatureTable:
    """A table from `chess extract`, or the comma-separated rows that CHESS 0.3.8 writes."""
    first_line = next(read_lines(path), "")
    is_original = "\t" not in first_line and "n_rows" not in first_line
    if is_original:
        table = _read_original(path)
        heights = whole_numbers(table, "ymax", path) - whole_numbers(table, "ymin", path)
        widths = whole_numbers(table, "xmax", path) - whole_numbers(table, "xmin", path)
    else:
        table = read_table(path, ["ID", "feature", "shape", "n_rows", "n_columns", "values"])
        heights, widths = (whole_numbers(table, name, path) for name in ("n_rows", "n_columns"))
    if not 0 < len(table) <= MAX_FEATURES:
        raise InputError(
            f"{path} has {len(table):,} features; clustering takes 1 to {MAX_FEATURES:,}, so "
            f"extract from {'fewer' if len(table) else 'other'} pairs."
        )
    table["feature"] = whole_numbers(table, "feature", path)
    patches = []
    for (line, text), height, width in zip(table["values"].items(), heights, widths, strict=True):
        try:
            patches.append(np.nan_to_num(np.array(text.split(","), float).reshape(height, width)))
        except ValueError as error:
            raise InputError(
                f"{path} line {line} does not hold the {height} x {width} values of its box; run "
                "`contactbench chess extract` again."
            ) from error
    return FeatureTable(table, patches, is_original)


def _read_original(path: Path) -> pd.DataFrame:
    width, rows = len(_ORIGINAL_COLUMNS), {}
    for number, line in enumerate(read_lines(path), 1):
        cells = line.strip().split(",", width - 1)
        if any(cells):
            rows[number] = cells + [""] * (width - len(cells))
    table = pd.DataFrame(list(rows.values()), list(rows), _ORIGINAL_COLUMNS, dtype=str)
    return table.assign(shape=_NO_SHAPE)
