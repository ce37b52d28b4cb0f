"""`contactbench compare`: two measured samples, window by window, through every score."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.compare.derived import (
    derived_files,
    replicate_store,
    reserve_replicate_store,
    use_replicates,
)
from contactbench.harness.compare.maps import (
    Samples,
    Source,
    Survey,
    read_arrays,
    survey,
    write_arrays,
    write_measured,
)
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.chess import STATISTICS
from contactbench.harness.score.command import Scorers, check_scorers, score
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import checksum, digest, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import MAX_BINS
from contactbench.models.hic.contacts import ContactFile, require_same_assembly, some_names
from contactbench.models.hic.reader import split_source
from contactbench.models.hic.samples import (
    Depth,
    Treatment,
    kept_shares,
    measure_depth,
    require_same_bins,
)
from contactbench.regions import Region, base_pairs, match_chromosomes, slide, whole_chromosomes
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.text.bed import read_bed
from contactbench.text.cells import refuse_rows

File = str | PathLike[str]

_UNSCORED = "unscored_windows.tsv"


@dataclass(frozen=True)
class _Options:
    max_missing: float
    thin: bool
    crop_bins: int
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.max_missing <= 1:
            raise InputError(f"--max-missing is {self.max_missing}; it is a share, from 0 to 1.")
        if min(self.crop_bins, self.seed) < 0:
            raise InputError(
                f"--crop is {self.crop_bins} and --seed {self.seed}; neither may be negative."
            )


def compare(
    reference: File,
    perturbed: File,
    out: File,
    *,
    windows: File | None = None,
    window: int | str | None = None,
    step: int | str | None = None,
    chroms: Sequence[str] = (),
    resolution: int | str | None = None,
    normalization: str | None = None,
    bins: File | None = None,
    reference_replicates: Sequence[File] = (),
    perturbed_replicates: Sequence[File] = (),
    thin: bool = True,
    max_missing: float = 0.1,
    crop: int = 0,
    seed: int = 0,
    scorers: Scorers = (),
    score_settings: str | int | None = None,
    report: bool = True,
    workers: Workers | int | None = None,
) -> pd.DataFrame:
    """Compare two Hi-C files, or two .npy maps, in the run folder `out`; returns scores.tsv.

    The parameters are the options of `contactbench compare`. The same call resumes a stopped run.
    """
    run, options = RunFolder(Path(out)), _Options(max_missing, thin, crop, seed)
    workers = workers if isinstance(workers, Workers) else Workers(workers)
    check_scorers(scorers, score_settings)
    replicates = [_listed(reference_replicates), _listed(perturbed_replicates)]
    locations = [fspath(file) for file in (reference, perturbed, *replicates[0], *replicates[1])]
    inputs = [*(split_source(location)[0] for location in locations), windows, bins]

    if any(arrays := [location.lower().endswith(".npy") for location in locations]):
        if arrays != [True, True] or any([windows, window, step, chroms, crop]):
            raise InputError(
                "a .npy file is one finished map; give exactly two, with no Hi-C file, windows, "
                "--crop or replicates."
            )
    else:
        resolution_bp = base_pairs(resolution, "--resolution") if resolution else None
        bin_file = Path(bins).absolute() if bins else None
        sources = [
            Source(str(Path(location).absolute()), bin_file, resolution_bp, normalization)
            for location in locations
        ]
        files = [source.open() for source in sources]
        require_same_bins(files)
        regions = _regions(files[0], windows, window, step, _listed(chroms))
        for file in files[1:]:
            require_same_assembly(files[0], file, (region.chrom for region in regions.values()))
        originals = [0] * len(replicates[0]) + [1] * len(replicates[1])

    with run.lock():
        results = derived_files(run, [*built_in_scorers(), *STATISTICS], len(locations) > 2)
        results += [run.record_file, run.scores, run.manifest, run.missing, run.showcase]
        results += _map_files(run)
        ownership.require_free(run, [*results, run.path / _UNSCORED], inputs)
        ownership.refuse_inputs(ownership.owned(run), inputs)
        if any(arrays):
            _store_arrays(run, [Path(location) for location in locations], options)
            use_replicates(run, None)
        else:
            use_replicates(
                run, _store_windows(run, sources, files, originals, regions, options, workers)
            )
        table = score(run, scorers=scorers, score_settings=score_settings, workers=workers)
        if report:
            from contactbench.harness.analyze.command import analyze

            analyze(run, workers=workers)
    return table


def _map_files(run: RunFolder) -> list[Path]:
    return [run.maps, run.maps.with_name(f"{run.maps.name}.partial")]


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def _regions(
    file: ContactFile,
    windows: File | None,
    window: int | str | None,
    step: int | str | None,
    chroms: Sequence[str],
) -> dict[str, Region]:
    """The windows by name: a BED's own names if each row has one, or else their coordinates."""
    if (windows is None) == (window is None) or (windows and step):
        raise InputError(
            "say which windows to compare, in one way: --windows FILE.bed, or --window and "
            f"--step, as in --window {100 * file.bin_bp} --step {50 * file.bin_bp}."
        )
    chroms = [name for given in chroms for name in given.split(",")]
    if window is not None:
        spans = whole_chromosomes(file.lengths, chroms)
        return {str(region): region for region in slide(spans, window, step or window)}
    path = Path(windows or "")
    bed = read_bed(path)
    _require_single_regions(bed, file, path)
    if chroms:
        present = bed["chrom"].unique().tolist()
        bed = bed[bed["chrom"].isin(match_chromosomes(present, chroms))]
        if bed.empty:
            raise InputError(
                f"{path} has no window on {', '.join(chroms)} (it has {some_names(present)}); "
                "check --chroms."
            )
    regions = [
        Region(*row) for row in zip(*(bed[c].tolist() for c in bed.columns[:3]), strict=True)
    ]
    if not bed["name"].is_unique or bed["name"].isin(["", "."]).any():
        bed["name"] = list(map(str, regions))
        refuse_rows(bed, bed["name"].duplicated(), "name", path, "is listed twice; remove one")
    return dict(zip(bed["name"], regions, strict=True))


def _require_single_regions(bed: pd.DataFrame, file: ContactFile, path: Path) -> None:
    """BEDPE, such as Juicer's list of domains, gives windows if each row has one region twice.

    Its fourth column is no name, and is blanked.
    """
    start, end = (pd.to_numeric(bed[column], errors="coerce") for column in ("score", "strand"))
    same_chrom = bed["name"] == bed["chrom"]
    is_chrom = bed["name"].isin(match_chromosomes(bed["name"].unique(), file.lengths))
    paired = (same_chrom | is_chrom) & (start % 1 == 0) & (end % 1 == 0) & (start < end)
    if paired.all() or (paired & same_chrom).mean() > 0.5:
        elsewhere = paired & ~(same_chrom & (start == bed["start"]) & (end == bed["end"]))
        rule = "starts a second region; `compare` takes one a row, and `chess sim` takes pairs"
        refuse_rows(bed, elsewhere, "name", path, rule)
        bed["name"] = ""


def _require_scorable(run: RunFolder, table: pd.DataFrame) -> None:
    reasons = list(filter(None, table["reason"]))
    # The folder is not claimed, so that the mended command can use it.
    if len(reasons) == len(table) and not run.record_file.exists():
        ownership.reserve(run, [run.path / _UNSCORED])
        write_table(run.path / _UNSCORED, table)
    report_unscored(reasons, len(table), "windows")
    ownership.discard(run, [run.path / _UNSCORED])


def _store_arrays(run: RunFolder, paths: list[Path], options: _Options) -> None:
    table, maps = read_arrays(paths, options.max_missing)
    _require_scorable(run, table)
    model = f"maps from {paths[0].name} and {paths[1].name}"
    provenance = {"source": "compare", "model": model, "genome": "", "seed": options.seed}
    identity = {"reference": checksum(paths[0]), "perturbed": checksum(paths[1])}
    run.claim({"command": "compare"} | identity, provenance=provenance)
    ownership.reserve(run, _map_files(run))
    write_arrays(run.maps, table, maps, provenance)


def _store_windows(
    run: RunFolder,
    sources: list[Source],
    files: list[ContactFile],
    originals: list[int],
    regions: dict[str, Region],
    options: _Options,
    workers: Workers,
) -> str | None:
    """Fill maps.h5, and return the name of the store of the replicates, if there are any.

    The files after the first two are replicates of the files numbered `originals`.
    """
    longest_bins = max(region.end - region.start for region in regions.values()) // files[0].bin_bp
    for file in files:
        file.will_read(min(longest_bins, MAX_BINS) + 2)
    limits = options.max_missing, options.crop_bins
    found = survey(files, (0, 1), regions, *limits)
    _require_scorable(run, found.table)
    scored = {name: regions[name] for name in found.table.loc[found.table["reason"] == "", "id"]}
    repeats = [
        survey(files, (original, k), scored, *limits) for k, original in enumerate(originals, 2)
    ]
    for file, repeat in zip(files[2:], repeats, strict=True):
        report_unscored(
            list(filter(None, repeat.table["reason"])), len(scored), f"windows of {file.path.name}"
        )

    chroms = list(dict.fromkeys(region.chrom for region in scored.values()))
    widest = max(pair[0].window.n_bins for pair in found.maps if pair)
    treatments = _treatments(files, chroms, widest, options)
    samples = Samples(tuple(sources), tuple(treatments))
    first_windows = dict(w for some in (*repeats, found) for w in next(filter(None, some.maps)))
    identities = [source.identity(files[k], first_windows[k]) for k, source in enumerate(sources)]
    shares = [treatment.kept_share for treatment in treatments]
    provenance = {
        "source": "compare",
        "model": f"measured, {files[0].path.name} against {files[1].path.name}",
        "genome": "",
        "seed": options.seed,
        "reference": files[0].describe(),
        "perturbed": files[1].describe(),
        "reads_kept": shares[:2],
    }
    identity = {
        "command": "compare",
        "reference": identities[0],
        "perturbed": identities[1],
        "windows": digest(regions),
        "the share of reads kept": shares[:2],
    }
    run.claim(identity | vars(options), provenance=provenance)
    ownership.reserve(run, _map_files(run))
    write_measured(run.maps, found, samples, provenance, workers)
    if not repeats:
        return None

    tables = []
    for number, (original, repeat) in enumerate(zip(originals, repeats, strict=True), 1):
        labels = {
            "window": repeat.table["id"],
            "replicate_of": ("reference", "perturbed")[original],
        }
        ids = repeat.table["id"] + f" replicate {number}"
        tables.append(repeat.table.assign(**labels, id=ids, kind="replicate"))
    together = Survey(pd.concat(tables, ignore_index=True), [p for r in repeats for p in r.maps])
    # Named by its files, so that a run given other replicates never takes these for them.
    store_name = digest([identities, originals])[:12]
    reserve_replicate_store(run, store_name)
    write_measured(replicate_store(run, store_name), together, samples, provenance, workers)
    return store_name


def _treatments(
    files: Sequence[ContactFile], chroms: Sequence[str], widest: int, options: _Options
) -> list[Treatment]:
    depths = [
        measure_depth(file, chroms, widest) if options.thin or file.is_text else Depth(0, True)
        for file in files
    ]
    shares = kept_shares(files, depths) if options.thin else [1.0] * len(files)
    roles = ["reference", "perturbed", *["replicate"] * (len(files) - 2)]
    treatments = []
    for role, file, depth, share in zip(roles, files, depths, shares, strict=True):
        thinned = f", thinned to {share:.1%} of its {depth.total:,.0f} reads in reach"
        say(f"{role}: {file.describe()}{thinned if share < 1 else ''}")
        # Seeded by depth, not role, so that swapping the two files thins the same reads.
        seed = options.seed * 2**48 + int(depth.total)
        treatments.append(Treatment(widest, share, seed, options.crop_bins))
    return treatments
