"""Which windows a screen may use: inside a chromosome, off the blacklist and at most 5% N."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.perturbations.genome import Genome, Intervals

MOST_N_SHARE = 0.05

Positions = NDArray[np.int64]


def covered_bp(intervals: Intervals, starts: Positions, ends: Positions) -> Positions:
    """How many bp of each [start, end) the intervals cover."""
    if not len(intervals):
        return np.zeros(len(starts), np.int64)
    lengths = intervals[:, 1] - intervals[:, 0]
    totals = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()]).ravel()
    before_end, before_start = np.interp([ends, starts], intervals.ravel(), totals)
    return np.rint(before_end - before_start).astype(np.int64)


class Eligibility:
    """Tests and draws windows of `chroms` that are off the blacklist and at most 5% N."""

    def __init__(
        self, genome: Genome, chroms: Sequence[str], blacklist: pd.DataFrame | None = None
    ) -> None:
        self.genome = genome
        self.chroms = list(chroms)
        self._blacklist: dict[str, Intervals] = {}
        if blacklist is None:
            return
        for chrom, regions in blacklist.groupby("chrom"):
            # Overlapping regions are cut where the earlier ones end, so nothing counts twice.
            starts, ends = regions.sort_values("start")[["start", "end"]].to_numpy(np.int64).T
            ends = np.maximum.accumulate(ends)
            starts = np.maximum(starts, [0, *ends[:-1]])
            self._blacklist[str(chrom)] = np.column_stack([starts, ends])

    def allows(self, chroms: pd.Series, starts: pd.Series, ends: pd.Series) -> NDArray[np.bool_]:
        """Whether each [start, end), all the sequence that a pair needs, is eligible."""
        allowed = np.zeros(len(chroms), bool)
        for chrom, rows in chroms.groupby(chroms.to_numpy()).indices.items():
            if chrom in self.chroms:
                start, end = starts.to_numpy()[rows], ends.to_numpy()[rows]
                ok = (start >= 0) & (end <= self.genome.lengths[chrom])
                for intervals, share in self._limits(chrom):
                    ok &= covered_bp(intervals, start, end) <= share * (end - start)
                allowed[rows] = ok
        return allowed

    def starts(self, chrom: str, span_bp: int) -> Intervals:
        """The [first, last) ranges of positions at which an eligible `span_bp` can start."""
        limits = self._limits(chrom)
        stop = max(self.genome.lengths[chrom] - span_bp + 1, 0)
        edges = np.concatenate([intervals.ravel() for intervals, _ in limits])
        knots = np.unique(np.concatenate([edges, edges - span_bp, [0, stop]]).clip(0, stop))
        first, last = knots[:-1], knots[1:]
        # Between two knots, moving the start by a base changes the cover by -1, 0 or 1.
        for intervals, share in limits:
            at = knots[:-1]
            cover = covered_bp(intervals, at, at + span_bp)
            slope = covered_bp(intervals, at + 1, at + 1 + span_bp) - cover
            room = int(share * span_bp) - cover
            first = np.where(slope < 0, np.maximum(first, at - room), first)
            last = np.where(slope > 0, np.minimum(last, at + room + 1), last)
            last = np.where((slope == 0) & (room < 0), at, last)
        return np.column_stack([first, last])[first < last]

    def require_windows(self, count: int, span_bp: int, chroms: Sequence[str] = ()) -> pd.DataFrame:
        """The ranges in which an eligible span can start, as `chrom`, `first` and `last`.

        Raises InputError if together they hold fewer than `count` starts.
        """
        chroms = chroms or self.chroms
        ranges = [self.starts(chrom, span_bp) for chrom in chroms]
        first, last = np.concatenate([np.empty((0, 2), np.int64), *ranges]).T
        if (available := int((last - first).sum())) < count:
            longest = max((self.genome.lengths[chrom] for chrom in chroms), default=0)
            found = f"only {available:,} eligible windows for {count:,} pairs"
            raise InputError(
                f"the genome has {found if available else 'no eligible window'}: a window is "
                f"{span_bp:,} bp of one chromosome (the longest has {longest:,}), off the "
                "blacklist and at most 5% N, so give a larger genome or other --chroms."
            )
        owners = np.repeat(chroms, [len(found) for found in ranges])
        return pd.DataFrame({"chrom": owners, "first": first, "last": last})

    def draw(
        self, count: int, span_bp: int, rng: np.random.Generator, chroms: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Draw `count` distinct eligible spans uniformly, as a table of `chrom` and `start`."""
        ranges = self.require_windows(count, span_bp, chroms)
        ranges["total"] = (ranges["last"] - ranges["first"]).cumsum()
        picks = rng.choice(ranges["total"].iloc[-1], count, replace=False)
        hit = ranges.iloc[ranges["total"].searchsorted(picks, "right")].reset_index(drop=True)
        return pd.DataFrame({"chrom": hit["chrom"], "start": hit["last"] - (hit["total"] - picks)})

    def _limits(self, chrom: str) -> list[tuple[Intervals, float]]:
        """Each set of intervals to avoid, with the share of a window that it may cover."""
        blacklist = self._blacklist.get(chrom, np.empty((0, 2), np.int64))
        return [(self.genome.gaps(chrom), MOST_N_SHARE), (blacklist, 0.0)]
