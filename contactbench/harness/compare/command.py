"""`contactbench compare`: measured samples, window by window, through every score."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.compare.derived import derived_files, use_replicates
from contactbench.harness.compare.many_samples import (
    listed_samples,
    store_sample_pairs,
    tracked_pairs,
)
from contactbench.harness.compare.maps import store_files
from contactbench.harness.compare.sample_files import sample_files
from contactbench.harness.compare.stores import (
    UNSCORED,
    MapSettings,
    store_finished_maps,
    store_measured_maps,
)
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.shared_options import Report, ScorerOptions, Seed, WorkerOptions
from contactbench.harness.score.command import check_scorers, choose_scorers, score
from contactbench.harness.score.genome_tracks import (
    GenomeTrackOptions,
    NewTracks,
    new_tracks,
    tracks_file,
)
from contactbench.harness.score.inputs import inputs_of_files
from contactbench.harness.storage import ownership
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.maps import MAX_BINS
from contactbench.models.hic.contacts import COMPUTED, ContactFile, require_same_assembly
from contactbench.models.hic.reader import split_source
from contactbench.models.hic.sample_pairs import (
    NamedSample,
    named_by_file,
    require_comparable,
    require_few_pairs,
)
from contactbench.models.hic.samples import SampleFile
from contactbench.models.hic.window_lists import listed_windows, sliding_windows
from contactbench.models.hic.windows import require_same_bins
from contactbench.regions import Region, base_pairs
from contactbench.scoring.catalogue import built_in_scorers


@dataclass(frozen=True)
class CompareOptions(ScorerOptions, GenomeTrackOptions, WorkerOptions):
    """The options of `compare`."""

    reference: Annotated[
        Location | Sequence[Location] | None,
        Option(
            "FILE.cool, FILE.mcool@25000, FILE.hic@25000[@VC], text, or FILE.npy.", typed=str | None
        ),
    ] = None
    perturbed: Annotated[
        Location | None, Option("The sample to compare with it. Gains and losses are this one's.")
    ] = None
    out: Annotated[Location, Option("The run folder. It is required.", flag="--out")] = ""
    more_files: Annotated[
        Sequence[Location], Option("Further samples. Every pair of samples is then compared.")
    ] = ()
    _: KW_ONLY
    samples: Annotated[
        Location | None,
        Option("Or a table of samples: file, condition, replicate, and optionally name and set."),
    ] = None
    sample_set: Annotated[
        str | None, Option("Which of that table's sets to compare.", flag="--set")
    ] = None
    tracks_of: Annotated[
        Sequence[str] | str,
        Option(
            "Two of many samples, as A,B, to write browser tracks for; repeatable. Default: the "
            "first sample against up to three other conditions."
        ),
    ] = ()
    windows: Annotated[Location | None, Option("A BED of the windows to compare.")] = None
    window: Annotated[
        int | str | None,
        Option("Or slide a window of this length, in bp or like 2Mb, along each chromosome."),
    ] = None
    step: Annotated[int | str | None, Option("How far it moves. Default: its length.")] = None
    chroms: Annotated[
        Sequence[str] | str,
        Option("Only these chromosomes. One alone also says what a Juicer dump is of.", many=True),
    ] = ()
    resolution: Annotated[
        int | str | None, Option("The bin size, for files that are given without @.")
    ] = None
    normalization: Annotated[
        str | None, Option("The weights, likewise. NONE takes values as they are.")
    ] = None
    bins: Annotated[Location | None, Option("The BED of bins, for text.")] = None
    reference_replicates: Annotated[
        Sequence[Location] | Location,
        Option(
            "A replicate of the reference, to give each score a null and a percentile; repeatable.",
            flag="--reference-replicate",
        ),
    ] = ()
    perturbed_replicates: Annotated[
        Sequence[Location] | Location,
        Option("A replicate of the other sample; repeatable.", flag="--perturbed-replicate"),
    ] = ()
    thin: Annotated[bool, Option("Thin deeper files to the depth of the shallowest.")] = True
    max_missing: Annotated[
        float,
        Option("Give no score to a window with over this share of bins missing in either file."),
    ] = 0.1
    crop: Annotated[
        int,
        Option(
            "Bins to cut from each end of a prepared map. Akita's are cropped by 32.",
            limits=(0, MAX_BINS),
        ),
    ] = 0
    seed: Seed = 0
    report: Report = True

    def __post_init__(self) -> None:
        if not self.out:
            raise InputError("say where the results go with --out, or in Python with out=.")
        if not 0 <= self.max_missing <= 1:
            raise InputError(f"--max-missing is {self.max_missing}; it is a share, from 0 to 1.")

    @property
    def files(self) -> list[str]:
        """The files that were given one by one, without the replicates."""
        given = [self.reference, self.perturbed, *self.more_files]
        return [fspath(file) for file in given if isinstance(file, str | PathLike)]

    @property
    def bin_bp(self) -> int | None:
        """The chosen resolution, if any."""
        return base_pairs(self.resolution, "--resolution") if self.resolution else None

    @property
    def chromosomes(self) -> list[str]:
        """The chosen chromosomes, which may have been given with commas between them."""
        return [name for given in self.chroms for name in given.split(",")]


def _say_where(options: CompareOptions, _: pd.DataFrame) -> None:
    say(f"Wrote {Path(options.out) / ('report.html' if options.report else 'scores.tsv')}")


def _files_and_folder(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """Name the arguments of a call like (a, b, out), ([a, b, c], out) or (a, b, c, out=...)."""
    files, named = list(arguments), {}
    is_listed = bool(files) and not isinstance(files[0], str | PathLike | None)
    if "out" not in keywords and len(files) == (2 if is_listed else 3):
        named["out"] = files.pop()
    if is_listed:
        files[:1] = files[0]
    named |= dict(zip(["reference", "perturbed"], files, strict=False))
    return named | {"more_files": files[2:]} if files[2:] else named


@command(CompareOptions, then=_say_where, by_position=_files_and_folder)
def compare(options: CompareOptions) -> pd.DataFrame:
    """Score two or more measured Hi-C files window by window, or two .npy maps.

    Returns the table of scores.tsv. The same call resumes a stopped run.
    """
    run, workers = RunFolder(options.out), options.pool
    check_scorers(options.scorers, options.score_settings)
    settings = MapSettings(options.max_missing, options.thin, options.crop, options.seed)
    named = _many_samples(options)
    tracked = tracked_pairs(named, options.tracks_of) if named else []
    locations, replicate_of = _locations(options, named)
    inputs = [split_source(location)[0] for location in locations]
    inputs += [Path(each) for each in (options.windows, options.bins, options.samples) if each]
    are_finished = _are_finished_maps(locations, options)
    genome_tracks = None
    if not are_finished:
        sources = [_sample_file(location, options) for location in locations]
        files, regions = _open(sources, options)
        require_few_pairs(len(named), len(regions))
        genome_tracks = _check_for_scorers(run, options, files[0], regions)

    with run.lock():
        if named:
            results = sample_files(run, [*built_in_scorers()], tracked)
        else:
            results = derived_files(run, [*built_in_scorers()], bool(replicate_of))
        results += [run.record_file, run.scores, run.manifest, run.missing, run.showcase]
        results += [*store_files(run.maps), run.path / UNSCORED]
        ownership.require_free(run, results, inputs)
        ownership.refuse_inputs(ownership.owned(run), inputs)
        replicates = None
        if are_finished:
            store_finished_maps(run, [Path(location) for location in locations], settings)
        elif named:
            store_sample_pairs(run, named, sources, files, regions, settings, workers)
            run.update(tracked_pairs=tracked)
            files.clear()
        else:
            replicates = store_measured_maps(
                run, sources, files, replicate_of, regions, settings, workers
            )
            files.clear()  # text keeps its pixels in memory
        use_replicates(run, replicates)
        if genome_tracks:
            genome_tracks.keep(run)
        table = score(
            run, scorers=options.scorers, score_settings=options.score_settings, workers=workers
        )
        if options.report:
            from contactbench.harness.analyze.command import analyze

            analyze(run, workers=workers)
    return table


def _check_for_scorers(
    run: RunFolder, options: CompareOptions, file: ContactFile, regions: dict[str, Region]
) -> NewTracks | None:
    """Read any new genome tracks, and refuse now a scorer that cannot score these chromosomes."""
    chroms = list(dict.fromkeys(region.chrom for region in regions.values()))
    tracks = new_tracks(run, options, chroms, file)
    inputs = inputs_of_files(file, chroms, bool(tracks or tracks_file(run.maps)))
    choose_scorers(read_manifest(None), options.scorers, options.score_settings, lambda: inputs)
    return tracks


def _many_samples(options: CompareOptions) -> list[NamedSample]:
    """The samples of a table, or of more than two files; none for a comparison of two files."""
    if options.sample_set is not None and not options.samples:
        raise InputError("--set chooses rows of a table of samples; give one with --samples.")
    if bool(options.samples) == bool(options.files) or len(options.files) == 1:
        raise InputError(
            "say what to compare, in one way: two or more files, or a table of them with --samples."
        )
    if len(options.files) == 2:
        if options.tracks_of:
            raise InputError("--tracks-of chooses among many samples; two files need none.")
        return []
    if options.reference_replicates or options.perturbed_replicates:
        raise InputError(
            "--reference-replicate and --perturbed-replicate go with exactly two files; list every "
            "file with its condition in the table of --samples instead."
        )
    if options.samples:
        named = listed_samples(Path(options.samples), options.sample_set, options.bin_bp)
    else:
        named = named_by_file(options.files)
    require_comparable(named)
    return named


def _locations(
    options: CompareOptions, named: Sequence[NamedSample]
) -> tuple[list[str], list[int]]:
    """Every file, and for each replicate of two files, which of those it is a replicate of."""
    locations, replicate_of = [sample.location for sample in named] or options.files, []
    for number, given in enumerate([options.reference_replicates, options.perturbed_replicates]):
        for replicate in given if isinstance(given, tuple) else ():
            locations.append(fspath(replicate))
            replicate_of.append(number)
    return locations, replicate_of


def _are_finished_maps(locations: Sequence[str], options: CompareOptions) -> bool:
    """Whether the inputs are .npy maps, which take none of the options for windows."""
    is_array = [location.lower().endswith(".npy") for location in locations]
    for_windows = [
        options.windows,
        options.window,
        options.step,
        options.chroms,
        options.crop,
        options.genome,
        options.genes,
    ]
    if any(is_array) and (is_array != [True, True] or any(for_windows) or options.samples):
        raise InputError(
            "a .npy file is one finished map; give exactly two, with no Hi-C file, windows, "
            "--crop, --genome or replicates."
        )
    return any(is_array)


def _sample_file(location: str, options: CompareOptions) -> SampleFile:
    return SampleFile(
        str(Path(location).absolute()),
        str(Path(options.bins).absolute()) if options.bins else None,
        options.bin_bp,
        options.normalization,
        options.chromosomes[0] if len(options.chromosomes) == 1 else None,
    )


def _open(
    sources: Sequence[SampleFile], options: CompareOptions
) -> tuple[list[ContactFile], dict[str, Region]]:
    """The files, checked against each other, and the windows by name."""
    files = [source.open() for source in sources]
    for file in files:
        file.require_weights()
        if file.normalization == COMPUTED:
            say(f"{file.path.name} holds counts and no weights, so it will be balanced.")
    require_same_bins(files)
    first = files[0]
    if options.window is not None and not options.windows:
        step = options.step or options.window
        regions = sliding_windows(first, options.window, step, options.chromosomes)
    elif options.windows and options.window is None and not options.step:
        regions = listed_windows(Path(options.windows), first, options.chromosomes)
    else:
        raise InputError(
            "say which windows to compare, in one way: --windows FILE.bed, or --window and "
            f"--step, as in --window {100 * first.bin_bp} --step {50 * first.bin_bp}."
        )
    for file in files[1:]:
        require_same_assembly(first, file, (region.chrom for region in regions.values()))
    return files, regions
