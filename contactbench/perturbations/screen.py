"""The in silico screen: seeded CTCF and random edits, each at the centre of its window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.perturbations.edits import EDIT_COLUMNS
from contactbench.perturbations.eligibility import Eligibility
from contactbench.seeds import seeded

RANDOM_EDIT_BP = 100


@dataclass(frozen=True)
class Design:
    """The windows and CTCF sites that a screen draws from.

    Insertions go into `insertion_chroms`, if any are named.
    """

    eligibility: Eligibility
    sites: pd.DataFrame
    window_bp: int
    insertion_chroms: Sequence[str] = ()

    def windows(
        self, count: int, deleted_length: int, rng: np.random.Generator, chroms: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Random eligible windows, with `deleted_length` bases at their centre."""
        spans = self.eligibility.draw(count, self.window_bp + deleted_length, rng, chroms)
        return self._centred(spans["chrom"], spans["start"] + self.window_bp // 2, deleted_length)

    def site_deletions(self, sites: pd.DataFrame) -> pd.DataFrame:
        """The deletion of each of these sites that lies at the centre of an eligible window."""
        edits = self._centred(sites["chrom"], sites["start"], sites["end"] - sites["start"])
        edits[["motif_score", "strand"]] = sites[["motif_score", "strand"]]
        ends = edits["window_start"] + self.window_bp + edits["deleted_length"]
        return edits[self.eligibility.allows(edits["chrom"], edits["window_start"], ends)]

    def distinct_sites(self) -> pd.DataFrame:
        """Sites on the chosen chromosomes, in a fixed order; a palindrome counts once."""
        sites = self.sites[self.sites["chrom"].isin(self.eligibility.chroms)]
        order = ["chrom", "start", "end", "motif_score", "strand"]
        return sites.sort_values(order).drop_duplicates(order[:3], keep="last", ignore_index=True)

    def texts(self, regions: pd.DataFrame) -> list[str]:
        """The DNA of each row of a table of `chrom`, `start` and `end`."""
        rows = regions[["chrom", "start", "end"]].itertuples(index=False)
        return [self.eligibility.genome.text(*region) for region in rows]

    def _centred(
        self, chroms: pd.Series, positions: pd.Series, deleted_length: pd.Series | int
    ) -> pd.DataFrame:
        """A table of deletions at these positions, each in a window centred on its start."""
        columns = {
            "chrom": chroms,
            "window_start": positions - self.window_bp // 2,
            "position": positions,
            "deleted_length": deleted_length,
            "inserted": "",
        }
        return pd.DataFrame(columns)


def _pick(rows: pd.DataFrame, count: int, rng: np.random.Generator, what: str) -> pd.DataFrame:
    """Draw `count` distinct rows. `what` names them in the error if there are too few."""
    if count > len(rows):
        raise InputError(
            f"{count:,} pairs a kind were asked for but there are only {len(rows):,} {what}; "
            "lower --per-kind, or give more chromosomes or --sites."
        )
    return rows.iloc[rng.choice(len(rows), count, replace=False)].reset_index(drop=True)


def _ctcf_insertions(design: Design, count: int, rng: np.random.Generator) -> pd.DataFrame:
    edits = design.windows(count, 0, rng, design.insertion_chroms)
    sites = _pick(design.distinct_sites(), count, rng, "CTCF sites")
    return edits.assign(
        inserted=design.texts(sites), motif_score=sites["motif_score"], strand=sites["strand"]
    )


def _ctcf_deletions(design: Design, count: int, rng: np.random.Generator) -> pd.DataFrame:
    deletions = design.site_deletions(design.distinct_sites())
    return _pick(deletions, count, rng, "CTCF sites with an eligible window")


def _random_deletions(design: Design, count: int, rng: np.random.Generator) -> pd.DataFrame:
    return design.windows(count, RANDOM_EDIT_BP, rng)


def _random_insertions(design: Design, count: int, rng: np.random.Generator) -> pd.DataFrame:
    edits = design.windows(count, 0, rng, design.insertion_chroms)
    sources = design.eligibility.draw(count, RANDOM_EDIT_BP, rng, design.insertion_chroms)
    return edits.assign(
        inserted=design.texts(sources.assign(end=sources["start"] + RANDOM_EDIT_BP))
    )


_DRAW: dict[str, Callable[[Design, int, np.random.Generator], pd.DataFrame]] = {
    "ctcf_insertion": _ctcf_insertions,
    "ctcf_deletion": _ctcf_deletions,
    "random_deletion": _random_deletions,
    "random_insertion": _random_insertions,
}


def draw_screen(design: Design, kinds: Sequence[str], per_kind: int, seed: int) -> pd.DataFrame:
    """Draw `per_kind` edits of each kind, as the rows of perturbations.tsv."""
    if unknown := [kind for kind in kinds if kind not in _DRAW]:
        raise InputError(f"there is no kind {unknown[0]!r}; choose from {', '.join(_DRAW)}.")
    tables = []
    for kind, draw in _DRAW.items():
        if kind not in kinds:
            continue
        edits = draw(design, per_kind, seeded(seed, kind))
        ids = [f"{kind}_{number}" for number in range(per_kind)]
        tables.append(edits.assign(id=ids, kind=kind))
    screen = pd.concat(tables, ignore_index=True)
    screen = screen.reindex(columns=[*EDIT_COLUMNS, "motif_score", "strand"])
    return screen.assign(strand=screen["strand"].astype(object).fillna(""))
