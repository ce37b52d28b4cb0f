"""`chess experiment`: the paper's noise, depth and size experiments, for any scorer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

import contactbench
from contactbench.analysis.chess import claims
from contactbench.analysis.chess.claims import DEEP, SHALLOW, SHALLOW_MOUSE, Finding
from contactbench.analysis.chess.figure_2 import draw_figure_2
from contactbench.analysis.report.sections import Plot
from contactbench.errors import InputError
from contactbench.harness.chess.outputs import File, discard_others, plot_files, reserve
from contactbench.harness.chess.synthetic import require_range
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.files import (
    checksum,
    code_version,
    digest,
    read_written_table,
    write_table,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import save_plot
from contactbench.maps import MAX_PAIRS
from contactbench.models.hic.reader import open_contacts, split_source
from contactbench.models.synthetic.domains import MOST_BINS, Matrix
from contactbench.models.synthetic.trials import (
    SMALLEST_QUERY_BINS,
    Condition,
    Maps,
    MeasuredMaps,
    SyntheticMaps,
    observe,
)
from contactbench.scoring.chess import ranking
from contactbench.scoring.chess.alignment import MIN_BINS, ChessSettings, enlarging_index, take_bins
from contactbench.scoring.chess.ranking import PAPER_DATA_RANGE, paper_width
from contactbench.scoring.chess.similarity import ssim
from contactbench.scoring.contract import Scorer
from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.outcomes import ERROR, attempt
from contactbench.scoring.plugins.specs import ScorerLike, listed, load_scorers

CHESS = "CHESS"
DEPTHS = (DEEP, SHALLOW, 25_000)
NOISES = (0, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
FACTORS = (0.2, 0.3, 0.45, 0.6, 0.8, 1)

_LIBRARIES = ("numpy", "scipy", "scikit-image", "numba")
_OTHER_SIZES_BINS = (60, 150)
_PIXELS_AT_ONCE = 2**22
_MOST_REFERENCE_PIXELS = 10**8


@dataclass(frozen=True)
class _Setup:
    maps: Maps
    scorers: Sequence[ScorerLike]
    relative_windowsize: float
    seed: int


def chess_experiment(
    *,
    out: File,
    contacts: File | None = None,
    regions: File | None = None,
    scorer: ScorerLike | Sequence[ScorerLike] = (),
    bins: int = 100,
    references: int | None = None,
    decoys: int | None = None,
    depth: Sequence[int] = (),
    noise: Sequence[float] = (),
    factor: Sequence[float] = (),
    relative_windowsize: float = 1.0,
    seed: int = 0,
    workers: Workers | int | None = None,
) -> pd.DataFrame:
    """Write trials.tsv, summary.tsv, claims.tsv and the figures in `out`; return the claims."""
    ChessSettings(relative_windowsize)
    workers = workers if isinstance(workers, Workers) else Workers(workers)
    run, specs = RunFolder(Path(out)), listed(scorer)
    loaded = load_scorers(specs)
    n_references = (20 if specs else 100) if references is None else references
    n_decoys = (100 if specs else 1000) if decoys is None else decoys
    _check(bins, n_references, n_decoys, seed, depth, noise, factor)
    conditions = design(bins, contacts is not None, depth, noise, factor)
    source, origin = "synthetic", "synthetic maps"
    made_by = [code_version(contactbench), *map(version, _LIBRARIES)]
    if contacts is None:
        maps: Maps = SyntheticMaps(n_references, n_decoys, seed)
    else:
        file = open_contacts(contacts, regions)
        maps = MeasuredMaps(file, bins, n_references, n_decoys, seed)
        source, origin = (
            f"{checksum(file.path)} {file.bin_bp} {file.normalization}",
            file.describe(),
        )
        made_by += [split_source(contacts)[1] or "", checksum(Path(regions)) if regions else ""]
    setup = _Setup(maps, specs, relative_windowsize, seed)

    with run.lock():
        sizes = {"references": n_references, "decoys": n_decoys, "-r": relative_windowsize}
        names = {"maps": source, "scorers": [each.name for each in loaded], "seed": seed}
        identity = {"command": "chess experiment", "conditions": digest(conditions)} | sizes | names
        run.require_same(identity)
        # Nothing shows that a plug-in and its data are unchanged, so its results are never stored.
        stored = {
            condition: run.path
            / "conditions"
            / f"{digest([made_by, identity, condition])[:16]}.tsv"
            for condition in conditions
            if all(each.is_built_in for each in loaded)
        }
        tables = [run.path / f"{name}.tsv" for name in ("trials", "summary", "claims")]
        stems = _figure_stems(run, [CHESS, *(each.name for each in loaded)])
        figures = [file for stem in stems.values() for file in plot_files(stem)]
        inputs = [contacts, regions]
        reserve(run.path, [run.record_file, *tables, *figures, *stored.values()], inputs)
        run.claim(identity)
        discard_others(run.path, "conditions/*.tsv", list(stored.values()), inputs)

        trials = _trials(setup, conditions, stored, workers)
        summary = claims.summarise(trials)
        verdicts = claims.check_claims(
            trials, contacts is not None, {CHESS: _formula_claims(setup, bins)}
        )
        for path, table in zip(tables, (trials, summary, verdicts), strict=True):
            write_table(path, table)
        footer = (
            f"Maps: {origin}. {len(maps.references)} references, {len(maps.decoys):,} decoys. "
            "Lines are means and bands are one sd."
        )
        examples = _examples(setup, bins)
        for name, rows in summary.groupby("scorer", sort=False):
            draw = partial(
                draw_figure_2, name, rows, verdicts[verdicts["scorer"] == name], examples
            )
            save_plot(stems[name], Plot(stems[name].name, draw, rows), footer)
    for row in verdicts.itertuples():
        say(f"result: {row.scorer}: {row.verdict}: {row.claim}.")
    return verdicts


def _figure_stems(run: RunFolder, scorers: Sequence[str]) -> dict[str, Path]:
    plain = {name: re.sub(r"[^\w=,-]+", "_", name, flags=re.ASCII)[:100] for name in scorers}
    return {name: run.figures / f"figure_2_{text}" for name, text in plain.items()}


def _check(
    bins: int,
    n_references: int,
    n_decoys: int,
    seed: int,
    depths: Sequence[int],
    noises: Sequence[float],
    factors: Sequence[float],
) -> None:
    most_references = _MOST_REFERENCE_PIXELS // max(bins, *_OTHER_SIZES_BINS) ** 2
    rules = (
        ("bins", [bins], MIN_BINS, MOST_BINS),
        ("references", [n_references], 2, most_references),
        ("decoys", [n_decoys], 2, MAX_PAIRS // max(n_references, 1)),
        ("seed", [seed], 0, np.inf),
        ("depth", depths, 1, np.inf),
        ("noise", noises, 0, 1),
        ("factor", factors, SMALLEST_QUERY_BINS / max(bins, 1), 1),
    )
    for rule in rules:
        require_range(*rule)


def design(
    bins: int,
    is_measured: bool = False,
    depths: Sequence[int] = (),
    noises: Sequence[float] = (),
    factors: Sequence[float] = (),
) -> list[Condition]:
    """Noise at each depth, and size at the greatest. By default, the paper's other tests too."""
    clean = Condition(bins, max(depths or DEPTHS))
    conditions = [Condition(bins, d, noise) for d in depths or DEPTHS for noise in noises or NOISES]
    conditions += [clean._replace(factor=factor) for factor in factors or FACTORS]
    if not (depths or noises or factors):
        conditions += [Condition(bins, SHALLOW, 0.25, factor) for factor in FACTORS]
        conditions += [
            unequal._replace(transform=transform)
            for unequal in (clean._replace(query_noise=0.8), clean._replace(factor=0.45))
            for transform in ("oe", "log2", "balanced")
        ]
        if is_measured:
            conditions.append(Condition(bins, SHALLOW_MOUSE, 0.8))
        else:
            conditions += [Condition(n, DEEP, 0, f) for n in _OTHER_SIZES_BINS for f in FACTORS]
    floats = (c._replace(noise=float(c.noise), factor=float(c.factor)) for c in conditions)
    return [c for c in dict.fromkeys(floats) if c.query_bins >= SMALLEST_QUERY_BINS]


def _trials(
    setup: _Setup, conditions: list[Condition], stored: dict[Condition, Path], workers: Workers
) -> pd.DataFrame:
    """Every condition's rows. Those with a file in `stored` are kept there, and resumed from it."""
    to_run = [c for c in conditions if not (c in stored and stored[c].exists())]
    tables = {}
    with progress("conditions", len(conditions), len(conditions) - len(to_run)) as advance:
        for condition, table in workers.map(partial(_run_condition, setup), to_run):
            tables[condition] = table
            if condition in stored:
                write_table(stored[condition], table)
            advance(1)
    tables |= {c: read_written_table(file, ["scorer"]) for c, file in stored.items()}
    return pd.concat([tables[condition] for condition in conditions], ignore_index=True)


def _run_condition(setup: _Setup, condition: Condition) -> pd.DataFrame:
    maps, random = setup.maps, np.random.default_rng([setup.seed, crc32(repr(condition).encode())])
    enlarge = enlarging_index(condition.query_bins, condition.bins)

    def queries(numbers: Sequence[int]) -> Matrix:
        observed = (observe(maps, number, condition, True, random)[0] for number in numbers)
        return np.array([take_bins(contacts, enlarge) for contacts in observed])

    observed = [observe(maps, number, condition, False, random) for number in maps.references]
    references, depths = (np.array(values) for values in zip(*observed, strict=True))
    width = paper_width(condition.bins, setup.relative_windowsize)
    measures = {CHESS: partial(ranking.ssim_table, width=width, data_range=PAPER_DATA_RANGE)}
    if condition.transform == "oe":  # every other scorer is defined on ln(O/E)
        measures |= {s.name: partial(_similarities, s) for s in load_scorers(setup.scorers)}

    partners = list(zip(references[:, None], queries(maps.references)[:, None], strict=True))
    against_decoys: dict[str, list[Matrix]] = {name: [] for name in measures}
    at_once = max(1, _PIXELS_AT_ONCE // condition.bins**2)
    for first in range(0, len(maps.decoys), at_once):
        decoys = queries(maps.decoys[first : first + at_once])
        for name, measure in measures.items():
            against_decoys[name].append(measure(references, decoys))

    tables = []
    for name, measure in measures.items():
        similarity = np.array([measure(*pair).item() for pair in partners])
        rivals = np.where(maps.unrelated, np.hstack(against_decoys[name]), np.nan)
        p, z = claims.rank_partners(similarity, rivals)
        labels = {"query_bins": condition.query_bins, "window_bp": condition.bins * maps.bin_bp}
        results = {"reference": range(len(p)), "depth_reached": depths, "similarity": similarity}
        results |= {"decoy_sd": pd.DataFrame(rivals).std(axis=1, ddof=0), "p": p, "z": z}
        tables.append(pd.DataFrame({"scorer": name} | condition._asdict() | labels | results))
    return pd.concat(tables)


def _similarities(scorer: Scorer, references: Matrix, candidates: Matrix) -> Matrix:
    """Minus the scorer's disruption. Each map is frozen once, so its tracks are made once."""
    xs, ys = ([frozen_pair(m, m)[0] for m in np.log(maps)] for maps in (references, candidates))
    table = np.empty((len(xs), len(ys)))
    for r, c in np.ndindex(table.shape):
        outcome = attempt(scorer, xs[r], ys[c])
        if outcome.status == ERROR:
            raise InputError(f"the scorer {scorer.name} failed; mend it.\n{outcome.traceback}")
        table[r, c] = -outcome.value
    return table


def _example(setup: _Setup, condition: Condition, is_decoy: bool = False) -> Matrix:
    maps, random = setup.maps, np.random.default_rng([setup.seed, crc32(repr(condition).encode())])
    number = maps.decoys[int(maps.unrelated[0].argmax())] if is_decoy else maps.references[0]
    return observe(maps, number, condition, True, random)[0]


def _examples(setup: _Setup, bins: int) -> tuple[dict[str, Matrix], dict[str, Matrix]]:
    clean = Condition(bins, DEEP)
    noisy = {f"{n:.0%} noise": clean._replace(noise=n) for n in (0, 0.5, 0.8, 0.95)}
    small = {f"factor {f:g}": clean._replace(factor=f) for f in (1, 0.8, 0.6, 0.45)}
    return (
        {name: np.log(_example(setup, condition)) for name, condition in noisy.items()},
        {name: np.log(_example(setup, condition)) for name, condition in small.items()},
    )


def _formula_claims(setup: _Setup, bins: int) -> list[Finding]:
    x, y = (_example(setup, Condition(bins, DEEP), is_decoy) for is_decoy in (False, True))
    widths = [paper_width(bins, relative) for relative in ranking.PAPER_RELATIVE_WIDTHS]
    worst = max(abs(ssim(x, x, width, PAPER_DATA_RANGE) - 1) for width in widths)
    term = ranking.mean_term(x, y, PAPER_DATA_RANGE)
    return [
        Finding(
            "A map against itself scores 1 at any width", [worst < 1e-9], f"within {worst:.1g}"
        ),
        Finding(
            "At the largest width the mean term of ssim hardly matters",
            [term > 0.99],
            f"it is {term:.4f} between a reference and a decoy, as every O/E map has mean 1",
        ),
    ]
