"""Running a scan: stating the files' depths, and sharing the pairs out among processes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil

from contactbench.harness.chess.options import ScanOptions
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.workers import Workers
from contactbench.models.hic.band import require_readable
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.paired_files import MatrixSource, PairedFiles, measure_depths
from contactbench.models.hic.window_depth import Thinning
from contactbench.region_pairs import PlacedPair
from contactbench.scoring.chess.alignment import ChessSettings
from contactbench.scoring.chess.background_windows import BackgroundPlan, widest_windows
from contactbench.scoring.chess.scan import PairResult, Scan

_UNEQUAL_DEPTH_RATIO = 1.5
_JOBS_PER_PROCESS = 4


def state_depths(scans: Mapping[str, PairedFiles], options: ScanOptions) -> list[Thinning]:
    """Say how deep the reference is, and each scan's other file, whose role is its key.

    Returns how to thin the files, in that order, which is not at all without --thin.
    """
    thin = options.thin
    if options.processes == 1 and not thin:
        for paired in scans.values():
            paired.read_ahead()
    depths = measure_depths(list(scans.values()), thin)
    for role, (file, depth, thinning) in zip(["reference", *scans], depths, strict=True):
        notes = [file.describe()]
        if depth is None:
            notes.append("depth unknown: not read counts")
        elif depth:
            notes.append(f"about {depth:,.0f} reads per Mb of window")
        if thinning.kept_share < 1:
            notes.append(f"thinned to {thinning.kept_share:.1%}")
        say(f"{role}: {', '.join(notes)}")
    names = {depth: file.path.name for file, depth, _ in reversed(depths) if depth}
    if not thin and names and max(names) >= _UNEQUAL_DEPTH_RATIO * min(names):
        low, high = min(names), max(names)
        say(
            f"warning: the depths differ: {names[low]} has {low:,.0f} reads per Mb of window, "
            f"{low / high:.0%} of the {high:,.0f} of {names[high]}. Fewer reads alone lower ssim; "
            "add --thin to compare at equal depth."
        )
    return [depth.thinning for depth in depths]


@dataclass(frozen=True)
class _ScanJob:
    """What a process needs to open a scan for itself. Copies with one `token` are the same scan."""

    sources: Sequence[MatrixSource] = field(compare=False)
    thinnings: Sequence[Thinning] = field(compare=False)
    widest_bins: Sequence[int] = field(compare=False)
    settings: ChessSettings = field(compare=False)
    background: BackgroundPlan | None = field(compare=False)
    token: bytes = field(default_factory=lambda: os.urandom(8))

    def scan_of(self, files: Sequence[ContactFile]) -> Scan:
        sides = zip(self.sources, files, self.thinnings, self.widest_bins, strict=True)
        read_reference, read_query = (
            source.reader(thinning.apply(file), widest, self.settings.fill)
            for source, file, thinning, widest in sides
        )
        return Scan(read_reference, read_query, files[1], self.settings, self.background)

    def score_in_worker(self, pairs: Sequence[PlacedPair]) -> dict[int, PairResult]:
        return _open_once(self).score(pairs)


@lru_cache(maxsize=1)
def _open_once(job: _ScanJob) -> Scan:
    return job.scan_of([source.open() for source in job.sources])


def run_scan(
    paired: PairedFiles,
    thinnings: Sequence[Thinning],
    settings: ChessSettings,
    background: BackgroundPlan | None,
    processes: int,
) -> list[PairResult]:
    """A result for every pair, in the order of their list."""
    readable, reasons = paired.with_contacts()
    results = {row: PairResult(reason) for row, reason in reasons.items()}
    if readable:
        widest_bins = widest_windows(paired.placed, paired.query, background)
        require_readable(widest_bins[1], "a background window")
        sources = [source.absolute() for source in paired.sources]
        job = _ScanJob(sources, thinnings, widest_bins, settings, background)
        with progress("pairs", len(paired.pairs), len(reasons)) as advance:
            if processes == 1:
                results |= job.scan_of(paired.files).score(readable, advance)
            else:
                size = ceil(len(readable) / (processes * _JOBS_PER_PROCESS))
                parts = [readable[start : start + size] for start in range(0, len(readable), size)]
                for part, scored in Workers(processes).map(job.score_in_worker, parts):
                    results |= scored
                    advance(len(part))
    return [results[row] for row in range(len(paired.pairs))]
