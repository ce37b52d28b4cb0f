"""An Akita screen's values beside those published by Gunsalus et al."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.figures.basic import r_squared
from contactbench.analysis.report.results import Results, finding, listed
from contactbench.analysis.report.sections import Section, Table
from contactbench.analysis.scores import BASELINE_KIND, ScoreTable
from contactbench.analysis.statistics.agreement import square
from contactbench.analysis.statistics.tables import labelled, part

_OVERLAPS = {("scc", "spearman"): 0.85, ("insulation_mse", "ssim"): 0.32}
_R_SQUARED = {"ctcf_insertion": 0.29, "ctcf_deletion": 0.19, BASELINE_KIND: 0.07}
_DELETION_MEANS = {"mse": 0.0033, "pearson": 0.018}

# The paper's own methods; it left Pearson's correlation out of its analyses.
_MAP_INFORMED = [
    *("eigenvector_corr", "directionality_corr", "insulation_corr", "insulation_mse"),
    *("decay_corr", "triangle_corr", "triangle_mse"),
]
_FEATURES = ["loops", "tads"]
_METHODS = ["mse", "spearman", "ssim", "scc", *_MAP_INFORMED, *_FEATURES]
_COLUMNS = ["result", "paper", "value", "value_low", "value_high", "n_pairs", "agrees", "note"]

Rows = Iterator[dict[str, Any]]


def _estimate(row: Mapping[str, Any], column: str) -> dict[str, Any]:
    """A row's value in this column, with its interval and its number of pairs."""
    ends = {f"value{end}": row[column + end] for end in ("", "_low", "_high")}
    return ends | {"n_pairs": row["n_pairs"]}


def _number(result: str, published: float, estimate: Mapping[str, Any]) -> dict[str, Any]:
    """The row for a published number, which agrees if the run's interval holds it."""
    low, high = estimate["value_low"], estimate["value_high"]
    agrees = "no, lower" if high < published else "no, higher" if low > published else "yes"
    row = {"result": result, "paper": f"{published:g}", **estimate}
    return row | ({"note": "no interval"} if np.isnan(low) else {"agrees": agrees})


def _claim(result: str, published: str, holds: bool, note: str, n_pairs: int) -> dict[str, Any]:
    """The row for a published statement that is true or false of the run."""
    agrees = "yes" if holds else "no"
    return {
        "result": result,
        "paper": published,
        "n_pairs": n_pairs,
        "agrees": agrees,
        "note": note,
    }


def _overlaps(results: Results, stratum: ScoreTable) -> Rows:
    """The rows on the overlap of top sets."""
    table = part(results.statistics.top_overlap, stratum).set_index(["method", "other"], drop=False)
    for (method, other), published in _OVERLAPS.items():
        if (method, other) in table.index:
            estimate = _estimate(table.loc[method, other], "overlap")
            yield _number(f"top-5% overlap, {method} with {other}", published, estimate)
    others = [name for name in _METHODS if name not in _FEATURES]
    among = table[table["method"].isin(_MAP_INFORMED) & table["other"].isin(others)]
    among = among[among["method"] != among["other"]]
    among = among.dropna(subset="overlap").sort_values("overlap")
    ends = {"lowest": (0, 0.3), "highest": (-1, 0.8)} if len(among) else {}
    for end, (place, published) in ends.items():
        row = among.iloc[place]
        result = f"{end} top-5% overlap of a map-informed method with a basic or map-informed one"
        note = f"{row['method']} with {row['other']}"
        yield _number(result, published, _estimate(row, "overlap")) | {"note": note}


def _means(results: Results, stratum: ScoreTable) -> Rows:
    """The rows on r², mean scores and the order of the kinds."""
    for kind, published in _R_SQUARED.items():
        if kind in stratum.kinds and {"mse", "spearman"} <= set(stratum.methods):
            estimate = r_squared(results, stratum, kind, "spearman")
            yield _number(f"r² of mse with spearman, {kind}", published, estimate)
    table = part(results.statistics.summary, stratum, None).set_index(["kind", "method"])
    for method, published in _DELETION_MEANS.items():
        if (BASELINE_KIND, method) in table.index:
            estimate = _estimate(table.loc[BASELINE_KIND, method], "mean")
            yield _number(f"mean {method} of random deletions", published, estimate)
    methods = [name for name in _METHODS if name in stratum.methods]
    if not set(_R_SQUARED) <= set(stratum.kinds) or not methods:
        return
    # By ranks, since a mean can be one pair's and the median of `loops` or `tads` is often 0.
    insertion, deletion, random = (
        table.loc[kind].loc[methods, "outscores_deletion"] for kind in _R_SQUARED
    )
    ordered = (insertion > deletion) & (deletion > random)
    claim = _claim(
        "order of disruption, by the chance of outscoring a random deletion",
        " > ".join(_R_SQUARED),
        ordered.all(),
        f"holds for {ordered.sum()} of the paper's {len(methods)} scores",
        len(stratum),
    )
    yield claim | ({"agrees": "partly"} if 0 < ordered.sum() < len(methods) else {})
    for kind in list(_R_SQUARED)[:2] if "mse" in methods else ():
        estimate = _estimate(table.loc[kind, "mse"], "median_ratio")
        if not np.isnan(low := estimate["value_low"]):
            agrees = "yes" if low > 1 else "no, lower" if estimate["value_high"] < 1 else "unclear"
            estimate["agrees"] = agrees
        result = f"median mse over the random deletions' median, {kind}"
        yield {"result": result, "paper": "above 1, by means", **estimate}


def _clustering(results: Results, stratum: ScoreTable) -> Rows:
    """The rows on which methods resemble each other."""
    methods = [name for name in _METHODS if name in stratum.methods]
    if len(methods) < 3:
        return
    matrix = square(part(results.statistics.concordance, stratum), "spearman").loc[methods, methods]
    matrix = matrix.mask(np.eye(len(methods), dtype=bool))
    by_mse = [name for name in methods if name.endswith("mse")]
    by_correlation = [name for name in methods if name not in by_mse + _FEATURES]
    within_mse, within_correlation, between = (
        pd.Series(matrix.loc[rows, columns].to_numpy(float).ravel()).mean()
        for rows, columns in ((by_mse,) * 2, (by_correlation,) * 2, (by_mse, by_correlation))
    )
    if not np.isnan([within_mse, within_correlation, between]).any():
        yield _claim(
            "clustering of methods",
            "correlation-based apart from MSE-based",
            min(within_mse, within_correlation) > between,
            f"mean concordance {within_correlation:.2f} among correlation-based, {within_mse:.2f} "
            f"among MSE-based, {between:.2f} between them",
            len(stratum),
        )
    alike = matrix.mean().dropna()
    if set(_FEATURES) < set(alike.index):
        furthest = alike.nsmallest(2)
        yield _claim(
            "methods least like the rest",
            listed(_FEATURES),
            set(furthest.index) == set(_FEATURES),
            "mean concordance " + listed([f"{v:.2f} for {name}" for name, v in furthest.items()]),
            len(stratum),
        )


def _as_printed(column: str) -> str:
    return column.replace("value", "this_run")


def paper_section(results: Results) -> Section | None:
    """The comparison, or None unless the run is an Akita screen of the paper's kinds."""
    if results.provenance.get("model") != "Akita" or not set(_R_SQUARED) & set(
        results.scores.kinds
    ):
        return None
    tables, findings = [], []
    for stratum in results.strata:
        rows = [row for some in (_overlaps, _means, _clustering) for row in some(results, stratum)]
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"agrees": object, "note": object})
        table = table.fillna({"agrees": "", "note": ""})
        tables.append(labelled(table.rename(columns=_as_printed), stratum))
        judged = table["agrees"][table["agrees"] != ""]
        if stratum.stratum["frame"] == "shifted" and len(judged):
            sentence = (
                f"this run agrees with {(judged == 'yes').sum()} of {len(judged)} published "
                "results."
            )
            findings.append(finding(stratum, sentence))
    settings = results.provenance.get("score_settings")
    return Section(
        "Beside the paper",
        "Gunsalus et al. scored 22,500 HFF pairs from the whole human genome, in the shifted "
        "frame, with the 2023 score settings; this run used "
        f"{'those' if settings else 'the current'} settings. Other frames are a different "
        "experiment, and are listed for contrast.",
        tables=[
            Table(
                "paper_comparison",
                pd.concat(tables),
                "A number agrees if this run's 95% interval holds the paper's value, so a small "
                "run agrees easily. A claim about order is judged on the estimates alone.",
            )
        ],
        findings=findings,
    )
