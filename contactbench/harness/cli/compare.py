"""`contactbench compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contactbench.harness.cli.options import (
    SchedulerOption,
    ScorerOption,
    ScoreSettingsOption,
    WorkersOption,
)
from contactbench.harness.running.console import say


def compare(
    reference: str,
    perturbed: str,
    /,
    *,
    out: Path,
    windows: Path | None = None,
    window: str | None = None,
    step: str | None = None,
    chroms: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    resolution: str | None = None,
    normalization: str | None = None,
    bins: Path | None = None,
    reference_replicate: tuple[str, ...] = (),
    perturbed_replicate: tuple[str, ...] = (),
    thin: bool = True,
    max_missing: float = 0.1,
    crop: int = 0,
    seed: int = 0,
    scorer: ScorerOption = (),
    score_settings: ScoreSettingsOption = None,
    report: bool = True,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Score two measured Hi-C files window by window, or two .npy maps.

    Parameters
    ----------
    reference
        FILE.cool, FILE.mcool@25000, FILE.hic@25000[@VC], sparse text, or FILE.npy.
    perturbed
        The sample to compare with it. Gains and losses are this one's.
    out
        The run folder.
    windows
        A BED of the windows to compare.
    window
        Or slide a window of this length, in bp or like 2Mb, along each chromosome.
    step
        How far it moves. Default: its length.
    chroms
        Only these chromosomes.
    resolution
        The bin size, for files that are given without @.
    normalization
        The weights, likewise. NONE takes raw counts.
    bins
        The BED of bins, for sparse text.
    reference_replicate
        A replicate of the reference, to give each score a null and a percentile; repeatable.
    perturbed_replicate
        A replicate of the other sample; repeatable.
    thin
        Thin deeper files to the depth of the shallowest.
    max_missing
        Give no score to a window with more than this share of bins missing in either file.
    crop
        Bins to cut from each end of a prepared map. Akita's are cropped by 32.
    seed
        Seed of the thinning.
    report
        Draw the figures and report.
    """
    options = dict(locals())
    from contactbench.harness.compare.command import compare as run
    from contactbench.harness.running.workers import Workers

    options["workers"] = Workers(workers, options.pop("scheduler"))
    for name in ("reference_replicate", "perturbed_replicate", "scorer"):
        options[f"{name}s"] = options.pop(name)
    run(**options)
    say(f"Wrote {out / ('report.html' if report else 'scores.tsv')}")
