"""Scoring a list of pairs with CHESS, with or without a background, and the table of results."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from contactbench.region_pairs import NO_REASON, BinSpan, Columns, PlacedPair
from contactbench.scoring.chess.alignment import (
    ChessSettings,
    Comparison,
    Rejected,
    compare_windows,
)
from contactbench.scoring.chess.background import Stretch, StretchWindows
from contactbench.scoring.chess.background_windows import BackgroundPlan, BinnedGenome, WindowSet
from contactbench.scoring.chess.similarity import Matrix
from contactbench.significance import NullTally, benjamini_hochberg, z_scores

_STRETCH_STARTS = 1024
_BATCH_PIXELS = 2**24  # of reference windows held while the background goes by


@dataclass
class PairResult:
    """One pair's scores and the tally of its background, or the reason that it has none."""

    reason: str = ""
    scores: Comparison = field(default=Comparison(np.nan, np.nan, 0, np.nan))
    background: NullTally = field(default_factory=lambda: NullTally(np.nan))


class _Waiting(NamedTuple):
    """A scored pair that has yet to meet its background."""

    placed: PlacedPair
    reference: Matrix
    tally: NullTally


@dataclass(frozen=True)
class Scan:
    """Scores pairs, given two functions from a window's bins to its square of observed/expected."""

    read_reference: Callable[[BinSpan], Matrix]
    read_query: Callable[[BinSpan], Matrix]
    query_genome: BinnedGenome
    settings: ChessSettings
    background: BackgroundPlan | None = None

    def score(
        self, pairs: Sequence[PlacedPair], advance: Callable[[int], None] = lambda _: None
    ) -> dict[int, PairResult]:
        """Each pair's result by its row. `advance` is told how many more pairs are finished."""
        results: dict[int, PairResult] = {}
        waiting, n_pixels = [], 0
        for one in pairs:
            reference, query = self.read_reference(one.reference), self.read_query(one.query)
            try:
                scores = compare_windows(reference, query, one.pair.flip, self.settings)
                result = PairResult("", scores, NullTally(scores.ssim))
            except Rejected as why:
                result = PairResult(str(why))
            results[one.row] = result
            if self.background and not result.reason:
                waiting.append(_Waiting(one, reference, result.background))
                n_pixels += reference.size
            else:
                advance(1)
            if self.background and waiting and (n_pixels > _BATCH_PIXELS or one is pairs[-1]):
                for chrom in self.query_genome.lengths:
                    self._tally_chromosome(self.background, waiting, chrom)
                advance(len(waiting))
                waiting, n_pixels = [], 0
        return results

    def _tally_chromosome(
        self, background: BackgroundPlan, waiting: Sequence[_Waiting], chrom: str
    ) -> None:
        """Add one chromosome's background to the pairs' tallies, reading it a stretch at a time."""
        groups = defaultdict(list)
        for one in waiting:
            if (group := background.group(one.placed, chrom)) is not None:
                groups[group].append(one)
        sets = [
            (windows, members)
            for group, members in groups.items()
            for windows in background.windows(self.query_genome, chrom, group)
        ]
        if not sets or np.isnan(weights := self.query_genome.weights(chrom)).all():
            return
        widest = max(windows.n_bins for windows, _ in sets)
        for top in range(0, len(weights), _STRETCH_STARTS):
            stretch, bottom = None, top + _STRETCH_STARTS
            for windows, members in sets:
                firsts = windows.first_bins
                firsts = firsts[(firsts >= top) & (firsts < bottom)]
                if not firsts.size:
                    continue
                if stretch is None:
                    span = chrom, top, min(bottom + widest, len(weights))
                    stretch = Stretch(self.read_query(span), widest)
                here = StretchWindows(stretch, firsts - top, windows.n_bins, self.settings)
                for one in members:
                    _tally_windows(one, here, chrom, windows._replace(first_bins=firsts))


def _tally_windows(one: _Waiting, scored: StretchWindows, chrom: str, windows: WindowSet) -> None:
    """Add a reference's ssim with some windows to its tally, leaving out its own partner."""
    pair, (partner_chrom, partner_first, partner_stop) = one.placed.pair, one.placed.query
    may_hold_partner = chrom == partner_chrom and windows.n_bins == partner_stop - partner_first
    for strand in windows.strands:
        flip = (strand == "-") != (pair.reference.strand == "-")
        scores = scored.ssim(one.reference, flip)
        if may_hold_partner and flip == pair.flip:
            scores = scores[windows.first_bins != partner_first]
        one.tally.add(scores)


def result_columns(results: Sequence[PairResult], has_background: bool) -> Columns:
    """The numbers of `chess sim`, with a reason for any NaN, in a row for each pair."""
    ssim = np.array([result.scores.ssim for result in results])
    columns: Columns = {
        "SN": [result.scores.sn for result in results],
        "ssim": ssim.tolist(),
        "z_ssim": z_scores(ssim).tolist(),
    }
    if has_background:
        columns["z_bg"] = [result.background.z for result in results]
        columns["p_bg"] = [result.background.p for result in results]
        columns["q_bg"] = benjamini_hochberg(np.array(columns["p_bg"])).tolist()
        columns["n_bg"] = [result.background.count for result in results]
    columns["n_bins"] = [result.scores.n_bins for result in results]
    columns["filled_fraction"] = [result.scores.filled_fraction for result in results]
    columns["reason"] = [
        result.reason or _explain_gaps(result, z_ssim, has_background)
        for result, z_ssim in zip(results, columns["z_ssim"], strict=True)
    ]
    return columns


def _explain_gaps(result: PairResult, z_ssim: float, has_background: bool) -> str:
    """Why a pair that has an ssim lacks one of the other numbers."""
    gaps = []
    if np.isnan(result.scores.sn):
        gaps.append("no SN: the windows are identical")
    if np.isnan(z_ssim):
        gaps.append("no z_ssim: it needs two pairs that differ in ssim")
    if has_background and np.isnan(result.background.z):
        count = result.background.count
        gaps.append(f"no z_bg: {count} background windows were scored, with no spread")
    return "; ".join(gaps) or NO_REASON


def one_statistic(results: Sequence[PairResult], name: str) -> tuple[Matrix, list[str]]:
    """Each pair's "ssim" or "z_bg", and why it is NaN, or "" where it is not."""
    values = np.array([r.background.z if name == "z_bg" else r.scores.ssim for r in results])
    no_background = "no background: too few windows were scored"
    return values, [
        result.reason or (no_background if np.isnan(value) else "")
        for result, value in zip(results, values, strict=True)
    ]


def ssim_and_sn(results: Sequence[PairResult]) -> Columns:
    """Each pair's "ssim" and "SN", and the "reason" that it has none, or ""."""
    return {
        "ssim": [result.scores.ssim for result in results],
        "SN": [result.scores.sn for result in results],
        "reason": [result.reason for result in results],
    }
