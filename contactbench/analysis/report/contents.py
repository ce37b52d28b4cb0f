"""Which sections a report has, in what order, and what it says of the run and its methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from contactbench import __version__
from contactbench.analysis.figures import (
    basic,
    chess,
    clusters,
    distributions,
    galleries,
    matrices,
    mutagenesis,
    pair,
    parameters,
    pca,
    timings,
)
from contactbench.analysis.report.results import Results, count, listed
from contactbench.analysis.report.sections import Section
from contactbench.analysis.scores import MOST_KINDS, STRATUM, ScoreTable
from contactbench.analysis.selection import MOST_KINDS_DRAWN, MOST_STRATA_DRAWN
from contactbench.analysis.statistics import bootstrap
from contactbench.analysis.statistics.agreement import FEWEST_PAIRS
from contactbench.analysis.statistics.paper import paper_section

_REFERENCES = {
    "": "Gunsalus et al. Comparing chromatin contact maps at scale: methods and insights (2023). "
    "Code and data: github.com/pollardlab/contact_map_scoring.",
    "CHESS": "Galan et al. CHESS enables quantitative comparison of chromatin contact data and "
    "automatic feature extraction. Nature Genetics (2020). doi:10.1038/s41588-020-00712-y.",
    "Akita": "Fudenberg, Kelley and Pollard. Predicting 3D genome folding from DNA sequence with "
    "Akita. Nature Methods (2020).",
}
_FRAMES = {
    "shifted": "In the shifted frame, as published, an insertion or deletion also moves the rest "
    "of the window against the model's bins, and that shift alone can change the map.",
    "aligned": "The aligned frame keeps both sides of an edit in register with the reference, so "
    "that scores measure the edit and not a shift.",
    "remapped": "In the remapped frame the edited window's map is moved back to the reference's "
    "coordinates, which does not remove the effect of the shift.",
    "measured": "Measured windows were prepared as smoothed, clipped ln(observed/expected).",
}


def sections(results: Results, further: Sequence[Section] = ()) -> list[Section]:
    """Every section that these results allow. `further` ones follow the figures of the scores."""
    comparing = [
        matrices.concordance_section(results),
        pca.pca_section(results),
        matrices.overlap_section(results),
        distributions.distribution_section(results),
        clusters.cluster_section(results),
        basic.basic_section(results),
        chess.chess_section(results),
        galleries.top_by_method_section(results),
    ]
    if max(map(len, results.strata)) < FEWEST_PAIRS:
        tables = [replace(t, shown=False) for each in comparing if each for t in each.tables]
        caption = f"Figures that compare methods need at least {FEWEST_PAIRS} pairs."
        comparing = [Section("Comparing methods", caption, tables=tables)]
    made = [
        mutagenesis.mutagenesis_section(results),
        *comparing,
        pair.example_section(results),
        parameters.parameter_section(results),
        *further,
        timings.timing_section(results),
        galleries.top_pairs_section(results),
        paper_section(results),
    ]
    return [section for section in made if section]


def _about_scores(scores: ScoreTable, provenance: Mapping[str, Any]) -> dict[str, Any]:
    frames, cell_types = ([name for name in scores.labels[c].unique() if name] for c in STRATUM)
    families = pd.Series([scores.about.get(name, {}).get("family") for name in scores.methods])
    by_family = ", ".join(f"{n} {name}" for name, n in families.value_counts(sort=False).items())
    return {
        "Frames": ", ".join(frames[:20]),
        "Cell types": ", ".join(cell_types[:20]),
        "Pairs": f"{len(scores):,}",
        "Methods": f"{len(scores.methods)}" + (f" ({by_family})" if by_family else ""),
        "Taken as scores": provenance.get("table") and ", ".join(scores.methods),
    }


def overview(scores: ScoreTable | None, provenance: Mapping[str, Any]) -> dict[str, str]:
    """What was run."""
    facts = {
        "Model": provenance.get("model") or "not stated",
        "Genome": provenance.get("genome") or "not stated",
        "Made by": provenance.get("source"),
        "Table": provenance.get("table"),
        **({} if scores is None else _about_scores(scores, provenance)),
        "Suite": provenance.get("suite"),
        "Grouped by": provenance.get("grouped_by"),
        "Score settings": provenance.get("score_settings"),
        "Seed": provenance.get("seed"),
        "Version": f"contactbench {__version__}",
    }
    return {name: str(value) for name, value in facts.items() if value not in (None, "")}


def counts(scores: ScoreTable) -> pd.DataFrame:
    """Pairs of each frame and kind, and how many of them have any score."""
    table = scores.labels[STRATUM].assign(kind=scores.groups, n=scores.values.notna().any(axis=1))
    groups = table.groupby([*STRATUM, "kind"], sort=False)["n"]
    table = groups.agg(pairs="size", scored="sum").reset_index()
    return table.iloc[table.groupby(STRATUM, sort=False).ngroup().argsort(kind="stable")]


def _about_intervals(scores: ScoreTable) -> str:
    """The sentences that say how intervals were made, and how far to trust them."""
    blocks = min((stratum.blocks for stratum in scores.strata), key=lambda each: each.occupied)
    unit = count(blocks.occupied, "block") + f" of {blocks.length_bp / 1e6:.3g} Mb of the genome"
    if not blocks.length_bp:
        unit = f"the {count(blocks.occupied, 'pair')} one by one, as they have no coordinates"
    if blocks.occupied < bootstrap.FEWEST_BLOCKS:
        return f"No interval is given from fewer than {bootstrap.FEWEST_BLOCKS} independent blocks."
    caution = ""
    if blocks.occupied < bootstrap.AMPLE_BLOCKS:
        caution = " With so few, they are rough and tend to be too narrow."
    return f"Intervals are 95%, from {bootstrap.RESAMPLES} resamples of {unit}.{caution}"


def cautions(scores: ScoreTable) -> list[str]:
    """What a reader needs to know to weigh the findings."""
    if not scores.strata:
        return ["No pair has a score, so there is nothing to analyse."]
    frames = [stratum.stratum["frame"] for stratum in scores.strata]
    notes = [_FRAMES[name] for name in ("shifted", "aligned", "remapped") if name in frames]
    notes.append(_about_intervals(scores))
    if (fewest := min(map(len, scores.strata))) < 100:
        notes.append(f"With {count(fewest, 'pair')}, the comparisons between methods say little.")
    if len(scores.strata) > MOST_STRATA_DRAWN:
        notes.append(
            f"Figures show the first {MOST_STRATA_DRAWN} frames and cell types; tables, all."
        )
    if scores.groups.nunique() > MOST_KINDS_DRAWN:
        notes.append(
            f"Figures show the {MOST_KINDS_DRAWN} largest kinds, and tables up to {MOST_KINDS}; "
            "pooled results include every pair."
        )
    return notes


def methods(scores: ScoreTable | None, provenance: Mapping[str, Any]) -> tuple[str, list[str]]:
    """A methods paragraph for this run, and the references that it numbers."""
    references = [_REFERENCES[""]]
    of_suite = []
    if suite := provenance.get("suite"):
        of_suite.append(
            f"Scorers were ranked in contactbench {__version__} on the test split of its suite of "
            f"tasks with known answers ({suite}). Skill depends only on the order of a scorer's "
            "scores, and its 95% intervals come from resampling blocks of the genome."
        )
    if scores is None:
        return " ".join([*of_suite, "The built-in scores follow Gunsalus et al. [1]."]), references

    def cite(name: str) -> str:
        references.append(_REFERENCES[name])
        return f"[{len(references)}]"

    model, genome = provenance.get("model"), provenance.get("genome")
    frames = set(scores.labels["frame"])
    sentences = []
    if frames & {"shifted", "aligned", "remapped"} and model:
        citation = f" {cite('Akita')}" if model == "Akita" else ""
        sentences.append(
            f"Contact maps of reference and edited sequences were predicted with {model}{citation}"
            + (f" from {genome}." if genome else ".")
        )
    sentences += [text for frame, text in _FRAMES.items() if frame in frames]
    sentences.append(
        f"Of {count(len(scores), 'pair')} of maps, {sum(map(len, scores.strata)):,} were scored, "
        f"by {count(len(scores.methods), 'method')} "
        f"({listed(scores.methods)}), whose scores are higher for more different maps."
    )
    if scores.about:
        sentences.append(
            "The built-in scores follow Gunsalus et al. [1]"
            + (f" and CHESS {cite('CHESS')}" if chess.SCORE in scores.methods else "")
            + "; a pixel missing from either map was left out of both."
        )
    scores_by_tool: dict[str, list[str]] = {}
    for name, about in scores.about.items():
        if about.get("citation"):
            scores_by_tool.setdefault(about["citation"], []).append(name)
    if scores_by_tool:
        cited = []
        for citation, names in scores_by_tool.items():
            references.append(citation)
            cited.append(f"{', '.join(names)} [{len(references)}]")
        sentences.append(f"These were computed as their published tools do: {'; '.join(cited)}.")
    if scores.in_baseline.any():
        sentences.append(
            "Scores were normalised by their mean over the random deletions of the same frame."
        )
    if scores.strata:
        sentences.append(
            f"Following [1], methods were compared in contactbench {__version__} by Spearman's and "
            "Pearson's correlation over the pairs that both scored, by PCA of the standardised "
            "scores, and by the overlap of the pairs at or above each one's 95th percentile. "
            f"Frames and cell types were analysed apart. {_about_intervals(scores)}"
        )
    return " ".join([*sentences, *of_suite]), references
