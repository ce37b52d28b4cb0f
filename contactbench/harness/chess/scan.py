"""Scoring a list of pairs from two Hi-C files, with or without a background."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.harness.chess.outputs import File
from contactbench.harness.chess.tables import Columns, Pair, region_columns
from contactbench.harness.running.console import progress, say
from contactbench.models.hic.band import require_readable
from contactbench.models.hic.contacts import (
    UNBALANCED,
    BinRange,
    ContactFile,
    Unplaced,
    require_same_assembly,
)
from contactbench.models.hic.expected import ObservedOverExpected
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.window_depth import Thinning
from contactbench.regions import Region
from contactbench.scoring.chess.alignment import (
    ChessSettings,
    Comparison,
    Rejected,
    compare_windows,
)
from contactbench.scoring.chess.background import Background, Bins, Stretch, Tally

_STRETCH_STARTS = 1024
_BATCH_PIXELS = 2**24  # of reference windows held while the background goes by
_JOBS_PER_PROCESS = 4


@dataclass(frozen=True)
class Sources:
    """The two Hi-C files, with the bins of any that is sparse text."""

    reference: File
    query: File
    reference_regions: File | None = None
    query_regions: File | None = None
    oe_input: bool = False

    def open(self) -> tuple[ContactFile, ContactFile]:
        files = (
            open_contacts(self.reference, self.reference_regions),
            open_contacts(self.query, self.query_regions),
        )
        for file in files:
            if self.oe_input and file.normalization is None:
                file.normalization = UNBALANCED
            file.require_weights()
        return files

    def absolute(self) -> "Sources":
        """For worker processes, which may have been started in another folder."""
        reference, query, *bins = (path and str(Path(path).absolute()) for path in self.paths)
        return Sources(str(reference), str(query), bins[0], bins[1], self.oe_input)

    @property
    def paths(self) -> list[File | None]:
        return [self.reference, self.query, self.reference_regions, self.query_regions]


class Placed(NamedTuple):
    """A pair whose regions are both in their files; `row` is its place in the list."""

    row: int
    pair: Pair
    reference: BinRange
    query: BinRange


class Located(NamedTuple):
    """The open files, the pairs in reading order, and why the other rows are not in the files."""

    sources: Sources
    files: tuple[ContactFile, ContactFile]
    placed: list[Placed]
    reasons: dict[int, str]

    def region_columns(self, pairs: Sequence[Pair]) -> Columns:
        """The pairs' regions for a table of results, with chromosomes as the files spell them."""

        def spelled(region: Region, file: ContactFile) -> Region:
            return region._replace(chrom=file.chromosome(region.chrom) or region.chrom)

        return region_columns([Pair(p.id, *map(spelled, p[1:], self.files)) for p in pairs])


def locate(sources: Sources, pairs: Sequence[Pair]) -> Located:
    reference, query = files = sources.open()
    unmoved = (pair.query.chrom for pair in pairs if pair.reference[:3] == pair.query[:3])
    require_same_assembly(reference, query, unmoved)
    placed, reasons = [], {}
    for row, pair in enumerate(pairs):
        try:
            windows = reference.locate(pair.reference), query.locate(pair.query)
        except Unplaced as why:
            reasons[row] = str(why)
            continue
        require_readable(max(window.n_bins for window in windows), f"pair {pair.id!r}")
        placed.append(Placed(row, pair, *windows))
    placed.sort(key=lambda one: (one.reference, one.query))
    return Located(sources, files, placed, reasons)


class WindowSet(NamedTuple):
    """Background windows of one size on one chromosome, and the strands they are read on."""

    n_bins: int
    firsts: Bins
    strands: str


@dataclass(frozen=True)
class QueryBackground:
    """A window at every query bin, as long as the pair's query region, on both strands."""

    own_chromosome: bool = False

    def group(self, one: Placed, chrom: str) -> int | None:
        """Pairs of one group share their background on a chromosome; None has none there."""
        skipped = self.own_chromosome and chrom != one.query.chrom
        return None if skipped else one.pair.query.end - one.pair.query.start

    def windows(self, file: ContactFile, chrom: str, length_bp: int) -> list[WindowSet]:
        starts = file.edges(chrom)[0]
        firsts = np.flatnonzero(starts + length_bp <= file.lengths[chrom])
        sizes = starts.searchsorted(starts[firsts] + length_bp) - firsts
        return [WindowSet(size, firsts[sizes == size], "+-") for size in set(sizes.tolist())]


class ListedBackground:
    """The same regions for every pair."""

    def __init__(self, regions: Sequence[Region], file: ContactFile) -> None:
        firsts, reasons = defaultdict(list), []
        for region in regions:
            try:
                window = file.locate(region)
            except Unplaced as why:
                reasons.append(str(why))
                continue
            firsts[window.chrom, window.n_bins, region.strand == "-"].append(window.first)
        if not firsts:
            raise InputError(
                f"no background region is in the query ({reasons[0]}); give regions of its genome."
            )
        if reasons:
            say(f"warning: {len(reasons):,} background regions are left out ({reasons[0]}).")
        self._sets: dict[str, list[WindowSet]] = defaultdict(list)
        for (chrom, n_bins, minus), some in firsts.items():
            self._sets[chrom].append(WindowSet(n_bins, np.array(some), "-" if minus else "+"))

    def group(self, one: Placed, chrom: str) -> int | None:
        return 0

    def windows(self, file: ContactFile, chrom: str, length_bp: int) -> list[WindowSet]:
        return self._sets[chrom]


BackgroundPlan = QueryBackground | ListedBackground


@dataclass
class Result:
    reason: str = ""
    scores: Comparison = field(default=Comparison(np.nan, np.nan, 0, np.nan))
    background: Tally = field(default_factory=lambda: Tally(np.nan))


@dataclass(frozen=True, eq=False)
class _Recipe:
    """What a process needs to open the scan for itself. `token` tells one run from the next."""

    sources: Sources
    settings: ChessSettings
    background: BackgroundPlan | None
    widest: tuple[int, int]
    thinnings: tuple[Thinning, Thinning]
    token: bytes = field(default_factory=lambda: os.urandom(8))

    def __hash__(self) -> int:
        return hash(self.token)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Recipe) and other.token == self.token


class _Scan:
    def __init__(self, recipe: _Recipe, files: tuple[ContactFile, ContactFile]) -> None:
        self._recipe, self._files, settings = recipe, files, recipe.settings
        is_oe = recipe.sources.oe_input
        self._reference, self._query = (
            ObservedOverExpected(thinning.apply(file), widest, is_oe, settings.fill)
            for file, widest, thinning in zip(files, recipe.widest, recipe.thinnings, strict=True)
        )

    def score(self, pairs: Sequence[Placed], advance: Callable[[int], None]) -> dict[int, Result]:
        results: dict[int, Result] = {}
        waiting, n_pixels = [], 0
        for one in pairs:
            try:
                self._files[0].require_contacts(one.reference)
                self._files[1].require_contacts(one.query)
                x, y = self._reference[one.reference], self._query[one.query]
                scores = compare_windows(x, y, one.pair.flip, self._recipe.settings)
            except (Unplaced, Rejected) as why:
                results[one.row] = Result(str(why))
            else:
                results[one.row] = Result("", scores, Tally(scores.ssim))
            if self._recipe.background and not results[one.row].reason:
                waiting.append((one, x, results[one.row].background))
                n_pixels += x.size
            else:
                advance(1)
            if waiting and (n_pixels > _BATCH_PIXELS or one is pairs[-1]):
                for chrom in self._files[1].lengths:
                    self._tally_background(waiting, chrom)
                advance(len(waiting))
                waiting, n_pixels = [], 0
        return results

    def _tally_background(
        self, pairs: Sequence[tuple[Placed, np.ndarray, Tally]], chrom: str
    ) -> None:
        plan, file = self._recipe.background, self._files[1]
        assert plan is not None
        groups = defaultdict(list)
        for item in pairs:
            if (group := plan.group(item[0], chrom)) is not None:
                groups[group].append(item)
        sets = [
            (windows, groups[key]) for key in groups for windows in plan.windows(file, chrom, key)
        ]
        if not sets or np.isnan(file.weights(chrom)).all():
            return
        widest, n_bins = max(windows.n_bins for windows, _ in sets), len(file.weights(chrom))
        for top in range(0, n_bins, _STRETCH_STARTS):
            stretch = None
            for (size, firsts, strands), members in sets:
                firsts = firsts[(firsts >= top) & (firsts < top + _STRETCH_STARTS)]
                if not firsts.size:
                    continue
                span = BinRange(chrom, top, min(top + _STRETCH_STARTS + widest, n_bins))
                stretch = stretch or Stretch(self._query[span], widest)
                background = Background(stretch, firsts - top, size, self._recipe.settings)
                for one, x, tally in members:
                    for strand in strands:
                        flip = (strand == "-") != (one.pair.reference.strand == "-")
                        scores = background.ssim(x, flip)
                        if (chrom, size, flip) == (
                            one.query.chrom,
                            one.query.n_bins,
                            one.pair.flip,
                        ):
                            scores = scores[firsts != one.query.first]  # the partner itself
                        tally.add(scores)


@lru_cache(maxsize=1)
def _open_scan(recipe: _Recipe) -> _Scan:
    return _Scan(recipe, recipe.sources.open())


def _score_in_worker(recipe: _Recipe, pairs: Sequence[Placed]) -> dict[int, Result]:
    return _open_scan(recipe).score(pairs, lambda _: None)


def scan(
    located: Located,
    thinnings: tuple[Thinning, Thinning],
    settings: ChessSettings,
    background: QueryBackground | Sequence[Region] | None = None,
    processes: int = 1,
) -> list[Result]:
    """A result for every pair, in their order."""
    if processes < 1:
        raise InputError(f"-p is {processes}; it must be at least 1.")
    sources, files, placed, reasons = located
    n_pairs = len(placed) + len(reasons)
    results = {row: Result(reason) for row, reason in reasons.items()}
    if placed:
        plan = (
            ListedBackground(background, files[1])
            if isinstance(background, Sequence)
            else background
        )
        widest = max(one.reference.n_bins for one in placed), _widest_query(placed, files[1], plan)
        recipe = _Recipe(sources.absolute(), settings, plan, widest, thinnings)
        with progress("pairs", n_pairs, len(reasons)) as advance:
            for part in _parts(recipe, files, placed, processes, advance):
                results |= part
    return [results[row] for row in range(n_pairs)]


def _widest_query(placed: Sequence[Placed], file: ContactFile, plan: BackgroundPlan | None) -> int:
    widest = max(one.query.n_bins for one in placed)
    for chrom in file.lengths if plan else ():
        assert plan is not None
        # With bins of one size, the longest region that fits has the most.
        groups = {plan.group(one, chrom) for one in placed}
        fitting = [key for key in groups if key is not None and key <= file.lengths[chrom]]
        for key in fitting if not file.bin_bp else sorted(fitting)[-1:]:
            widest = max([widest, *(windows.n_bins for windows in plan.windows(file, chrom, key))])
    require_readable(widest, "a background window")
    return widest


def _parts(
    recipe: _Recipe,
    files: tuple[ContactFile, ContactFile],
    placed: Sequence[Placed],
    processes: int,
    advance: Callable[[int], None],
) -> Iterator[dict[int, Result]]:
    if processes == 1:
        yield _Scan(recipe, files).score(placed, advance)
        return
    from contactbench.harness.running.workers import Workers

    size = -(-len(placed) // (processes * _JOBS_PER_PROCESS))
    jobs = [placed[start : start + size] for start in range(0, len(placed), size)]
    for job, part in Workers(processes).map(partial(_score_in_worker, recipe), jobs):
        advance(len(job))
        yield part
