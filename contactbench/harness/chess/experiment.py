"""`chess experiment`: the paper's noise, depth and size experiments, for any scorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import pandas as pd

import contactbench
from contactbench.analysis.chess import claims
from contactbench.analysis.chess.figure_2 import draw_figure_2
from contactbench.analysis.report.sections import Plot
from contactbench.digests import checksum, code_version, digest
from contactbench.harness.chess.options import BinFile, OutFolder, RelativeWidth
from contactbench.harness.chess.outputs import discard_others, reserve
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.shared_options import LocalWorkerOptions, Scorers, Seed
from contactbench.harness.storage.files import file_stems, read_written_table, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import plot_files, save_plot
from contactbench.models.hic.reader import open_contacts, split_source
from contactbench.models.synthetic import design
from contactbench.models.synthetic.domains import MOST_BINS
from contactbench.models.synthetic.trials import Condition, Maps, MeasuredMaps, SyntheticMaps
from contactbench.scoring.chess import ranking
from contactbench.scoring.chess.alignment import MIN_BINS, ChessSettings
from contactbench.scoring.plugins.specs import listed, load_scorers

_LIBRARIES = ("numpy", "scipy", "scikit-image", "numba")


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(LocalWorkerOptions):
    """The options of `chess experiment`."""

    out: OutFolder
    contacts: Annotated[Location | None, Option("A Hi-C file. Default: synthetic maps.")] = None
    regions: BinFile = None
    scorers: Scorers = ()
    bins: Annotated[int, Option("Side of the references.", limits=(MIN_BINS, MOST_BINS))] = 100
    references: Annotated[
        int | None, Option("Maps whose partner is sought. Default: 100, or 20 with --scorer.")
    ] = None
    decoys: Annotated[
        int | None, Option("Maps that the partner must beat. Default: 1,000, or 100 with --scorer.")
    ] = None
    depth: Annotated[
        Sequence[int], Option("Reads per Mb; repeatable. Default: 1500000, 100000 and 25000.")
    ] = ()
    noise: Annotated[
        Sequence[float], Option("Share of reads moved at random; repeatable. Default: 0 to 1.")
    ] = ()
    factor: Annotated[
        Sequence[float], Option("Query size over reference size; repeatable. Default: 0.2 to 1.")
    ] = ()
    relative_windowsize: RelativeWidth = 1.0
    seed: Seed = 0


@command(ExperimentOptions)
def chess_experiment(options: ExperimentOptions) -> pd.DataFrame:
    """Run the paper's noise, depth and size experiments, and check its claims.

    Writes trials.tsv, summary.tsv, claims.tsv and the figures, and returns the claims.
    """
    ChessSettings(options.relative_windowsize)  # refuses a width that is out of range
    run, bins, seed, contacts = (
        RunFolder(Path(options.out)),
        options.bins,
        options.seed,
        options.contacts,
    )
    scorers, is_measured = load_scorers(listed(options.scorers)), contacts is not None
    n_references = (20 if scorers else 100) if options.references is None else options.references
    n_decoys = (100 if scorers else 1000) if options.decoys is None else options.decoys
    design.require_room(bins, n_references, n_decoys)
    conditions = design.conditions(bins, is_measured, options.depth, options.noise, options.factor)
    made_by = [code_version(contactbench), *map(version, _LIBRARIES)]
    if contacts is None:
        maps: Maps = SyntheticMaps(n_references, n_decoys, seed)
        maps_identity, maps_caption = "synthetic", "synthetic maps"
    else:
        file = open_contacts(contacts, options.regions, balance=False)
        maps, maps_caption = MeasuredMaps(file, bins, n_references, n_decoys, seed), file.describe()
        maps_identity = f"{checksum(file.path)} {file.bin_bp} {file.normalization}"
        made_by.append(split_source(contacts)[1] or "")
        made_by.append(checksum(Path(options.regions)) if options.regions else "")
    names = [each.name for each in scorers]
    identity: dict[str, object] = {"command": "chess experiment", "conditions": digest(conditions)}
    identity |= {"references": n_references, "decoys": n_decoys, "-r": options.relative_windowsize}
    identity |= {"maps": maps_identity, "scorers": names, "seed": seed}

    # Nothing shows that a plug-in and its data are unchanged, so its results are never stored.
    storable = conditions if all(each.is_built_in for each in scorers) else []
    stored = {
        c: run.path / f"conditions/{digest([made_by, identity, c])[:16]}.tsv" for c in storable
    }
    tables = [run.path / f"{name}.tsv" for name in ("trials", "summary", "claims")]
    stems = {
        n: run.figures / f"figure_2_{s}" for n, s in file_stems([ranking.CHESS, *names]).items()
    }
    figures = [file for stem in stems.values() for file in plot_files(stem)]
    inputs = [contacts, options.regions]
    with run.lock():
        run.require_same(identity)
        reserve(run.path, [run.record_file, *tables, *figures, *stored.values()], inputs)
        run.claim(identity)
        discard_others(run.path, "conditions/*.tsv", list(stored.values()), inputs)

        trials = _trials(options, maps, conditions, stored)
        formula = ranking.formula_figures(*design.reference_and_decoy(maps, bins, seed))
        summary, findings = claims.summarise(trials), claims.formula_findings(*formula)
        verdicts = claims.check_claims(trials, is_measured, {ranking.CHESS: findings})
        for path, table in zip(tables, (trials, summary, verdicts), strict=True):
            write_table(path, table)
        footer = (
            f"Maps: {maps_caption}. {len(maps.references)} references, {len(maps.decoys):,} "
            "decoys. Lines are means and bands are one sd."
        )
        examples = design.example_maps(maps, bins, seed)
        for name, rows in summary.groupby("scorer", sort=False):
            own_verdicts = verdicts[verdicts["scorer"] == name]
            draw = partial(draw_figure_2, name, rows, own_verdicts, examples)
            save_plot(stems[name], Plot(stems[name].name, draw, rows), footer)
    for row in verdicts.itertuples():
        say(f"result: {row.scorer}: {row.verdict}: {row.claim}.")
    return verdicts


def _trials(
    options: ExperimentOptions,
    maps: Maps,
    conditions: list[Condition],
    stored: dict[Condition, Path],
) -> pd.DataFrame:
    """Every condition's rows. Those with a file in `stored` are kept there, and resumed from it."""
    to_run = [c for c in conditions if not (c in stored and stored[c].exists())]
    tables = {}
    with progress("conditions", len(conditions), len(conditions) - len(to_run)) as advance:
        for condition, table in options.pool.map(partial(_run_condition, options, maps), to_run):
            tables[condition] = table
            if condition in stored:
                write_table(stored[condition], table)
            advance(1)
    tables |= {c: read_written_table(file, ["scorer"]) for c, file in stored.items()}
    return pd.concat([tables[condition] for condition in conditions], ignore_index=True)


def _run_condition(options: ExperimentOptions, maps: Maps, condition: Condition) -> pd.DataFrame:
    # Every scorer but CHESS itself is defined on ln(O/E) alone.
    scorers = load_scorers(listed(options.scorers)) if condition.transform == "oe" else []
    measures = ranking.measures(condition.bins, options.relative_windowsize, scorers, maps.bin_bp)
    references, depths, partners, decoys = design.trial_maps(maps, condition, options.seed)
    similarities = ranking.similarities(measures, references, partners, decoys)
    labels = condition._asdict() | {"query_bins": condition.query_bins}
    labels["window_bp"] = condition.bins * maps.bin_bp
    return claims.trial_table(similarities, maps.unrelated, depths, labels)
